// What a GPU's samples say of the command.
import { median, sum } from "simple-statistics";
import { energyOver, timeMean } from "../measure/energy.ts";
import { type Growth, growthOf } from "./growth.ts";
import type { GpuPoint, GpuSamples, Samples } from "./samples.ts";

/** At or below this a GPU counts as idle: a desktop, or the tail of the driver's averaging window. */
export const IDLE_PERCENT = 5;
/** A short program can come and go between fewer readings than this. */
const MIN_POINTS_TO_RULE_OUT = 4;
/** A peak or a mean from less of the run than this says nothing of the run. */
const MIN_COVERED_SHARE = 0.75;
/** After this long without a reading, the sampler itself calls the last one stale. */
const LATE_SECONDS = 2;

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
  /** The share of the run in which it gave readings. */
  coveredPercent: number;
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

function usedOf({ observed, points, hidden }: GpuSamples): GpuFigures["used"] {
  if (observed.own) return "yes";
  if (hidden) return "no";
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

/** The share of the run for which a reading is known. Each stands for the time before it, unless it came late. */
function coverage(points: readonly GpuPoint[], wallSeconds: number, read: (point: GpuPoint) => number | null): number {
  const last = points.at(-1);
  if (!last) return 0;
  const all = [...points, { ...last, atSeconds: Math.max(wallSeconds, last.atSeconds) }];
  const gaps = all.map(({ atSeconds }, at) => atSeconds - (all[at - 1]?.atSeconds ?? 0));
  const usual = median(gaps.slice(0, -1));
  const covered = all.map((point, at) => {
    const gap = gaps[at] ?? 0;
    return read(point) === null ? 0 : gap > usual + LATE_SECONDS ? usual : gap;
  });
  return Math.min(1, sum(covered) / wallSeconds);
}

export function gpuFigures(gpu: GpuSamples, { wallSeconds }: Pick<Samples, "wallSeconds">): GpuFigures {
  const { id, index, name, points, observed } = gpu;
  const mostlyKnown = (read: (point: GpuPoint) => number | null): boolean =>
    coverage(points, wallSeconds, read) > MIN_COVERED_SHARE;
  const mean = (read: (point: GpuPoint) => number | null): number | null =>
    mostlyKnown(read) ? timeMean(points, read) : null;
  const anyReading = (point: GpuPoint): number | null => point.busyPercent ?? point.memoryBytes ?? point.powerWatts;
  const covered = mostlyKnown(anyReading);
  const shared = gpu.busyBefore || (observed.own && observed.others);
  // The driver's figure for one process is coarser than that for the card, so it is used only when it must be.
  const busyScope = shared && observed.own && mostlyKnown(busyOf("process")) ? "process" : "device";
  const memoryScope = gpu.peakOwnMemoryBytes === null ? "device" : "process";
  const busyPercent = mean(busyOf(busyScope));
  const energy = mostlyKnown((point) => point.powerWatts ?? point.energyJoules)
    ? energyOver(points, wallSeconds)
    : null;
  const peakBytes = memoryScope === "process" ? gpu.peakOwnMemoryBytes : gpu.peakMemoryBytes;
  return {
    id,
    index,
    name,
    used: usedOf(gpu),
    mixedWithOthers: shared && busyScope === "device",
    coveredPercent: Math.round(100 * coverage(points, wallSeconds, anyReading)),
    busyScope,
    busyPercent,
    busySeconds: busyPercent === null ? null : (busyPercent / 100) * wallSeconds,
    ...gapsOf(covered ? points : [], busyScope),
    memoryScope,
    peakMemoryBytes: covered ? peakBytes : null,
    memoryGrowth: covered ? growthOf(points, memoryOf(memoryScope)) : null,
    toGpuBytesPerSecond: mean((point) => point.toGpuBytesPerSecond),
    fromGpuBytesPerSecond: mean((point) => point.fromGpuBytesPerSecond),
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
