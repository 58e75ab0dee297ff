// What is recorded while the command runs. The figures and the diagnosis are pure functions of it.
import { Thinned } from "../core/thinning.ts";

export interface TreePoint {
  atSeconds: number;
  /** Totals since the start. */
  cpuSeconds: number;
  readBytes: number | null;
  processes: number;
  /** A process was on a CPU or queued for one. */
  runnable: boolean;
  diskWait: boolean;
  /** Resident, summed over the processes. */
  memoryBytes: number | null;
  anonymousBytes: number | null;
}

export interface GpuPoint {
  atSeconds: number;
  /** These are of the whole GPU. */
  busyPercent: number | null;
  memoryBytes: number | null;
  powerWatts: number | null;
  energyJoules: number | null;
  toGpuBytesPerSecond: number | null;
  fromGpuBytesPerSecond: number | null;
  temperatureCelsius: number | null;
  clockMhz: number | null;
  throttleReasons: string[] | null;
  /** These are of the command's processes. */
  ownBusyPercent: number | null;
  ownMemoryBytes: number | null;
}

/** What any reading showed, including those that a long run no longer keeps. */
export interface Observations {
  /** The driver listed one of the command's processes. */
  own: boolean;
  /** It listed a compute process that is not known to be the command's. */
  others: boolean;
  /** The whole GPU was busy, its memory rose or a process arrived. */
  activity: boolean;
  /** There was activity that the processes which were there before, and can be identified, do not explain. */
  unexplained: boolean;
  /** A reading was missing. */
  blind: boolean;
}

export interface GpuSamples {
  id: string;
  index: number;
  name: string | null;
  busyBefore: boolean;
  /** The command's environment keeps it from this GPU, or it was given others. */
  hidden: boolean;
  /** In one direction, at the best that the link was seen to be. */
  linkBytesPerSecond: number | null;
  /** Someone has set the power limit below the card's default. */
  powerLimitLowered: boolean;
  /** The longest time for which it was fully busy at little power. */
  longestSpinSeconds?: number;
  peakMemoryBytes: number | null;
  peakOwnMemoryBytes: number | null;
  observed: Observations;
  points: GpuPoint[];
}

export interface Samples {
  wallSeconds: number;
  /** It was running already, so the readings hold neither its start nor its end. */
  attached?: boolean;
  tree: TreePoint[];
  gpus: GpuSamples[];
  /** Why there may be GPUs that were not read. Null when the list is complete. */
  gpuFault: string | null;
}

/** 17 minutes at four readings a second. */
const MAX_POINTS = 4096;

/** Adds points to a list. Each time that it is full, every other point goes and half as many are taken. */
export function downsampling<T>(points: T[]): (point: T) => void {
  const thinned = new Thinned(MAX_POINTS, { values: points });
  return (point) => thinned.add(point);
}
