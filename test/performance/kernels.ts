// Each CPU kernel at its default size and at one other, beside NumPy doing the same work with the same dtype and threads.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import type { Result } from "../../src/core/result.ts";
import { formatSeconds } from "../../src/core/units.ts";
import { need, REQUIRED } from "../support/extras.ts";
import { BIN, ROOT } from "../support/paths.ts";
import type { Figure } from "./figure.ts";

/** Each with a size other than its default, which is no multiple of a block's or a tile's. */
const KERNELS = {
  matmul: ["size=1500"],
  add: ["rows=1700", "cols=3100"],
  multiply: ["rows=700001"],
  "reduce-sum": ["rows=700001"],
  gather: ["rows=700001"],
  scatter: ["rows=700001"],
  bincount: ["rows=3000017", "bins=300"],
  inverse: ["size=1430"],
  "ols-fit": ["rows=30011", "cols=700"],
  "ols-loglike": ["rows=30011", "cols=700"],
  mandelbrot: ["size=700"],
  "image-normalize": ["batch=13", "size=300"],
  "audio-spectrogram": ["batch=37"],
  "vector-search": ["rows=61001", "dims=384"],
};
type Kernel = keyof typeof KERNELS;
/** The two take turns, so that a slow spell of the machine falls on both. The fastest step of each counts. */
const ROUNDS = 2;
/** A time and not a count: eight short steps can be over before the threads have settled on their cores. */
const STEPS = { warmup: 2, seconds: 1 };

function ours(workload: string, sets: string[], threads: number, stateDir: string): Result {
  const steps = ["--warmup", `${STEPS.warmup}`, "--duration", `${STEPS.seconds}s`, "--threads", `${threads}`];
  const args = [
    "run",
    workload,
    "--device",
    "cpu",
    "--engine",
    "ort-cpu",
    ...steps,
    ...sets.map((each) => `--set=${each}`),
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

export async function benchKernels({
  threads = availableParallelism(),
  kernels = Object.keys(KERNELS) as Kernel[],
} = {}): Promise<Figure[]> {
  const stateDir = mkdtempSync(join(tmpdir(), "gpubench-bench-"));
  try {
    const sized = kernels.flatMap((name) => [[], KERNELS[name]].map((sets) => ({ name, sets })));
    const figures = sized.map(({ name, sets }): Figure => {
      let [own, theirs] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
      for (let round = 0; round < ROUNDS; round++) {
        const result = ours(name, sets, threads, stateDir);
        own = Math.min(own, result.seconds!.min);
        theirs = Math.min(theirs, numpySeconds(result, threads));
      }
      return {
        name: [name, ...sets].join(" "),
        value: theirs / own,
        unit: "× NumPy",
        target: { atLeast: 0.85 },
        detail: `${formatSeconds(own)} against ${formatSeconds(theirs)}`,
      };
    });
    const value = Math.exp(figures.reduce((sum, figure) => sum + Math.log(figure.value), 0) / figures.length);
    const detail = `${kernels.length} kernels at two sizes, threads: ${threads}`;
    return [...figures, { name: "kernels, geometric mean", value, unit: "× NumPy", target: { atLeast: 1 }, detail }];
  } finally {
    rmSync(stateDir, { recursive: true, force: true });
  }
}
