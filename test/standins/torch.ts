// The real CPU build of PyTorch, made to claim CUDA, and a look at its ranks' processes.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { TestContext } from "vitest";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";

/** A program to give as the Python. torch/pretend_cuda.py has the variables that it reads. */
export function pretendCuda(context: TestContext): string {
  const path = join(scratch(), "python");
  const line = `exec '${need(context, "torch")}' -B '${join(ROOT, "test/standins/torch/pretend_cuda.py")}' "$@"`;
  writeFileSync(path, `#!/bin/sh\n${line}\n`, { mode: 0o755 });
  return path;
}

/** The PIDs of a job's ranks, in the order that they were started. */
export const ranksOf = (jobPid: number): number[] =>
  execFileSync("ps", ["-o", "pid=", "--sort=start_time,pid", "--ppid", String(jobPid)], { encoding: "utf8" })
    .trim()
    .split(/\s+/)
    .map(Number);

/** Each ADDRESS:PORT on which these processes listen. */
export const listening = (pids: readonly number[]): string[] =>
  execFileSync("ss", ["-Hltnp"], { encoding: "utf8" })
    .split("\n")
    .filter((line) => pids.some((pid) => line.includes(`pid=${pid},`)))
    .map((line) => line.split(/\s+/)[3] ?? "");
