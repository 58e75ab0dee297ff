// snapshot and stream, on other machines.
import { EXIT } from "../../core/errors.ts";
import { type Snapshot, snapshotSchema } from "../../core/reading.ts";
import { toJson } from "../../core/strings.ts";
import { type HostConnection, validated } from "../../remote/ssh/connection.ts";
import { stayConnected } from "../../remote/ssh/reconnect.ts";
import { ConnectionError } from "../../remote/ssh/shell.ts";
import { printSnapshot } from "../commands/snapshot.ts";
import {
  type Fleet,
  type HostAnswer,
  hostsOf,
  onEachHost,
  relayStderr,
  reportOutcomes,
  withConnection,
} from "./each-host.ts";

const RATE_WINDOW_MS = 250;

async function readOnce(fleet: Fleet, host: string, link: HostConnection): Promise<HostAnswer<Snapshot>> {
  if (!link.whyProgramIsMissing) {
    const { status, stdout, stderr } = await link.call("command", [...fleet.options, "snapshot", "--json"]);
    const problem = relayStderr(fleet, host, stderr);
    if (status !== EXIT.done) return { value: null, exitStatus: status, problem: problem ?? "It gave no reading." };
    return { value: validated(snapshotSchema, stdout) };
  }
  return new Promise((resolve, reject) => {
    let count = 0;
    // The CPU's use is known from the second reading on.
    link.listener.reading = (value) => ++count > 1 && resolve({ value });
    link.watchReadings(RATE_WINDOW_MS);
    void link.ended.then((why) => reject(new ConnectionError(why)));
  });
}

export async function snapshot(fleet: Fleet): Promise<number> {
  const { output, settings } = fleet;
  const outcomes = await onEachHost(fleet, (host) =>
    withConnection(fleet, host, async (link) => {
      const done = await readOnce(fleet, host, link);
      if (!done.value || settings.json) return done;
      const cards = done.value.gpus.map(({ id, reservedBy }) => ({ id, reservedBy }));
      const troubles = link.whyProgramIsMissing ? [] : await link.call("cardTroubles", cards);
      output.line(`${host}:`);
      printSnapshot(output, done.value, troubles);
      output.line();
      return done;
    }),
  );
  const named = (key: "gpus" | "notices"): object[] =>
    outcomes.flatMap(({ host, value }) => value?.[key].map((entry) => ({ ...entry, host })) ?? []);
  const lists = { gpus: named("gpus"), notices: named("notices") };
  const stale = outcomes.some(({ value }) => value?.stale);
  const hosts = outcomes.map(({ value, ...outcome }) => ({ ...outcome, machine: value?.host ?? null }));
  if (settings.json && outcomes.length === 1)
    output.json({ ...outcomes[0]?.value, ...lists, hosts: hostsOf(outcomes) });
  else if (settings.json) output.json({ time: new Date().toISOString(), stale, ...lists, hosts });
  return reportOutcomes(fleet, outcomes);
}

/** With a count, a host whose link fails is given up, so that the command ends. */
export async function stream(fleet: Fleet, { count }: { count?: number }): Promise<number> {
  process.once("SIGINT", () => process.exit(EXIT.interrupted));
  const outcomes = await onEachHost(fleet, async (host) => {
    let written = 0;
    let problem: string | null = null;
    const onUp = (link: HostConnection): void => {
      link.listener.reading = (reading) => {
        if (process.stdout.writableNeedDrain) return;
        process.stdout.write(`${toJson({ ...reading, via: host })}\n`);
        if (++written === count) link.close();
      };
      link.watchReadings(fleet.settings.sampler.intervalMs);
    };
    await stayConnected(host, fleet.options, onUp, (why) => {
      if (count === undefined) fleet.output.warn(`${host}: ${why} Trying again.`);
      else if (written < count) problem = why;
      return count === undefined;
    });
    return { value: null, problem, exitStatus: problem ? EXIT.failed : EXIT.done };
  });
  return reportOutcomes(fleet, outcomes);
}
