import { median } from "simple-statistics";
import { KIB } from "../../core/units.ts";

/** Pools, caches and compiled code fill in the first epochs. */
const WARMUP_SHARE = 0.2;
/** Scalene's threshold: growth counts from 1% of what is allocated. */
const LEAST_SHARE = 0.01;
/** Without any leak, Node and ONNX Runtime were seen to drift by half of this over a short run. */
const LEAST_BYTES = 640 * KIB;
/** Fewer leave too few in each half to tell a trend from a step. */
export const MIN_EPOCHS = 10;
const MAX_POINTS = 200;

/** The median slope over all pairs of points (Theil and Sen), which a few odd readings do not move. */
function slope(values: readonly number[]): number {
  const stride = Math.ceil(values.length / MAX_POINTS);
  const kept = values.filter((_, at) => at % stride === 0);
  const slopes = kept.flatMap((early, at) => kept.slice(at + 1).map((late, gap) => (late - early) / (gap + 1)));
  return median(slopes) / stride;
}

/** The slowest growth that counts as a leak. */
export const leastLeak = (epochBytes: number): number => Math.max(LEAST_BYTES, epochBytes * LEAST_SHARE);

/** Memory leaks if, after warm-up, it grows in both halves of the run: a pool that grows once shows in only one. */
export function judgeGrowth(bytes: readonly number[], epochBytes: number): { leaking: boolean; bytesPerEpoch: number } {
  const settled = bytes.slice(Math.ceil(bytes.length * WARMUP_SHARE));
  const middle = Math.floor(settled.length / 2);
  const least = leastLeak(epochBytes);
  const leaking = [settled, settled.slice(0, middle), settled.slice(middle)].every((part) => slope(part) >= least);
  return { leaking, bytesPerEpoch: Math.round(slope(settled)) };
}
