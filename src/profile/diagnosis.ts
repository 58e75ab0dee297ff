export type { Diagnosis } from "../core/diagnosis.ts";

/** Above this, even a perfect input pipeline would save less than a fifth of the time. */
export const GPU_BOUND_SHARE = 0.8;

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export const gainOf = (share: number): { mostGainPercent: number } => ({
  mostGainPercent: Math.round(Math.min(1, share) * 1000) / 10,
});

/** A mean in which each value has a weight. Null when nothing has any. */
export function weightedMean(pairs: readonly (readonly [value: number, weight: number])[]): number | null {
  const weights = pairs.reduce((sum, [, weight]) => sum + weight, 0);
  return weights > 0 ? pairs.reduce((sum, [value, weight]) => sum + value * weight, 0) / weights : null;
}

/** A cause is named from this share of a step. Less is within what the profiler itself adds. */
export const NOTABLE_SHARE = 0.1;
