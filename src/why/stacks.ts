// Python stacks, through the user's py-spy, which reads them without pausing the program.
import { execFile } from "node:child_process";
import { dirname } from "node:path";
import { promisify } from "node:util";
import * as z from "zod";
import { codeOf } from "../core/errors.ts";
import { findOnPath } from "../system/find-program.ts";
import type { Frame } from "./frames.ts";

const DUMP_TIMEOUT_MS = 10_000;

const threadsSchema = z.array(
  z.object({
    os_thread_id: z.number().nullish(),
    thread_name: z.string().nullish(),
    frames: z.array(z.object({ name: z.string(), filename: z.string(), line: z.number() })),
  }),
);

export const NO_PY_SPY = "Install py-spy (pip install py-spy) to see the Python line that each process is at.";
const NO_PTRACE =
  "py-spy may not read its stacks. It needs root or kernel.yama.ptrace_scope=0, and in a container --cap-add SYS_PTRACE.";

/** `python` and `path` are the program's own, and are given only when it is this user's. */
export function findPySpy(python?: string, path?: string): string | undefined {
  return findOnPath(["py-spy"], { PATH: [process.env.PATH, python && dirname(python), path].join(":") });
}

/** The main thread's frames, innermost first, or else why they cannot be had. */
export async function readStack(pySpy: string, pid: number): Promise<Frame[] | string> {
  try {
    const args = ["dump", "--nonblocking", "--json", "--pid", `${pid}`];
    const options = { timeout: DUMP_TIMEOUT_MS, killSignal: "SIGKILL", maxBuffer: 1e8 } as const;
    const threads = threadsSchema.parse(JSON.parse((await promisify(execFile)(pySpy, args, options)).stdout));
    const main =
      threads.find((each) => each.thread_name === "MainThread" || each.os_thread_id === pid) ?? threads.at(-1);
    return (main?.frames ?? []).map(({ name, filename, line }) => ({ name, file: filename, line }));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return NO_PY_SPY;
    const complaint = error instanceof Error && "stderr" in error ? String(error.stderr) : "";
    if (/permission|not permitted|requires root/i.test(complaint)) return NO_PTRACE;
    return `py-spy could not read its stacks: ${complaint.trim().split("\n")[0]?.slice(0, 200) || "it gave no answer"}`;
  }
}
