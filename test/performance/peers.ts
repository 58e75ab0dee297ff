// How soon this program answers, beside nvitop on the same stand-in driver and pueue.
import { spawn } from "node:child_process";
import { needExtra, REQUIRED } from "../support/extras.ts";
import { BIN } from "../support/paths.ts";
import { until } from "../support/until.ts";
import { type Figure, interleaved, median } from "./figure.ts";
import { startMs } from "./response.ts";
import { folder, movingGpus, output, rig } from "./rig.ts";

const ROUNDS = 15;
const A_TEMPERATURE = /\d\d°?C/;

/** nvitop would log, with a traceback, each call that the stand-in lacks, and so seem slower than it is. */
export const NVITOP_ENV = { LOGLEVEL: "CRITICAL" };

export async function benchPeers(): Promise<Figure[]> {
  const [nvitop, pueue, pueued] = ["nvitop", "pueue", "pueued"].map((name) =>
    needExtra(REQUIRED, `peers/bin/${name}`),
  ) as [string, string, string];
  const homes = { HOME: folder(), XDG_RUNTIME_DIR: folder(), XDG_DATA_HOME: folder() };
  const { env, json } = rig({ ...movingGpus().env, ...NVITOP_ENV, ...homes });
  const medians = async (mark: RegExp | undefined, ...commands: string[][]) =>
    (await interleaved(ROUNDS, ...commands.map((command) => () => startMs(command, env, mark)))).map(median) as [
      number,
      number,
      number,
    ];
  const ours = (...args: string[]) => [process.execPath, BIN, ...args];
  const ratio = (name: string, atMost: number, [own, peer]: number[], more = ""): Figure => ({
    ...{ name, value: own! / peer!, unit: "×", target: { atMost } },
    detail: `${own!.toFixed(0)} ms against ${peer!.toFixed(0)} ms${more}`,
  });
  const screen = await medians(A_TEMPERATURE, ours(), [nvitop]);
  const snapshot = await medians(undefined, ours("snapshot"), [nvitop, "-1"]);

  const daemon = spawn(pueued, { env: { ...process.env, ...env }, stdio: "ignore" });
  await until("pueue's daemon", () => output(pueue, ["pause"], env).catch(() => null));
  await json("queue", "pause");
  const add = await medians(
    undefined,
    ours("queue", "add", "--", "true"),
    [process.execPath, "-e", "0"],
    [pueue, "add", "true"],
  );
  daemon.kill();
  return [
    ratio("From the command to readings on the screen, against nvitop", 1.5, screen),
    ratio("`snapshot`, against `nvitop -1`", 1.5, snapshot),
    ratio("`queue add`, against `node -e 0`", 3.5, add, `; \`pueue add\` takes ${add[2].toFixed(0)} ms`),
  ];
}
