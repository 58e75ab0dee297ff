// What the command's processes were doing while no GPU worked for them.

import { formatBytes, formatNumber, formatSeconds } from "../core/units.ts";
import { type Diagnosis, gainOf, percent, weightedMean } from "./diagnosis.ts";
import type { TreePoint } from "./samples.ts";
import type { Span } from "./start-up.ts";

/** One thread that computes is near 100%, and one that waits near 0. Between these two, both matter. */
const COMPUTING_SHARE = 0.7;
const WAITING_SHARE = 0.3;
/** About one core, which points at a single thread such as Python's. */
const ONE_CORE = 1.3;

/**
 * `idleAt` is the share of a moment for which the GPU had no work, or null when no GPU is involved. Only that time
 * counts, because CUDA spins a core while it waits for the GPU. Nothing outside the span counts either.
 */
export function diagnoseHost(
  tree: readonly TreePoint[],
  idleAt: ((atSeconds: number) => number) | null,
  [fromSeconds, toSeconds]: Span,
): Diagnosis {
  const steps = tree.map((point, at) => {
    const { atSeconds = 0, cpuSeconds = 0 } = tree[at - 1] ?? {};
    const seconds = point.atSeconds - atSeconds;
    const cores = seconds > 0 ? (point.cpuSeconds - cpuSeconds) / seconds : 0;
    return {
      ...point,
      cores,
      weight:
        point.atSeconds > fromSeconds && point.atSeconds <= toSeconds ? seconds * (idleAt?.(point.atSeconds) ?? 1) : 0,
    };
  });
  const mean = (read: (step: (typeof steps)[number]) => number): number | null =>
    weightedMean(steps.map((step) => [read(step), step.weight]));
  // A process that is queued for a core waits on the CPU too, though it uses none.
  const computing = mean(({ runnable, cores }) => (runnable ? 1 : Math.min(1, cores)));
  if (computing === null || tree.every(({ processes }) => processes === 0)) {
    return { kind: "unclear", message: "The command's processes could not be read.", evidence: [], advice: null };
  }
  const [cores, diskWait] = [mean((step) => step.cores) ?? 0, mean((step) => Number(step.diskWait)) ?? 0];
  const readBytes = tree.at(-1)?.readBytes;
  const evidence = [
    `${idleAt ? "While the GPU was idle, the" : "The"} command used or wanted a CPU for ${percent(computing)} of the time, and got ${formatNumber(cores)} cores on average.`,
    ...(diskWait > 0 ? [`A process was blocked on a disk in ${percent(diskWait)} of those readings.`] : []),
    ...(fromSeconds >= 1 ? [`The first ${formatSeconds(fromSeconds)} are left out as start-up, such as imports.`] : []),
    ...(readBytes ? [`It read ${formatBytes(readBytes)} from storage.`] : []),
  ];
  if (computing >= COMPUTING_SHARE) {
    const starved = cores < computing * COMPUTING_SHARE;
    const advice = starved
      ? "It got less CPU than it wanted. Look for other load on the machine, or for a CPU quota."
      : cores < ONE_CORE
        ? "About one core does the work. If it prepares data, raise the DataLoader's num_workers. If it launches small kernels, raise the batch size or use torch.compile. `profile --torch` tells which."
        : "Several cores are busy. Decode and augment less on the CPU, cache what it prepares, or give it more cores and num_workers.";
    return {
      kind: "cpu-bound",
      message: idleAt ? "The GPU is waiting on the CPU." : "Bound by the CPU.",
      evidence,
      advice,
    };
  }
  if (computing <= WAITING_SHARE) {
    const advice =
      diskWait >= WAITING_SHARE
        ? "Move the data to a faster or local disk, or raise the DataLoader's num_workers and prefetch_factor."
        : "It slept, or waited for the network, a pipe, a lock or a process outside the command. If that is for data, raise the DataLoader's num_workers and prefetch_factor.";
    return { kind: "input-bound", message: "Waiting on input.", evidence, advice, ...gainOf(1 - computing) };
  }
  const message = "No single cause: the command computes for part of the time and waits for the rest.";
  return {
    kind: "unclear",
    message,
    evidence,
    advice: "Overlap the two, as a DataLoader does with num_workers above 0.",
  };
}
