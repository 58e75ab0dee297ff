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
export const MIN_JUDGED_SECONDS = 1.5;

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
export function importSeconds({ tree, attached }: Samples): number {
  const most = Math.max(...tree.map(mappedBytes));
  const loadedAt = tree.find((point) => mappedBytes(point) >= 0.9 * most)?.atSeconds ?? 0;
  return !attached && most - mappedBytes(tree[0]) >= FRAMEWORK_BYTES && loadedAt <= MOST_SECONDS ? loadedAt : 0;
}

/** The end of the unbroken work that it began with, if that can be start-up and leaves enough to judge. Else 0. */
export function judgedFrom({ tree, attached, wallSeconds }: Samples): number {
  const rests = tree.map(({ atSeconds, cpuSeconds, runnable, diskWait }, at) => {
    const earlier = tree[at - 1] ?? { atSeconds: 0, cpuSeconds: 0 };
    return !runnable && !diskWait && cpuSeconds - earlier.cpuSeconds < BUSY_CORES * (atSeconds - earlier.atSeconds);
  });
  const end = tree[rests.findIndex((resting, at) => resting && rests[at + 1]) - 1]?.atSeconds ?? 0;
  return !attached && end <= startUpLimit(tree) && wallSeconds - end >= MIN_JUDGED_SECONDS ? end : 0;
}
