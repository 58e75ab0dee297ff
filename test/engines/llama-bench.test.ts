import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BenchProcess } from "../../src/engines/llama-bench/bench-process.ts";
import { scratch } from "../support/cli.ts";

test("the first repetition of each test, which captures CUDA graphs, is left out", async () => {
  const line = (n_gen: number, samples_ns: number[]) =>
    JSON.stringify({ build_commit: "a", gpu_info: "", model_type: "m", n_gen, avg_ns: 5e9, samples_ns });
  const program = join(scratch(), "llama-bench");
  const script = `case "$*" in *'--repetitions 2 '*) printf '%s\\n' '${line(0, [9e9, 1e9])}' '${line(4, [8e9, 2e9])}' >&2;; esac`;
  writeFileSync(program, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const bench = new BenchProcess({ program, device: "none", path: "m.gguf", prompt: 16, generate: 4, threads: 1 });
  onTestFinished(() => bench.stop());
  expect(await bench.next()).toEqual({ prefillSeconds: 1, decodeSeconds: 2 });
});
