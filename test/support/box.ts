import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { onTestFinished, type TestContext } from "vitest";
import { type Settings, standinNvml } from "../standins/nvml.ts";
import { cli, scratch, start } from "./cli.ts";
import { need } from "./extras.ts";
import { until } from "./until.ts";

/** A job that goes on until it is stopped, and takes little of the machine meanwhile. */
export const ENDLESS = ["matmul", "--device", "cpu", "--set", "size=64", "--threads", "1", "--duration", "10m"];

export function isRunning(pid: number): boolean {
  try {
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).startsWith("Z");
  } catch {
    return false;
  }
}

function programIn(line: string): string {
  if (line.includes("read -r n &&")) return "watchdog";
  return /^\s*\d+ \S+ +(dd) /.exec(line)?.[1] ?? /(\w[\w-]*)\.js\b/.exec(line)?.[1] ?? line.slice(0, 80);
}

/** The program with a state directory of its own. */
export function box(extraEnv: NodeJS.ProcessEnv = {}, stateDir = join(scratch(), "state")) {
  const env = { GPUBENCH_TUI_STATE_DIR: stateDir, ...extraEnv };
  const json = async (...args: string[]) => {
    const ended = await cli([...args, "--json"], env);
    if (!ended.stdout) throw new Error(`No JSON, and status ${ended.status}: ${ended.stderr}`);
    return { ...JSON.parse(ended.stdout), exit: ended.status, stderr: ended.stderr };
  };

  const jobThat = (does: string, matches: (progress: { phase: string; fraction: number }) => boolean) =>
    until(`a job that ${does}`, async () =>
      (await json("queue")).jobs.find(({ progress }) => progress && matches(progress)),
    );

  /** Every process that has this box's environment, which all of ours inherit. */
  const processes = () => {
    const flags = process.platform === "darwin" ? "-AEww" : "axeww";
    const lines = execFileSync("ps", [flags, "-o", "pid=,stat=,command="], { encoding: "utf8", maxBuffer: 1e8 }).split(
      "\n",
    );
    return lines
      .filter((line) => line.includes(`GPUBENCH_TUI_STATE_DIR=${stateDir}`) && !/^\s*\d+ Z/.test(line))
      .map((line) => ({
        pid: Number.parseInt(line, 10),
        program: programIn(line),
      }));
  };
  onTestFinished(() => {
    for (const { pid } of processes()) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // It ended by itself meanwhile.
      }
    }
  });

  return {
    stateDir,
    env,
    json,
    processes,
    cli: (...args: string[]) => cli(args, env),
    start: (...args: string[]) => start(args, env),
    /** The running job, once the runner has its first sample. It says "measuring" before that, with nothing to show yet. */
    running: () => jobThat("has a sample", ({ phase, fraction }) => phase === "measuring" && fraction > 0),
    searching: () => jobThat("is searching", ({ phase }) => phase === "searching"),
    untilNothingRuns: () =>
      until(
        () => `the end of ${JSON.stringify(processes())}`,
        () => processes().length === 0,
      ),
  };
}

/** A box with stand-in NVIDIA cards. */
export function gpuBox(
  context: TestContext,
  settings: Settings = {},
  extraEnv: NodeJS.ProcessEnv = {},
  stateDir?: string,
) {
  const nvml = standinNvml({ header: need(context, "nvmlHeader"), folder: scratch() }, settings);
  return { ...box({ ...nvml.env, ...extraEnv }, stateDir), nvml };
}
