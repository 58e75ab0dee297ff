// Attaches py-spy to the command's Python. Starting the command under py-spy would lose its signals and exit status.
import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf, messageOf } from "../core/errors.ts";
import { readIfThere } from "../system/files.ts";
import { type PythonTime, splitPythonTime } from "./python-time.ts";
import type { TreeProcess } from "./tree.ts";

/** Each sample of native frames stops the program for a moment, so this is a fifth of py-spy's own rate. */
const SAMPLES_PER_SECOND = 20;
/** It needs a moment to write its file. */
const STOP_LIMIT_MS = 5000;
/** A script may start Python thousands of times. */
const MAX_FAILURES = 3;
const PYTHON = /^python[\d.]*[a-z]?( \(deleted\))?$/i;

export type PythonProfile = ({ problem: null } & PythonTime) | { problem: string };

export interface PySpy {
  /** Call with the command's processes at each reading. */
  consider(alive: readonly TreeProcess[]): void;
  /** Null when the command ran no Python for long enough to be seen. */
  finish(): Promise<PythonProfile | null>;
}

function explain(complaint: string): string {
  // With --subprocesses, it reports a refusal as finding no Python.
  if (/permission|not permitted|requires root|No python processes found/i.test(complaint)) {
    return (
      "py-spy could not attach. It needs root or kernel.yama.ptrace_scope=0, in a container --cap-add SYS_PTRACE, " +
      "and a version of Python that it knows."
    );
  }
  const line = complaint.split("\n").find((each) => each.trim() !== "");
  return line ? `py-spy could not attach: ${line.slice(0, 200)}` : "py-spy took no samples.";
}

export function startPySpy({ mayPause }: { mayPause: boolean }): PySpy {
  // Native frames can be read only on Linux, and only from a program that is held still.
  const native = mayPause && process.platform === "linux";
  const stacks: string[] = [];
  let problem: string | null = null;
  let failures = 0;
  let seen = new Set<number>();
  let tried: number | undefined;
  let session: { stop(): void; ended: Promise<void> } | null = null;

  function attach(pid: number): void {
    const folder = mkdtempSync(join(tmpdir(), "gpubench-tui-"));
    const args = ["record", "--pid", `${pid}`, "--subprocesses", "--rate", `${SAMPLES_PER_SECOND}`, "--format", "raw"];
    args.push("--output", join(folder, "stacks"), native ? "--native" : "--nonblocking");
    // In a session of its own, so that Ctrl-Z cannot stop it while it holds the program still.
    const child = spawn("py-spy", args, { detached: true, stdio: ["ignore", "ignore", "pipe"] });
    let complaint = "";
    let missing = false;
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      complaint = (complaint + text).slice(0, 4096);
    });
    child.once("error", (error) => {
      missing = codeOf(error) === "ENOENT";
      complaint = error.message;
    });
    const ended = new Promise((resolve) => child.once("close", resolve)).then(() => {
      const text = readIfThere(join(folder, "stacks"));
      rmSync(folder, { recursive: true, force: true });
      session = null;
      if (text) return void stacks.push(text);
      failures += missing ? MAX_FAILURES : 1;
      problem = missing
        ? "Install py-spy (pip install py-spy) to split interpreter time from native time and name the top lines."
        : explain(complaint);
    });
    const stop = (): void => {
      child.kill("SIGINT");
      setTimeout(() => child.kill("SIGKILL"), STOP_LIMIT_MS).unref();
    };
    session = { stop, ended };
  }

  return {
    consider(alive) {
      const pythons = alive.filter(({ program }) => PYTHON.test(program)).map(({ pid }) => pid);
      // At its second sighting, an interpreter has had time to set itself up.
      const pid = pythons.find((each) => seen.has(each) && each !== tried);
      seen = new Set(pythons);
      if (session || pid === undefined || failures >= MAX_FAILURES) return;
      tried = pid;
      try {
        attach(pid);
      } catch (error) {
        [problem, failures] = [explain(messageOf(error)), MAX_FAILURES];
      }
    },
    async finish() {
      session?.stop();
      await session?.ended;
      const time = splitPythonTime(stacks.join("\n"), native);
      if (time) return { problem: null, ...time };
      return tried === undefined ? null : { problem: problem ?? explain("") };
    },
  };
}
