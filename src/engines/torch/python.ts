// The Python process that holds PyTorch, and the line to it.
import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { JobError } from "../../core/problem.ts";
import { Declined } from "../../graph/backend.ts";
import { builtFile } from "../../system/programs.ts";
import { findPython, PYTHON_SETTING } from "./find-python.ts";

const OUTPUT_KEPT = 4000;
/** Node refuses one write of over 2 GiB. */
const WRITE_BYTES = 2 ** 28;
const FIX = "Run `pip install torch`, activate an environment that has it, or name its Python with --python.";

/** As of the last reply. The last two are the whole card's, and come only from CUDA and ROCm. */
interface Memory {
  peakBytes: number;
  residentBytes: number;
  freeBytes?: number;
  totalBytes?: number;
}

interface Header {
  bytes: number;
  result?: unknown;
  memory?: Memory;
  declined?: string;
}

interface Reply<Result> {
  result: Result;
  values: Float64Array;
}

/**
 * glibc gives large blocks back to the system when they are freed, so each step on a CPU would fault its activations in
 * afresh. Keeping them is what PyTorch's own allocator does on a GPU, and ONNX Runtime's arena on a CPU.
 */
const KEEP_MEMORY = { MALLOC_MMAP_MAX_: "0", MALLOC_TRIM_THRESHOLD_: String(2 ** 40) };

/** Without these, a result could be named for a format or a device that it did not run in. */
function honestEnv(): NodeJS.ProcessEnv {
  const { TORCH_ALLOW_TF32_CUBLAS_OVERRIDE, PYTORCH_MPS_FAST_MATH, ...env } = process.env;
  return { ...env, PYTORCH_ENABLE_MPS_FALLBACK: "0" };
}

/** A program's own faults end it with other signals than these. */
export const isFromOutside = (signal: NodeJS.Signals | null): boolean =>
  /^SIG(KILL|TERM|INT|HUP|QUIT|USR[12]|XCPU)$/.test(signal ?? "");

interface Ended {
  /** Its last words, or else its signal or status. */
  how: string;
  signal: NodeJS.Signals | null;
  output: string;
}

/** Starts one of our scripts in the user's Python, with a line to it on descriptor 3. */
export function startPython(
  script: string,
  env: NodeJS.ProcessEnv,
): { path: string; child: ChildProcess; ended: Promise<Ended> } {
  const path = findPython(process.env);
  const chosen = process.env[PYTHON_SETTING];
  if (!path) throw new Declined(`There is no Python ${chosen ? `at ${chosen}` : "on the PATH"}. ${FIX}`);
  const child = spawn(path, [builtFile(`python/${script}`)], { stdio: ["pipe", "ignore", "pipe", "pipe"], env });
  let output = "";
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    output = (output + text).slice(-OUTPUT_KEPT);
  });
  const ended = new Promise<Ended>((resolve) => {
    child.on("error", ({ message }) => resolve({ how: message, signal: null, output }));
    child.on("close", (status, signal) => {
      const said = output.trim().split("\n").at(-1)?.slice(0, 400);
      resolve({ how: (!signal && said) || `it ended with ${signal ?? `exit status ${status}`}`, signal, output });
    });
  });
  return { path, child, ended };
}

export class Python {
  memory: Memory | null = null;
  private readonly path: string;
  private readonly child: ChildProcess;
  private readonly line: Socket;
  private readonly waiting: { resolve(reply: Reply<unknown>): void; reject(error: Error): void }[] = [];
  private written = Promise.resolve();
  private header: Header | null = null;
  private chunks: Buffer[] = [];
  private chunkBytes = 0;
  private answered = false;
  private death: Error | null = null;

  constructor() {
    const { path, child, ended } = startPython("torch_engine.py", { ...KEEP_MEMORY, ...honestEnv() });
    this.path = path;
    this.child = child;
    this.line = child.stdio[3] as Socket;
    // A line that breaks means that Python has ended, and its last words say why.
    this.line.on("data", (chunk: Buffer) => this.hear(chunk)).on("error", () => {});
    void ended.then((end) => this.fail(this.whyItEnded(end)));
  }

  get pid(): number | null {
    return this.child.pid ?? null;
  }

  /** Requests are answered in order. `payload` must stay unchanged until this one is. */
  ask<Result = null>(name: string, fields: object, payload: ArrayBufferView[] = []): Promise<Reply<Result>> {
    if (this.death) return Promise.reject(this.death);
    const request = Buffer.from(`${JSON.stringify({ do: name, ...fields })}\n`);
    const answer = new Promise<Reply<unknown>>((resolve, reject) => this.waiting.push({ resolve, reject }));
    this.written = this.written.then(() => this.write([request, ...payload]));
    return answer as Promise<Reply<Result>>;
  }

  /** In turn, because queued writes are joined into one. */
  private async write(payload: ArrayBufferView[]): Promise<void> {
    for (const { buffer, byteOffset, byteLength } of payload) {
      for (let at = 0; at < byteLength; at += WRITE_BYTES) {
        const part = new Uint8Array(buffer, byteOffset + at, Math.min(WRITE_BYTES, byteLength - at));
        await new Promise((resolve) => this.line.write(part, resolve));
      }
    }
  }

  private take(bytes: number): Buffer {
    const all = Buffer.concat(this.chunks);
    this.chunks = [all.subarray(bytes)];
    this.chunkBytes -= bytes;
    return all.subarray(0, bytes);
  }

  private hear(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.chunkBytes += chunk.length;
    for (;;) {
      if (!this.header) {
        const end = Buffer.concat(this.chunks).indexOf("\n");
        if (end < 0) return;
        this.header = JSON.parse(this.take(end + 1).toString()) as Header;
      }
      const { bytes, result, memory, declined } = this.header;
      if (this.chunkBytes < bytes) return;
      const values = new Float64Array(new Uint8Array(this.take(bytes)).buffer);
      this.header = null;
      this.answered = true;
      this.memory = memory ?? this.memory;
      const asker = this.waiting.shift();
      if (declined === undefined) asker?.resolve({ result, values });
      else asker?.reject(new Declined(declined));
    }
  }

  private whyItEnded({ how, signal, output }: Ended): Error {
    if (/No module named 'torch'/.test(output)) return new Declined(`${this.path} has no PyTorch. ${FIX}`);
    if (signal === "SIGKILL")
      return new JobError(
        "killed",
        "Python was killed, as happens to a process when memory runs out. Try a smaller size.",
      );
    if (isFromOutside(signal)) return new JobError("killed", `Python was ended from outside, by ${signal}.`);
    if (!this.answered) return new Declined(`PyTorch does not load in ${this.path} (${how}). ${FIX}`);
    return new Error(`PyTorch failed: ${how}`, { cause: output });
  }

  private fail(error: Error): void {
    this.death ??= error;
    for (const { reject } of this.waiting.splice(0)) reject(this.death);
  }
}
