// The screen's question, which the `why` command answers in a process of its own, here or on another host.
import { execFile } from "node:child_process";
import * as z from "zod";
import { EXIT, UserError } from "../core/errors.ts";
import { type Answer, answerSchema } from "../core/why.ts";
import { validated } from "../remote/ssh/connection.ts";
import { programPath } from "../system/programs.ts";
import type { Settings } from "./settings.ts";

type Run = (words: string[]) => Promise<{ status: number; stdout: string; stderr: string }>;

export async function askWhy(run: Run, args: readonly string[]): Promise<Answer> {
  const { status, stdout, stderr } = await run(["why", ...args, "--json"]);
  if (status !== EXIT.done) throw new UserError(stderr.trim().replace(/^gpubench-tui: /, "") || "It gave no answer.");
  return validated(z.object({ answers: z.tuple([answerSchema]) }), stdout).answers[0];
}

export function runHere({ stateDir, sampler }: Settings): Run {
  const options = [`--state-dir=${stateDir}`, `--sysroot=${sampler.sysroot}`];
  return (words) =>
    new Promise((resolve) => {
      const child = execFile(process.execPath, [programPath("cli"), ...words, ...options], (_, stdout, stderr) =>
        resolve({ status: child.exitCode ?? EXIT.failed, stdout, stderr }),
      );
    });
}
