// What the queue costs while commands run and wait, how soon a long one is queued and skipped, and false alarms by steps.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { compareResults } from "../../src/core/pairing.ts";
import { standinNvml } from "../standins/nvml.ts";
import { need, REQUIRED } from "../support/extras.ts";
import { BIN } from "../support/paths.ts";
import { until } from "../support/until.ts";
import type { Figure } from "./figure.ts";
import { folder, output, rig, unsharedProgram, usageOf } from "./rig.ts";

/** Commands are watched more closely for their first minute. */
const YOUNG_AFTER_SECONDS = 15;
const SETTLE_SECONDS = 20;
const SECONDS = 40;
/** Prints a step ten times a second. */
const TRAINING = `import time
for step in range(1, 100001):
    time.sleep(0.1)
    print(f"step {step}/100000 loss {1 / step:.4f}")`;

const values = (count: number) => `n=${Array.from({ length: count }, (_, at) => at).join()}`;

function machine() {
  const gpus = standinNvml(
    { header: need(REQUIRED, "nvmlHeader"), folder: folder() },
    { "all.util": 0, "all.usedMib": 0 },
  );
  const { env, json, stateDir } = rig(gpus.env);
  const [node, bin] = unsharedProgram() as [string, string];
  const cli = async (...args: string[]) => (await output(node, [bin, ...args], env)).trim();
  return { gpus, json, cli, stateDir };
}

/** The runner, its sampler and every shell of ours, without the commands themselves. */
function ourProcesses(stateDir: string): number[] {
  return readdirSync("/proc").flatMap((name) => {
    try {
      const environment = readFileSync(`/proc/${name}/environ`, "latin1");
      const ours =
        environment.includes(`GPUBENCH_TUI_STATE_DIR=${stateDir}\0`) && !environment.includes("GPUBENCH_TUI_JOB_ID=");
      return ours ? Number(name) : [];
    } catch {
      return [];
    }
  });
}

/** A log's writer may end while it is being read. */
const usageNow = (stateDir: string) =>
  until("a reading of our processes", () => {
    try {
      return usageOf(ourProcesses(stateDir));
    } catch {
      return null;
    }
  });

async function cost(): Promise<Figure[]> {
  const { gpus, json, cli, stateDir } = machine();
  const add = (count: number) =>
    cli("queue", "add", "--sweep", values(count), "--", need(REQUIRED, "python"), "-c", TRAINING);
  await add(108);
  const running = await until("eight commands", async () => {
    const jobs = (await json("queue")).jobs.filter(({ pid }) => pid);
    return jobs.length === 8 && jobs;
  });
  for (const { pid, device } of running) gpus.set({ [`gpu${device.index}.processes`]: `${pid}:30000:C:90`, moving: 1 });
  const measure = async (afterSeconds = SETTLE_SECONDS) => {
    await delay(1000 * afterSeconds);
    const before = await usageNow(stateDir);
    await delay(1000 * SECONDS);
    const after = await usageNow(stateDir);
    return {
      percent: (100 * (after.cpuSeconds - before.cpuSeconds)) / SECONDS,
      megabytes: Math.max(before.pssBytes, after.pssBytes) / 1e6,
    };
  };
  const young = await measure(YOUNG_AFTER_SECONDS);
  const hundred = await measure();
  await add(900);
  const thousand = await measure();
  await cli("queue", "stop", "all");
  const cpu = { unit: "% of a core", target: { atMost: 2.5 } };
  return [
    { name: "CPU with 8 commands that print, and 100 waiting", value: hundred.percent, ...cpu },
    { name: "The same in their first minute", value: young.percent, unit: cpu.unit },
    { name: "Memory (PSS) with them", value: hundred.megabytes, unit: "MB", target: { atMost: 170 } },
    { name: "CPU with 1,000 waiting", value: thousand.percent, ...cpu, detail: `${thousand.megabytes.toFixed(0)} MB` },
  ];
}

async function seconds(act: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await act();
  return (performance.now() - start) / 1000;
}

async function longQueues(): Promise<Figure[]> {
  const { cli, stateDir } = machine();
  await cli("queue", "pause");
  const queueing = await seconds(() => cli("queue", "add", "--gpus", "0", "--sweep", values(1000), "--", "false"));
  // A thousand commands would take minutes to make a chain, so it is made of the sweep.
  const path = join(stateDir, "queue", readdirSync(join(stateDir, "queue")).find((name) => name.endsWith(".json"))!);
  const { jobs, ...rest } = JSON.parse(readFileSync(path, "utf8"));
  for (const [at, job] of jobs.slice(1).entries()) job.command.dependencies = [jobs[at].id];
  writeFileSync(path, JSON.stringify({ ...rest, jobs }));
  const skipping = await seconds(async () => {
    await cli("queue", "resume");
    await cli("queue", "wait").catch(() => {});
  });
  return [
    { name: "Queueing a sweep of 1,000", value: queueing, unit: "s", target: { atMost: 5 } },
    { name: "Skipping a failed chain of 1,000", value: skipping, unit: "s", target: { atMost: 10 } },
  ];
}

async function falseAlarms(): Promise<Figure[]> {
  const { env, json } = rig();
  const script = 'for step in range(1, 61):\n    sum(range(2_000_000))\n    print(f"step {step}/60")';
  for (let run = 0; run < 30; run++) {
    await output(process.execPath, [BIN, "queue", "add", "--", need(REQUIRED, "python"), "-c", script], env);
    await json("queue", "wait");
  }
  const { results } = await json("export", "--format", "json");
  const pairs = [1, 3].flatMap((runs) =>
    results
      .slice(2 * runs - 1)
      .map((_, at) => compareResults(results.slice(at, at + runs), results.slice(at + runs, at + 2 * runs)).pairs[0]!),
  );
  if (pairs.some(({ steps }) => !steps)) throw new Error("A run has no step times.");
  const alarms = pairs.filter(({ verdict }) => verdict === "faster" || verdict === "slower").length;
  const detail = `${alarms} of ${pairs.length}, with 1 and 3 runs a side; they overlap`;
  return [
    {
      name: "False alarms of a script against itself, by steps",
      value: (100 * alarms) / pairs.length,
      unit: "%",
      target: { atMost: 5 },
      detail,
    },
  ];
}

export const benchQueue = async (): Promise<Figure[]> => [
  ...(await cost()),
  ...(await longQueues()),
  ...(await falseAlarms()),
];
