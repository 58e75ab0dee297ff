// Each CPU kernel at its default size, beside NumPy doing the same work with the same dtype and threads.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import type { Result } from "../../src/core/result.ts";
import { formatSeconds } from "../../src/core/units.ts";
import { SLOW_ON_CPU } from "../../src/text/speed-up.ts";
import { need, REQUIRED } from "../support/extras.ts";
import { BIN, ROOT } from "../support/paths.ts";
import type { Figure } from "./figure.ts";

const KERNELS = [
  "matmul",
  "add",
  "multiply",
  "reduce-sum",
  "gather",
  "scatter",
  "bincount",
  "inverse",
  "ols-fit",
  "ols-loglike",
  "mandelbrot",
  "image-normalize",
  "audio-spectrogram",
  "vector-search",
];
/** The two take turns, so that a slow spell of the machine falls on both. The fastest step of each counts. */
const ROUNDS = 3;
/** A time and not a count: eight short steps can be over before the threads have settled on their cores. */
const STEPS = { warmup: 2, seconds: 1.5 };

function ours(workload: string, threads: number, stateDir: string): Result {
  const steps = ["--warmup", `${STEPS.warmup}`, "--duration", `${STEPS.seconds}s`, "--threads", `${threads}`];
  const args = [
    "run",
    workload,
    "--device",
    "cpu",
    "--engine",
    "ort-cpu",
    ...steps,
    "--state-dir",
    stateDir,
    "--json",
    "-q",
  ];
  return JSON.parse(execFileSync(process.execPath, [BIN, ...args], { encoding: "utf8" })).results[0];
}

function numpySeconds({ workload, params }: Result, threads: number): number {
  // These would hold OpenBLAS to kernels for an older processor.
  const { OPENBLAS_CORETYPE: _, OPENBLAS_L2_SIZE: __, ...env } = process.env;
  const printed = execFileSync(need(REQUIRED, "numpy"), [join(ROOT, "test/performance/numpy_kernels.py")], {
    input: JSON.stringify({ workload, params, ...STEPS }),
    env: { ...env, OPENBLAS_NUM_THREADS: `${threads}`, OMP_NUM_THREADS: `${threads}` },
    encoding: "utf8",
  });
  return Number(printed);
}

export async function benchKernels({ threads = availableParallelism(), kernels = KERNELS } = {}): Promise<Figure[]> {
  const stateDir = mkdtempSync(join(tmpdir(), "gpubench-bench-"));
  try {
    const figures = kernels.map((name): Figure => {
      let [own, theirs] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
      for (let round = 0; round < ROUNDS; round++) {
        const result = ours(name, threads, stateDir);
        own = Math.min(own, result.seconds!.min);
        theirs = Math.min(theirs, numpySeconds(result, threads));
      }
      return {
        name,
        value: theirs / own,
        unit: "× NumPy",
        target: { atLeast: 0.85 },
        detail: `${formatSeconds(own)} against ${formatSeconds(theirs)}${SLOW_ON_CPU.includes(name) ? "; its speed-ups say that it can trail" : ""}`,
      };
    });
    const value = Math.exp(figures.reduce((sum, figure) => sum + Math.log(figure.value), 0) / figures.length);
    const detail = `${figures.length} kernels, threads: ${threads}`;
    return [...figures, { name: "kernels, geometric mean", value, unit: "× NumPy", target: { atLeast: 1 }, detail }];
  } finally {
    rmSync(stateDir, { recursive: true, force: true });
  }
}
