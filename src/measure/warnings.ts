import { median, medianAbsoluteDeviation } from "simple-statistics";
import type { Seconds } from "../core/result.ts";
import { plural } from "../core/strings.ts";
import { formatNumber } from "../core/units.ts";
import { MIN_SAMPLES } from "./stopping.ts";

/** hyperfine's threshold: ten standard deviations, were the samples normal. */
const OUTLIER_MADS = 14.826;
/** On a very steady device that can be a fraction of a percent, which is no outlier to a person. */
const OUTLIER_RATIO = 1.1;
const NOISY_PERCENT = 10;

/** Reasons in the samples themselves to doubt the figure. No sample is ever dropped. */
export function sampleWarnings(samples: readonly number[], seconds: Seconds): string[] {
  if (samples.length < MIN_SAMPLES) {
    return [`Only ${plural(samples.length, "sample")}: the figure is rough. For more, use --samples or --duration.`];
  }
  const warnings: string[] = [];
  const limit = Math.max(
    seconds.median * OUTLIER_RATIO,
    seconds.median + OUTLIER_MADS * medianAbsoluteDeviation([...samples]),
  );
  const outliers = samples.filter((sample) => sample > limit).length;
  if ((samples[0] ?? 0) > limit && outliers === 1) {
    warnings.push("The first sample was much slower than the rest. Try a longer --warmup.");
  } else if ((seconds.spreadPercent ?? 0) > NOISY_PERCENT) {
    const spread = formatNumber(seconds.spreadPercent ?? 0);
    warnings.push(`Samples vary by ${spread}%. Is something else running? Try a longer --duration.`);
  } else if (outliers > samples.length / 100) {
    warnings.push(`${outliers} of ${samples.length} samples were outliers, and were kept. Is something else running?`);
  }
  const third = Math.floor(samples.length / 3);
  const drift = median(samples.slice(-third)) / median(samples.slice(0, third));
  if (drift > OUTLIER_RATIO && third >= MIN_SAMPLES) {
    warnings.push(
      `It slowed as it ran: the last third's steps took ${Math.round(100 * (drift - 1))}% longer than the first's.`,
    );
  }
  return warnings;
}
