// The figures of all the ranks together, as `--json` gives them.
import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { sum } from "simple-statistics";
import { causeOf, UserError } from "../../core/errors.ts";
import { grouped } from "../../core/pairing.ts";
import { sumIfAllKnown } from "../nullable-math.ts";
import { isCommunication, isMatrix, isSinglePrecision, usesTensorCores } from "./kernel-names.ts";
import { addTo } from "./operators.ts";
import { type RankTrace, readRank } from "./rank.ts";
import type { Steps } from "./steps.ts";

const MOST_FILES = 4096;
const MOST_OPERATORS = 20;

type Rank = Pick<RankTrace, "file" | "rank" | "gpuBusySeconds" | "steps">;

/** Counts and kernels are summed over the ranks, and the rest is of the slowest. */
export interface Trace extends Pick<RankTrace, "gpu" | "steps" | "worldSize" | "loaderHasWorkers"> {
  kernelCount: number;
  tinyKernelCount: number;
  /** The mean over the ranks. */
  gpuBusySeconds: number | null;
  kernels: { name: string; count: number; seconds: number; tensorCores: boolean; operators: string[] }[];
  /** By their own time on the CPU. */
  operators: { name: string; seconds: number }[];
  /** Shares of the time of the kernels that compute. Null when no kernel's name tells. */
  tensorCores: { used: boolean; percent: number; matrixPercent: number; singlePrecisionPercent: number } | null;
  pageableCopySeconds: number;
  ranks: Rank[];
  /** Null unless the files are different ranks, each with steps. */
  slowestRank: number | null;
}

/** Ranks keep in step, so the slowest is the one that waits least for the others. */
export const ownSeconds = (steps: Steps | null): number =>
  steps ? steps.meanSeconds - steps.split.communicationSeconds : 0;

const largestFirst = (totals: Map<string, number>): [string, number][] => [...totals].sort(([, a], [, b]) => b - a);

function kernelsOf(ranks: readonly RankTrace[]): Trace["kernels"] {
  const byName = grouped(
    ranks.flatMap(({ kernels }) => kernels),
    ({ name }) => name,
  );
  const all = [...byName].map(([name, own]) => {
    const launchers = new Map<string, number>();
    for (const [operator, count] of own.flatMap((kernel) => [...kernel.launchers])) addTo(launchers, operator, count);
    return {
      name,
      count: sum(own.map(({ count }) => count)),
      seconds: sum(own.map(({ seconds }) => seconds)),
      tensorCores: usesTensorCores(name),
      operators: largestFirst(launchers).map(([operator]) => operator),
    };
  });
  return all.sort((a, b) => b.seconds - a.seconds);
}

function tensorCoresOf(kernels: Trace["kernels"]): Trace["tensorCores"] {
  const secondsOf = (test: (name: string) => boolean): number =>
    sum(kernels.flatMap(({ name, seconds }) => (test(name) ? seconds : [])));
  const computing = secondsOf((name) => !isCommunication(name));
  const [percent = 0, matrixPercent, singlePrecisionPercent = 0] = [usesTensorCores, isMatrix, isSinglePrecision].map(
    (test) => (100 * secondsOf(test)) / computing,
  );
  return matrixPercent ? { used: percent > 0, percent, matrixPercent, singlePrecisionPercent } : null;
}

function traceOf(given: readonly RankTrace[]): Trace {
  const ranks = given.toSorted((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
  const slowest = ranks.reduce((a, b) => (ownSeconds(b.steps) > ownSeconds(a.steps) ? b : a));
  const distinct = new Set(ranks.flatMap(({ rank, steps }) => (steps ? (rank ?? []) : []))).size;
  const kernels = kernelsOf(ranks);
  const busySeconds = sumIfAllKnown(ranks.map((rank) => rank.gpuBusySeconds));
  const { gpu, steps, worldSize, loaderHasWorkers, pageableCopySeconds, operatorSeconds } = slowest;
  return {
    kernelCount: sum(kernels.map(({ count }) => count)),
    tinyKernelCount: sum(ranks.map((rank) => rank.tinyKernelCount)),
    gpuBusySeconds: busySeconds && busySeconds / ranks.length,
    gpu,
    steps,
    loaderHasWorkers,
    pageableCopySeconds,
    tensorCores: tensorCoresOf(kernels),
    worldSize,
    slowestRank: distinct > 1 && distinct === ranks.length ? slowest.rank : null,
    ranks: ranks.map(({ file, rank, gpuBusySeconds, steps }) => ({ file, rank, gpuBusySeconds, steps })),
    operators: largestFirst(operatorSeconds)
      .slice(0, MOST_OPERATORS)
      .map(([name, seconds]) => ({ name, seconds })),
    kernels,
  };
}

/** A folder stands for the traces in it, as tensorboard_trace_handler leaves them. */
function filesOf(path: string): { file: string; bytes: number }[] {
  let names: string[];
  try {
    const stats = statSync(path);
    if (!stats.isDirectory()) return [{ file: path, bytes: stats.size }];
    names = readdirSync(path).filter((name) => /^[^.].*\.json(\.gz)?$/.test(name));
  } catch (error) {
    throw new UserError(`Cannot read ${path}: ${causeOf(error)}. Check the path.`);
  }
  if (names.length === 0)
    throw new UserError(`The folder ${path} has no .json or .json.gz file. Give the one with the traces.`);
  const traces = names.filter((name) => name.includes(".pt.trace."));
  return (traces.length > 0 ? traces : names).sort().flatMap((name) => filesOf(join(path, name)));
}

/** `paths` is not empty. */
export async function readTrace(paths: readonly string[], onProgress: (fraction: number) => void): Promise<Trace> {
  const files = [...new Map(paths.flatMap(filesOf).map((each) => [resolve(each.file), each])).values()];
  if (files.length > MOST_FILES)
    throw new UserError(`That is ${files.length} traces, and the limit is ${MOST_FILES}. Give some of the ranks.`);
  const total = sum(files.map(({ bytes }) => bytes));
  const ranks: RankTrace[] = [];
  let done = 0;
  for (const { file, bytes } of files) {
    ranks.push(await readRank(file, (read) => done + read <= total && onProgress((done + read) / total)));
    done += bytes;
  }
  return traceOf(ranks);
}
