// Whether anything in a program is at work. A process or a card that looks busy may only be waiting.
import type { Gpu } from "../core/reading.ts";
import { spins } from "../core/spinning.ts";
import { KIB } from "../core/units.ts";
import { type Frame, frameText } from "./frames.ts";
import type { Observation, Observed } from "./observe.ts";

/** Watchdogs, heartbeats and polling loops stay under these. */
const BUSY_CPU_SHARE = 0.05;
const BUSY_BYTES_PER_SECOND = 100 * KIB;
const BUSY_GPU_PERCENT = 5;

/** Where a process waits for others. */
const COLLECTIVE =
  /distributed\/(?:distributed_c10d|rendezvous)\.py|deepspeed\/comm\/|horovod\/|mpi4py\/|multihost_utils\.py/;

/** Those that did at every look. */
export function spinningCards({ cards }: Observation): Gpu[] {
  return (cards.at(-1) ?? []).filter(({ id }) =>
    cards.every((look) => look.some((gpu) => gpu.id === id && spins(gpu))),
  );
}

export const workingCard = ({ cards }: Observation): Gpu | undefined =>
  cards.flat().findLast((gpu) => (gpu.utilizationPercent ?? 0) >= BUSY_GPU_PERCENT && !spins(gpu));

/** On a crowded machine, a process that wants a CPU may get little of one. */
export const usesCpu = ({ cpuShare, waits }: Observed): boolean =>
  cpuShare >= BUSY_CPU_SHARE || (waits.length > 1 && waits.every((wait) => wait === "running"));

export const placeOf = (stack: readonly Frame[] = []): string => stack.map(frameText).join("\n");

/** The call that it made, which is the outermost of that library's frames. */
export const collectiveOf = (stack: readonly Frame[] = []): Frame | undefined =>
  stack.slice(0, 8).findLast(({ file, name }) => COLLECTIVE.test(file) && !/wrapper/.test(name));

const waitsForOthers = ({ stacks }: Observed): boolean =>
  stacks.length > 0 && stacks.every((stack) => collectiveOf(stack));
const moves = ({ stacks }: Observed): boolean => new Set(stacks.map(placeOf)).size > 1;

/** Work that needs no stack to be sure of. */
export function plainlyWorks(seen: Observation): boolean {
  const mayBeWaiting = ({ isWorker }: Observed): boolean => isWorker && seen.distributed;
  return (
    workingCard(seen) !== undefined ||
    seen.passingCpuShare >= BUSY_CPU_SHARE ||
    seen.processes.some(
      (each) => each.bytesPerSecond >= BUSY_BYTES_PER_SECOND || (usesCpu(each) && !mayBeWaiting(each)),
    )
  );
}

export function works(seen: Observation): boolean {
  if (plainlyWorks(seen) || seen.processes.some((each) => moves(each) && !waitsForOthers(each))) return true;
  // A rank whose card spins in NCCL spins too, at whichever line next needs a result. Any rank beyond those computes.
  const busy = seen.processes.filter(usesCpu);
  return !busy.every(waitsForOthers) && busy.length > spinningCards(seen).length;
}
