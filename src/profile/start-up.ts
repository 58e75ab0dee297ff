// Where a program's imports end. They keep a core busy for seconds, which in a short run hides what it then waits for.
import { MIB } from "../core/units.ts";
import type { Samples, TreePoint } from "./samples.ts";

/** `import torch` takes one to five seconds from a warm disk, and may take a minute from a network's. */
const USUAL_SECONDS = 5;
const MOST_SECONDS = 60;
/** Mapped files grow by more than this while libraries load, and by less once they have. */
const LOADING_BYTES = 2 * MIB;
/** PyTorch's libraries are over 100 MiB. An interpreter's own are far less. */
const FRAMEWORK_BYTES = 50 * MIB;
const BUSY_CORES = 0.5;
/** Python takes about a second to end once PyTorch is loaded. */
const TEAR_DOWN_CPU_SECONDS = 2;
const MIN_JUDGED_SECONDS = 1.25;

const mappedBytes = (point: TreePoint | undefined): number =>
  point?.anonymousBytes == null ? 0 : (point.memoryBytes ?? 0) - point.anonymousBytes;

/** When it last loaded libraries, within the time that a start-up may take. */
function lastLoad(tree: readonly TreePoint[]): number {
  const loads = (point: TreePoint, at: number): boolean =>
    point.atSeconds <= MOST_SECONDS && at > 0 && mappedBytes(point) - mappedBytes(tree[at - 1]) >= LOADING_BYTES;
  return tree.findLast(loads)?.atSeconds ?? 0;
}

/** The latest that its start-up can be taken to have ended. */
export const startUpLimit = (tree: readonly TreePoint[]): number => lastLoad(tree) + USUAL_SECONDS;

/** When it had a framework's libraries loaded, or 0 if it loaded none. */
export function importSeconds(tree: readonly TreePoint[]): number {
  const most = Math.max(...tree.map(mappedBytes));
  const loadedAt = tree.find((point) => mappedBytes(point) >= 0.9 * most)?.atSeconds ?? 0;
  return most - mappedBytes(tree[0]) >= FRAMEWORK_BYTES && loadedAt <= MOST_SECONDS ? loadedAt : 0;
}

export type Span = [fromSeconds: number, toSeconds: number];

/**
 * The run without the unbroken work that it began with, if that can be start-up, nor a framework's tearing down.
 * Null when a framework's loading leaves too little to judge.
 */
export function judgedSpan({ tree, attached, wallSeconds }: Samples): Span | null {
  if (attached) return [0, wallSeconds];
  const rests = tree.map(({ atSeconds, cpuSeconds, runnable, diskWait }, at) => {
    const earlier = tree[at - 1] ?? { atSeconds: 0, cpuSeconds: 0 };
    return !runnable && !diskWait && cpuSeconds - earlier.cpuSeconds < BUSY_CORES * (atSeconds - earlier.atSeconds);
  });
  const imported = importSeconds(tree);
  const firstRest = rests.findIndex(
    (resting, at) => resting && (imported > 0 || rests[at + 1]) && (tree[at]?.atSeconds ?? 0) > imported,
  );
  const began = tree[firstRest - 1]?.atSeconds ?? 0;
  const from = Math.max(imported, began <= startUpLimit(tree) ? began : 0);
  const lastRest = tree[rests.lastIndexOf(true)] ?? { atSeconds: 0, cpuSeconds: 0 };
  const tearsDown = imported > 0 && (tree.at(-1)?.cpuSeconds ?? 0) - lastRest.cpuSeconds <= TEAR_DOWN_CPU_SECONDS;
  const to = tearsDown && lastRest.atSeconds > from ? lastRest.atSeconds : wallSeconds;
  if (to - from >= MIN_JUDGED_SECONDS) return [from, to];
  return imported > 0 ? null : [0, wallSeconds];
}
