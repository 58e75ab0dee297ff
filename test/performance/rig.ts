// What the benchmarks share: a scratch machine, the program, and what Linux says of a process tree.
import { execFile } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { standinNvml } from "../standins/nvml.ts";
import { need, REQUIRED } from "../support/extras.ts";
import { BIN } from "../support/paths.ts";

export async function output(command: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  return (await promisify(execFile)(command, args, { env: { ...process.env, ...env }, maxBuffer: 2 ** 30 })).stdout;
}

export function folder(): string {
  const path = mkdtempSync(join(tmpdir(), "gpubench-bench-"));
  process.once("exit", () => rmSync(path, { recursive: true, force: true, maxRetries: 5 }));
  return path;
}

export function rig(more: NodeJS.ProcessEnv = {}) {
  const stateDir = folder();
  const env = { GPUBENCH_TUI_STATE_DIR: stateDir, XDG_CONFIG_HOME: folder(), ...more };
  const json = async (...args: string[]) => JSON.parse(await output(process.execPath, [BIN, ...args, "--json"], env));
  return { stateDir, env, json };
}

/** The program, on a copy of Node. The kernel splits shared pages among their users, and the benchmark would be one. */
export function unsharedProgram(): string[] {
  const node = join(folder(), "node");
  copyFileSync(process.execPath, node);
  return [node, BIN];
}

export function movingGpus() {
  return standinNvml({ header: need(REQUIRED, "nvmlHeader"), folder: folder() }, { moving: 1 });
}

const read = (path: string): string => readFileSync(path, "utf8");
const threadsOf = (pid: number): string[] =>
  readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}`);

function tree(pid: number): number[] {
  const children = readdirSync("/proc").filter((name) => {
    try {
      return /^\d+$/.test(name) && Number(/\) \S (\d+)/.exec(read(`/proc/${name}/stat`))?.[1]) === pid;
    } catch {
      return false;
    }
  });
  return [pid, ...children.flatMap((child) => tree(Number(child)))];
}

/** Of a process and all below it. */
export const usage = (pid: number) => usageOf(tree(pid));

export function usageOf(pids: number[]): { cpuSeconds: number; pssBytes: number; anonymousBytes: number } {
  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  const running = sum(pids.flatMap(threadsOf).map((thread) => Number.parseInt(read(`${thread}/schedstat`), 10) / 1e9));
  const ended = sum(
    pids.map((each) => sum(read(`/proc/${each}/stat`).split(") ").at(-1)!.split(" ").slice(13, 15).map(Number)) / 100),
  );
  const rollups = pids.map((each) => read(`/proc/${each}/smaps_rollup`));
  const bytes = (key: string) =>
    sum(rollups.map((text) => Number(new RegExp(`^${key}: +(\\d+)`, "m").exec(text)?.[1] ?? 0) * 1024));
  return { cpuSeconds: running + ended, pssBytes: bytes("Pss"), anonymousBytes: bytes("Pss_Anon") + bytes("SwapPss") };
}
