// One llama-bench, which keeps its model loaded and times a prompt and a generation by turns.
import { type ChildProcess, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { mean } from "simple-statistics";
import * as z from "zod";
import { printable } from "../../core/strings.ts";
import type { RequestTimes } from "../../graph/language-model.ts";
import { parseJson } from "../../system/files.ts";

/** It runs every test once for each count of threads that it is given, so the same count is given this often. */
const ROUNDS = 2000;
/** Each test has a new context, whose first repetition also captures its CUDA graphs. That one is left out. */
const REPETITIONS = 2;

const testSchema = z.object({
  build_commit: z.string(),
  gpu_info: z.string(),
  model_type: z.string(),
  n_gen: z.number(),
  samples_ns: z.array(z.number().positive()).min(REPETITIONS),
});

export interface BenchOrder {
  program: string;
  device: string;
  path: string;
  prompt: number;
  generate: number;
  threads: number;
}

export class BenchProcess {
  /** What its log and its latest test have told. */
  test: z.infer<typeof testSchema> | null = null;
  offloaded: { layers: number; of: number } | null = null;
  pciAddress: string | null = null;
  private readonly child: ChildProcess;
  private readonly events = new EventEmitter();
  private readonly ended: Promise<null>;
  private prefillSeconds = 0;
  private complaint = "";

  constructor({ program, device, path, prompt, generate, threads }: BenchOrder) {
    const options = {
      "--model": path,
      "--n-prompt": prompt,
      "--n-gen": generate,
      "--repetitions": REPETITIONS,
      "--threads": Array(ROUNDS).fill(threads).join(),
      "--device": device,
      "--n-gpu-layers": device === "none" ? 0 : 999,
      // On the stream of its log, so that the two come in order.
      "--output-err": "jsonl",
    };
    const args = [...Object.entries(options).flat().map(String), "--verbose"];
    const child = spawn(program, args, { stdio: ["ignore", "ignore", "pipe"] });
    this.child = child;
    createInterface(child.stderr as Readable).on("line", (line) => this.hear(line));
    this.ended = once(child, "close").then(([status, signal]) => {
      if (status === 0 || child.killed) return null;
      const why = this.complaint || `it ended with ${signal ?? `exit status ${status}`}`;
      const fix = /memory|allocate/i.test(why) ? "" : " Download the file again, or try a newer llama.cpp.";
      throw new Error(`llama-bench could not run it: ${printable(why).slice(0, 300)}.${fix}`);
    });
    // The next request tells of it.
    this.ended.catch(() => {});
  }

  get pid(): number | null {
    return this.child.pid ?? null;
  }

  /** The next round to finish, or null once it has run them all. */
  next(): Promise<RequestTimes | null> {
    return Promise.race([once(this.events, "round").then(([times]) => times as RequestTimes), this.ended]);
  }

  stop(): void {
    this.child.kill("SIGKILL");
  }

  private hear(line: string): void {
    const test = line.startsWith("{") && testSchema.safeParse(parseJson(line)).data;
    if (test) {
      this.test = test;
      const seconds = mean(test.samples_ns.slice(1)) / 1e9;
      if (test.n_gen === 0) this.prefillSeconds = seconds;
      else this.events.emit("round", { prefillSeconds: this.prefillSeconds, decodeSeconds: seconds });
      return;
    }
    const [, layers, of] = /: offloaded (\d+)\/(\d+) layers to GPU/.exec(line) ?? [];
    if (layers) this.offloaded = { layers: Number(layers), of: Number(of) };
    this.pciAddress = /: using device .*\(([\da-f]{4}:[\da-f]{2}:[\da-f]{2}\.\d)\)/.exec(line)?.[1] ?? this.pciAddress;
    // The first complaint has the cause, and the later ones only repeat that it failed.
    this.complaint ||=
      /(?:error(?: loading model)?: |(?=cudaMalloc failed|failed to allocate|GGML_ASSERT))(.*)/.exec(line)?.[1] ?? "";
  }
}
