import { linearRegression, quantile } from "simple-statistics";
import { MIB } from "../core/units.ts";
import type { TreePoint } from "./samples.ts";
import { importSeconds } from "./start-up.ts";

/** Imports, model loading and allocator caches fill the start of a run. */
const WARM_UP_SHARE = 0.25;
/** Memory must rise from each of these parts of the rest to the next. One allocation is a step, and no leak. */
const PARTS = 5;
const MIN_POINTS_PER_PART = 2;
/** In a shorter run, start-up itself is a steady rise. */
const MIN_LEAK_SECONDS = 5;
/** Less than this is within what allocators and garbage collectors keep in hand. */
const MIN_RISE_BYTES = 32 * MIB;
const MIN_RISE_SHARE = 0.05;
/** A rise that has fallen below this share of its mean is levelling off. */
const MIN_STEP_SHARE = 0.25;

export interface Growth {
  /** After warm-up. */
  bytesPerSecond: number;
  fromBytes: number;
  toBytes: number;
  /** Null when the run is too short to tell. */
  leaking: boolean | null;
}

/** Null when there are too few readings. */
export function growthOf<T extends { atSeconds: number }>(
  points: readonly T[],
  read: (point: T) => number | null,
): Growth | null {
  const known = points.flatMap((point) => {
    const bytes = read(point);
    return bytes === null ? [] : [{ at: point.atSeconds, bytes }];
  });
  const settled = known.slice(Math.floor(known.length * WARM_UP_SHARE));
  if (settled.length < PARTS * MIN_POINTS_PER_PART) return null;
  const floors = Array.from({ length: PARTS }, (_, at): [number, number] => {
    const part = settled.slice((at * settled.length) / PARTS, ((at + 1) * settled.length) / PARTS);
    // The lower quartile follows what stays allocated, under a collector's sawtooth and above the drop at exit.
    const low = (values: number[]): number => quantile(values, 0.25);
    return [low(part.map((point) => point.at)), low(part.map((point) => point.bytes))];
  });
  const levels = floors.map(([, bytes]) => bytes);
  const [fromBytes = 0, toBytes = 0] = [levels[0], levels.at(-1)];
  const rise = toBytes - fromBytes;
  const steady = levels
    .slice(1)
    .every((bytes, at) => bytes - (levels[at] ?? 0) >= (MIN_STEP_SHARE * rise) / (PARTS - 1));
  const seconds = (known.at(-1)?.at ?? 0) - (known[0]?.at ?? 0);
  const leaking = steady && rise >= Math.max(MIN_RISE_BYTES, MIN_RISE_SHARE * fromBytes);
  return {
    bytesPerSecond: Math.round(linearRegression(floors).m),
    fromBytes,
    toBytes,
    leaking: seconds < MIN_LEAK_SECONDS ? null : leaking,
  };
}

export function hostGrowth(tree: readonly TreePoint[]): Growth | null {
  // Slow imports are a steady rise too, and may fill most of a short run.
  const importedAt = importSeconds(tree);
  const after = tree.filter(({ atSeconds }) => atSeconds >= importedAt);
  return growthOf(after, (point) => point.anonymousBytes ?? point.memoryBytes);
}
