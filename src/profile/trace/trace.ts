// The figures of all the ranks together, as `--json` gives them.
import { readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { sum } from "simple-statistics";
import { causeOf, UserError } from "../../core/errors.ts";
import { sumIfAllKnown } from "../../core/nullable-math.ts";
import { grouped } from "../../core/pairing.ts";
import { NOTABLE_SHARE } from "../diagnosis.ts";
import { isMatrix, isSinglePrecision, type KernelKind, kindOf, usesTensorCores } from "./kernel-names.ts";
import { addTo } from "./operators.ts";
import { type RankTrace, readRank } from "./rank.ts";
import type { Period, Steps } from "./steps.ts";

const MOST_FILES = 4096;
const MOST_OPERATORS = 20;

type Rank = Pick<RankTrace, "file" | "rank" | "gpuBusySeconds" | "steps">;

interface Kernel {
  name: string;
  count: number;
  seconds: number;
  kind: KernelKind;
  tensorCores: boolean | null;
  operators: string[];
}

/** Counts and kernels are summed over the ranks, and the rest is of the slowest. */
export interface Trace extends Pick<RankTrace, "gpu" | "steps" | "span" | "worldSize" | "loaderHasWorkers"> {
  kernelCount: number;
  tinyKernelCount: number;
  /** Kernels with no time, and launches with no kernel. */
  lostKernelCount: number;
  /** Kernels whose time was impossible, and was not believed. */
  overlongKernelCount: number;
  /** The mean over the ranks. */
  gpuBusySeconds: number | null;
  kernels: Kernel[];
  /** By their own time on the CPU. */
  operators: { name: string; seconds: number }[];
  /** Shares of the time of the kernels that compute. Null when no kernel's name tells. */
  tensorCores: {
    used: boolean | null;
    percent: number;
    unknownPercent: number;
    matrixPercent: number;
    singlePrecisionPercent: number;
  } | null;
  pageableCopySeconds: number;
  ranks: Rank[];
  /** Null unless the files are different ranks, each with steps whose time is known. */
  slowestRank: number | null;
}

/** Ranks keep in step, so the slowest is the one that waits least for the others. */
export const ownSeconds = (steps: Period | null): number =>
  steps ? steps.meanSeconds - (steps.split.communicationSeconds ?? 0) : 0;

/** The mean step, or else the whole trace. */
export const periodOf = ({ steps, span }: Trace): Period | null =>
  steps ?? (span && { ...span, meanSeconds: span.seconds });

const largestFirst = (totals: Map<string, number>): [string, number][] => [...totals].sort(([, a], [, b]) => b - a);

function kernelsOf(ranks: readonly RankTrace[]): Trace["kernels"] {
  const byName = grouped(
    ranks.flatMap(({ kernels }) => kernels),
    ({ name }) => name,
  );
  const all = [...byName].map(([name, own]) => {
    const launchers = new Map<string, number>();
    for (const [operator, count] of own.flatMap((kernel) => [...kernel.launchers])) addTo(launchers, operator, count);
    const operators = largestFirst(launchers).map(([operator]) => operator);
    return {
      name,
      count: sum(own.map(({ count }) => count)),
      seconds: sum(own.map(({ seconds }) => seconds)),
      kind: kindOf(name, operators[0]),
      tensorCores: usesTensorCores(name, operators[0]),
      operators,
    };
  });
  return all.sort((a, b) => b.seconds - a.seconds);
}

function tensorCoresOf(kernels: Trace["kernels"]): Trace["tensorCores"] {
  const computing = kernels.filter(({ kind }) => kind !== "communication");
  const percentOf = (test: (kernel: Kernel) => boolean): number =>
    (100 * sum(computing.filter(test).map(({ seconds }) => seconds))) / sum(computing.map(({ seconds }) => seconds));
  const percent = percentOf(({ tensorCores }) => tensorCores === true);
  const unknownPercent = percentOf(({ tensorCores }) => tensorCores === null);
  const matrixPercent = percentOf(({ name, operators }) => isMatrix(name, operators[0]));
  const singlePrecisionPercent = percentOf(({ name }) => isSinglePrecision(name));
  const used = percent > 0 || (unknownPercent < 100 * NOTABLE_SHARE ? false : null);
  return matrixPercent ? { used, percent, unknownPercent, matrixPercent, singlePrecisionPercent } : null;
}

function traceOf(given: readonly RankTrace[]): Trace {
  const ranks = given.toSorted((a, b) => (a.rank ?? 0) - (b.rank ?? 0));
  const slowest = ranks.reduce((a, b) => (ownSeconds(b.steps) > ownSeconds(a.steps) ? b : a));
  // A rank's own work can be told from its wait for the others only where its kernels are known.
  const comparable = (steps: Steps | null): boolean =>
    steps !== null && steps.split.unknownKernelSeconds + steps.split.lostSeconds < NOTABLE_SHARE * steps.meanSeconds;
  const distinct = new Set(ranks.flatMap(({ rank, steps }) => (comparable(steps) ? (rank ?? []) : []))).size;
  const kernels = kernelsOf(ranks);
  const busySeconds = sumIfAllKnown(ranks.map((rank) => rank.gpuBusySeconds));
  const { gpu, steps, span, worldSize, loaderHasWorkers, pageableCopySeconds, operatorSeconds } = slowest;
  return {
    kernelCount: sum(kernels.map(({ count }) => count)),
    tinyKernelCount: sum(ranks.map((rank) => rank.tinyKernelCount)),
    lostKernelCount: sum(ranks.map((rank) => rank.lostKernelCount)),
    overlongKernelCount: sum(ranks.map((rank) => rank.overlongKernelCount)),
    gpuBusySeconds: busySeconds && busySeconds / ranks.length,
    gpu,
    steps,
    span,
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
