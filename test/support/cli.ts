import { type ChildProcess, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFailed, onTestFinished } from "vitest";
import { BIN } from "./paths.ts";

export interface Ended {
  status: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

/** A folder that is removed when the test ends. */
export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), "gpubench-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

const LAST_OUTPUT = "\nThe test's last command: ";

/** "expected 'failed' to be 'ok'" does not say why, and a rare failure in CI may never come again. */
function explainFailure(args: string[], output: Pick<Ended, "stdout" | "stderr">): void {
  // These hooks run from the last to the first.
  onTestFailed(({ task }) => {
    const [error] = task.result?.errors ?? [];
    if (!error || error.message.includes(LAST_OUTPUT)) return;
    const reasons = output.stdout.match(/"reason": ?".*?[^\\]"/g)?.slice(0, 5) ?? [output.stdout.slice(-1000)];
    error.message += LAST_OUTPUT + [args.join(" ").slice(0, 300), ...reasons, output.stderr.slice(-1000)].join("\n");
  });
}

/** Starts the built program as a user would. `output` grows while it runs. */
export function start(args: string[], env: NodeJS.ProcessEnv = {}) {
  const child: ChildProcess = spawn(process.execPath, [BIN, ...args], { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name]!.setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  explainFailure(args, output);
  const ended = new Promise<Ended>((resolve) => {
    child.on("close", (status, signal) => resolve({ status, signal, ...output }));
  });
  return { child, output, ended };
}

export function cli(args: string[], env: NodeJS.ProcessEnv = {}): Promise<Ended> {
  return start(args, env).ended;
}
