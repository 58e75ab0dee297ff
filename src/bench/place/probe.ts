import type { Device } from "../../core/job.ts";
import type { Availability, Engine } from "../../engines/engine.ts";
import { programPath } from "../../system/programs.ts";
import { spawnTethered } from "../../system/tethered.ts";

/** Without persistence mode, a healthy driver can take a minute to start. */
const PATIENCE_SECONDS = 80;

export type Prober = (engine: Engine, device: Device) => Promise<Availability>;

function probe(engine: Engine, devices: Device[]): Promise<Availability[]> {
  const { child, kill } = spawnTethered([programPath("probe"), engine.name, JSON.stringify(devices)]);
  return new Promise((resolve) => {
    const settle = (answers: Availability[]): void => {
      clearTimeout(deadline);
      kill();
      resolve(answers);
    };
    const fail = (what: string): void =>
      settle(
        devices.map(() => ({
          usable: false,
          reason: `Its driver ${what} when asked for devices. Check the driver.`,
          broken: true,
        })),
      );
    const deadline = setTimeout(() => fail(`did not answer in ${PATIENCE_SECONDS} s`), PATIENCE_SECONDS * 1000);
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      const answer = /^REACH (.*)\n/m.exec(output)?.[1];
      if (answer) settle(JSON.parse(answer));
    });
    child.stderr.resume();
    child.on("error", () => fail("could not be started"));
    child.on("close", (status, signal) => fail(`crashed (${signal ?? `exit status ${status}`})`));
  });
}

/** Answers whether an engine can use a device. One process for each engine covers all `gpus`, and answers are kept. */
export function makeProber(gpus: readonly Device[]): Prober {
  const asked = new Map<string, Promise<Availability[]>>();
  return async (engine, device) => {
    const devices = gpus.some(({ id }) => id === device.id) ? gpus.filter((gpu) => engine.suits(gpu)) : [device];
    const key = `${engine.name} ${devices[0]?.id}`;
    const answer = asked.get(key) ?? probe(engine, devices);
    asked.set(key, answer);
    return (await answer)[devices.findIndex(({ id }) => id === device.id)] as Availability;
  };
}
