// What a GPU's samples say of the command.
import { energyOver, timeMean } from "../measure/energy.ts";
import { type Growth, growthOf } from "./growth.ts";
import type { GpuPoint, GpuSamples, Samples } from "./samples.ts";

/** At or below this a GPU counts as idle: a desktop, or the tail of the driver's averaging window. */
export const IDLE_PERCENT = 5;
/** A short program can come and go between fewer readings than this. */
const MIN_POINTS_TO_RULE_OUT = 4;

/** `process`: the command's own. `device`: the whole GPU's, whoever caused it. */
export type Scope = "process" | "device";

export interface GpuFigures {
  id: string;
  index: number;
  name: string | null;
  /** Whether the command used it. `maybe`: it was active or unread, and the driver does not say for whom. */
  used: "yes" | "maybe" | "no";
  /** Other work was on it, and cannot be told from the command's. */
  mixedWithOthers: boolean;
  busyScope: Scope;
  busyPercent: number | null;
  busySeconds: number | null;
  /** Between its first work and its last. */
  idleGaps: { count: number; totalSeconds: number; longestSeconds: number } | null;
  firstBusySeconds: number | null;
  lastBusySeconds: number | null;
  memoryScope: Scope;
  peakMemoryBytes: number | null;
  memoryGrowth: Growth | null;
  /** These are means, and always the whole GPU's. */
  toGpuBytesPerSecond: number | null;
  fromGpuBytesPerSecond: number | null;
  meanWatts: number | null;
  energyJoules: number | null;
}

export function busyOf(scope: Scope): (point: GpuPoint) => number | null {
  return (point) => (scope === "process" ? point.ownBusyPercent : point.busyPercent);
}

export function memoryOf(scope: Scope): (point: GpuPoint) => number | null {
  return (point) => (scope === "process" ? point.ownMemoryBytes : point.memoryBytes);
}

function usedOf({ observed, points }: GpuSamples): GpuFigures["used"] {
  if (observed.own) return "yes";
  return observed.unexplained || observed.blind || points.length < MIN_POINTS_TO_RULE_OUT ? "maybe" : "no";
}

function gapsOf(points: readonly GpuPoint[], scope: Scope) {
  const gaps: number[] = [];
  let [first, last, idleUntil]: (number | null)[] = [null, null, null];
  for (const point of points) {
    const busy = busyOf(scope)(point);
    if (busy === null) continue;
    if (busy <= IDLE_PERCENT) idleUntil = point.atSeconds;
    else {
      // A reading describes the time before it.
      if (last != null && idleUntil != null) gaps.push(idleUntil - last);
      [first, last, idleUntil] = [first ?? point.atSeconds, point.atSeconds, null];
    }
  }
  const totalSeconds = gaps.reduce((sum, gap) => sum + gap, 0);
  return {
    idleGaps: first == null ? null : { count: gaps.length, totalSeconds, longestSeconds: Math.max(0, ...gaps) },
    firstBusySeconds: first ?? null,
    lastBusySeconds: last ?? null,
  };
}

export function gpuFigures(gpu: GpuSamples, { wallSeconds }: Pick<Samples, "wallSeconds">): GpuFigures {
  const { id, index, name, points, observed } = gpu;
  const mostlyKnown = (read: (point: GpuPoint) => number | null): boolean =>
    points.filter((point) => read(point) !== null).length > points.length * 0.75;
  const shared = gpu.busyBefore || (observed.own && observed.others);
  // The driver's figure for one process is coarser than that for the card, so it is used only when it must be.
  const busyScope = shared && observed.own && mostlyKnown(busyOf("process")) ? "process" : "device";
  const memoryScope = gpu.peakOwnMemoryBytes === null ? "device" : "process";
  const busyPercent = mostlyKnown(busyOf(busyScope)) ? timeMean(points, busyOf(busyScope)) : null;
  const energy = energyOver(points, wallSeconds);
  return {
    id,
    index,
    name,
    used: usedOf(gpu),
    mixedWithOthers: shared && busyScope === "device",
    busyScope,
    busyPercent,
    busySeconds: busyPercent === null ? null : (busyPercent / 100) * wallSeconds,
    ...gapsOf(points, busyScope),
    memoryScope,
    peakMemoryBytes: memoryScope === "process" ? gpu.peakOwnMemoryBytes : gpu.peakMemoryBytes,
    memoryGrowth: growthOf(points, memoryOf(memoryScope)),
    toGpuBytesPerSecond: timeMean(points, (point) => point.toGpuBytesPerSecond),
    fromGpuBytesPerSecond: timeMean(points, (point) => point.fromGpuBytesPerSecond),
    meanWatts: energy?.meanWatts ?? null,
    energyJoules: energy?.joules ?? null,
  };
}

/** The GPUs that the command's totals are about: those that it is known to have used, else those that it may have. */
export function attributedGpus<T extends GpuFigures>(gpus: readonly T[]): T[] {
  const maybe = gpus.filter(({ used }) => used === "maybe");
  const choices = [gpus.filter(({ used }) => used === "yes"), maybe.filter((gpu) => !gpu.mixedWithOthers), maybe];
  return choices.find((choice) => choice.length > 0) ?? [];
}
