// How soon things happen: the first frame, a key's effect, and a stop.
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { spawn } from "@lydell/node-pty";
import { BIN } from "../support/paths.ts";
import { openTerminal } from "../support/terminal.ts";
import { until } from "../support/until.ts";
import { type Figure, interleaved, median, quantile, range } from "./figure.ts";
import { movingGpus, rig } from "./rig.ts";

/** Milliseconds from starting a program in a terminal until it prints `mark`, or with none until it ends. */
export async function startMs(command: string[], env: NodeJS.ProcessEnv, mark?: string | RegExp): Promise<number> {
  const start = performance.now();
  const pty = spawn(command[0]!, command.slice(1), {
    name: "xterm-256color",
    cols: 160,
    rows: 48,
    env: { ...process.env, LANG: "C.UTF-8", ...env },
  });
  const ended = new Promise((resolve) => pty.onExit(resolve));
  await (mark ? new Promise((resolve) => pty.onData((data) => data.match(mark) && resolve(null))) : ended);
  const ms = performance.now() - start;
  if (mark) pty.kill("SIGTERM");
  await ended;
  await delay(100);
  return ms;
}

/** Two starts in a row can differ by a third, and the targets are of a twentieth. */
const START_ROUNDS = 41;

/** How much later the screen shows `mark` with what is `stored` than with `none`: the median of rounds of both. */
export async function startDelay(stored: NodeJS.ProcessEnv, none: NodeJS.ProcessEnv, mark: string) {
  const start = (env: NodeJS.ProcessEnv) => () => startMs([process.execPath, BIN], env, mark);
  const [later = [], bare = []] = await interleaved(START_ROUNDS, start(stored), start(none));
  return {
    value: median(later.map((ms, round) => ms / bare[round]!)),
    unit: "×",
    target: { atMost: 1.05 },
    detail: `${median(later).toFixed(0)} ms against ${median(bare).toFixed(0)} ms`,
  };
}

async function firstFrame(): Promise<Figure[]> {
  const { env } = rig(movingGpus().env);
  const [ours, bare, filled]: number[][] = [[], [], []];
  for (let round = 0; round < 15; round++) {
    bare!.push(await startMs([process.execPath, "-e", "0"], env));
    ours!.push(await startMs([process.execPath, BIN], env, "Devices"));
    filled!.push(await startMs([process.execPath, BIN], env, "H100"));
  }
  const detail = `${median(ours!).toFixed(0)} ms against ${median(bare!).toFixed(0)} ms`;
  return [
    {
      name: "First frame, against `node -e 0`",
      value: median(ours!) / median(bare!),
      unit: "×",
      target: { atMost: 6 },
      detail,
    },
    { name: "Until the readings are in it", value: median(filled!), unit: "ms" },
  ];
}

async function underLoad(): Promise<Figure[]> {
  const { env, json } = rig(movingGpus().env);
  const tui = openTerminal({ env, columns: 160, rows: 48 });
  await tui.see("H100");
  /** A job on every core, in the middle of a kernel that takes seconds. */
  async function longKernel(): Promise<number> {
    await json(
      "run",
      "matmul",
      "--device",
      "cpu",
      "--set",
      "size=6000",
      "--duration",
      "5m",
      "--warmup",
      "0",
      "--detach",
    );
    await tui.see(/matmul 6000 f32 +CPU +measuring/);
    const pid = await until("its process", async () => (await json("queue")).jobs[0]?.pid);
    await delay(300);
    return pid;
  }
  const [keys, stops]: number[][] = [[], []];
  for (let round = 0; round < 5; round++) {
    const pid = await longKernel();
    for (let press = 0; press < 100; press++) {
      const start = performance.now();
      await new Promise((resolve) => {
        const listener = tui.pty.onData((data) => data.includes("›") && resolve(listener.dispose()));
        tui.press(press % 2 ? "k" : "j");
      });
      keys!.push(performance.now() - start);
      await delay(20);
    }
    const start = performance.now();
    tui.press("x");
    while (existsSync(`/proc/${pid}`)) await delay(1);
    stops!.push(performance.now() - start);
    await tui.lose("measuring");
  }
  tui.close();
  return [
    {
      name: "Key to screen at the 99th percentile, with every core busy",
      value: quantile(keys!, 0.99),
      unit: "ms",
      target: { atMost: 50 },
      detail: `median ${median(keys!).toFixed(1)} ms of ${keys!.length} keys`,
    },
    {
      name: "From x until the job's process is gone, in mid-kernel, at worst",
      value: Math.max(...stops!),
      unit: "ms",
      target: { atMost: 250 },
      detail: `${range(stops!)} ms`,
    },
  ];
}

export async function benchResponse(): Promise<Figure[]> {
  return [...(await firstFrame()), ...(await underLoad())];
}
