import type { Result } from "../core/result.ts";
import { MIN_SECONDS } from "./stopping.ts";

export interface PowerReading {
  atSeconds: number;
  powerWatts: number | null;
  energyJoules: number | null;
}

/** The mean of a reading, weighted by the time between its neighbours. Null when none is known. */
export function timeMean<T extends { atSeconds: number }>(
  points: readonly T[],
  read: (point: T) => number | null,
): number | null {
  const known = points.flatMap((point) => {
    const value = read(point);
    return value === null ? [] : [{ at: point.atSeconds, value }];
  });
  const [first, last] = [known[0], known.at(-1)];
  if (!first || !last) return null;
  if (last.at <= first.at) return first.value;
  // Measured from the lowest value, so that a steady reading gets no rounding error.
  const lowest = known.reduce((least, { value }) => Math.min(least, value), first.value);
  let area = 0;
  let before = first;
  for (const point of known) {
    area += ((point.value + before.value) / 2 - lowest) * (point.at - before.at);
    before = point;
  }
  return lowest + area / (last.at - first.at);
}

function counterWatts(readings: readonly PowerReading[]): number | null {
  const counted = readings.flatMap(({ atSeconds, energyJoules }) =>
    energyJoules === null ? [] : [{ atSeconds, energyJoules }],
  );
  const [first, last] = [counted[0], counted.at(-1)];
  if (!first || !last) return null;
  // The counter moves about ten times a second, and starts again when the driver is reloaded.
  const reset = counted.some((point, index) => point.energyJoules < (counted[index - 1]?.energyJoules ?? 0));
  const seconds = last.atSeconds - first.atSeconds;
  const joules = last.energyJoules - first.energyJoules;
  return reset || seconds < 2 || joules <= 0 ? null : joules / seconds;
}

/** From the readings taken within a window of `seconds`. Joules need a long window that the readings mostly cover. */
export function energyOver(readings: readonly PowerReading[], seconds: number): Result["energy"] {
  const fromCounter = counterWatts(readings);
  const meanWatts = fromCounter ?? timeMean(readings, (reading) => reading.powerWatts);
  if (meanWatts === null) return null;
  const used = readings.filter(
    (reading) => (fromCounter === null ? reading.powerWatts : reading.energyJoules) !== null,
  );
  const covered = (used.at(-1)?.atSeconds ?? 0) - (used[0]?.atSeconds ?? 0);
  return {
    meanWatts,
    joules: seconds >= MIN_SECONDS && covered >= seconds * 0.6 ? meanWatts * seconds : null,
    method: fromCounter === null ? "integrated" : "counter",
  };
}
