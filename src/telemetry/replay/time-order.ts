// Logs get sorted by other columns, reversed, and joined in any order. A replay is in order of time.
import { HOUR_MS } from "../../core/units.ts";
import type { Log } from "./log.ts";

/** The longest time between readings at which the end of summer time is still recognised. */
const MOST_INTERVAL_MS = 600_000;
const PROBES = 100;

/** nvidia-smi writes local time, which repeats an hour of the night when summer time ends. The file's order is right then. */
export function goesBack(beforeMs: number, nowMs: number): boolean {
  const backMs = beforeMs - nowMs;
  const summerTimeEnds = backMs <= HOUR_MS && backMs >= HOUR_MS - MOST_INTERVAL_MS && new Date(beforeMs).getHours() < 4;
  return backMs > 0 && !summerTimeEnds;
}

/** All positions of a short log, and pairs of neighbours throughout a long one. */
export function probesOf({ length }: Log): number[] {
  const spread = Array.from({ length: PROBES + 1 }, (_, at) => Math.floor((at * (length - 1)) / PROBES));
  return [...new Set(spread.flatMap((at) => [at, Math.min(at + 1, length - 1)]))].sort((a, b) => a - b);
}

/** For logs of whole readings. One with no time stays behind the one before it. */
export function inTimeOrder(log: Log): Log {
  const probed = probesOf(log).flatMap((position) => log.timeAt(position) ?? []);
  if (probed.every((ms, at) => ms >= (probed[at - 1] ?? ms))) return log;
  const times = new Float64Array(log.length);
  for (const at of times.keys()) times[at] = log.timeAt(at) ?? times[at - 1] ?? 0;
  if (!times.some((ms, at) => goesBack(times[at - 1] ?? ms, ms))) return log;
  const order = Uint32Array.from(times.keys()).sort((a, b) => (times[a] ?? 0) - (times[b] ?? 0) || a - b);
  return {
    ...log,
    at: (position) => log.at(order[position] ?? 0),
    timeAt: (position) => log.timeAt(order[position] ?? 0),
  };
}
