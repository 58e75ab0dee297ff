// Whether one set of runs is faster than another. Samples within a run share that run's luck (where its memory lies,
// what else was running, how warm the card was), so the unit of evidence is the run, and nothing finer.
import { mean, median, min, sampleCovariance, sampleVariance, variance } from "simple-statistics";
import type { Result } from "./result.ts";

export type Verdict = "faster" | "slower" | "same" | "unclear";

export interface Estimate {
  /** B's time over A's. */
  ratio: number;
  interval: { low: number; high: number; confidence: number };
}

/** Its own ratio and interval are of the runs' medians, with the two sides taken apart. */
export interface Judgement extends Estimate {
  verdict: Verdict;
  /** Of the medians, round by round, which cancels what both sides of a round share. Null unless they took turns. */
  rounds: Estimate | null;
  /** Of each run's fastest sample, in the runs that were least disturbed. Its interval may have no upper end. */
  fastest: Estimate | null;
  decidedBy: "medians" | "rounds" | "fastest";
}

export type Run = Pick<Result, "measuredSeconds"> & {
  finishedAt?: string;
  seconds: { median: number; min?: number | null; spreadPercent: number | null };
};

/** A suite makes many comparisons at once, and at 95% one in twenty of those would be a false alarm. */
const CONFIDENCE = 0.99;
/** Student's t for that confidence, by degrees of freedom from 4 up; the last is the normal distribution's. */
const T_BY_FREEDOM: [number, number][] = [
  [4, 4.604],
  [5, 4.032],
  [6, 3.707],
  [7, 3.499],
  [8, 3.355],
  [10, 3.169],
  [15, 2.947],
  [30, 2.75],
  [120, 2.617],
];
const Z = 2.576;
const LEAST_FREEDOM = 4;
/** With too few runs to measure the noise between them, this much is assumed, and twice as much for a run under a second. */
const ASSUMED_NOISE = 0.1;
/** Runs that agree more closely than this did so by chance. */
const LEAST_NOISE = 0.003;
/** A change must be shown to be larger than this to be called one, and smaller than `SAME` to be called none. */
const NEGLIGIBLE = 1.01;
const SAME = 1.05;

/**
 * A neighbour only ever adds time. In a mean of times to the power of minus this, a run that is a third slower than the
 * best counts for a tenth of it. Simulated with disturbed runs, lower powers found less, and with undisturbed ones this lost little.
 */
const QUIET_POWER = 8;
/** The longer a run, the lower its fastest sample, so those of unlike lengths are not compared. */
const MOST_LENGTH_RATIO = 2;

/** The table's t, on a straight line between its rows. */
function studentT(freedom: number): number {
  const above = T_BY_FREEDOM.findIndex(([at]) => at >= freedom);
  const [high, low] = [T_BY_FREEDOM[above], T_BY_FREEDOM[above - 1]];
  if (!high) return T_BY_FREEDOM.at(-1)?.[1] ?? Z;
  return low ? low[1] + ((high[1] - low[1]) * (freedom - low[0])) / (high[0] - low[0]) : high[1];
}

function side(runs: readonly Run[]): { count: number; mean: number; squares: number } {
  const logs = runs.map(({ seconds }) => Math.log(seconds.median));
  return { count: logs.length, mean: mean(logs), squares: variance(logs) * logs.length };
}

function halfWidth(runsA: readonly Run[], runsB: readonly Run[]): number {
  const [a, b] = [side(runsA), side(runsB)];
  const freedom = a.count + b.count - 2;
  const scale = Math.sqrt(1 / a.count + 1 / b.count);
  const pooled = freedom === 0 ? 0 : Math.sqrt((a.squares + b.squares) / freedom);
  const fewest = Math.min(a.count, b.count);
  if (freedom < LEAST_FREEDOM || fewest < 2) {
    const assumed = [...runsA, ...runsB].map(({ measuredSeconds, seconds }) =>
      Math.max(
        ASSUMED_NOISE * ((measuredSeconds ?? 1) < 1 ? 2 : 1),
        Math.min(0.25, (seconds.spreadPercent ?? 0) / 100),
      ),
    );
    return scale * Math.max(Z * Math.max(...assumed), studentT(freedom) * pooled);
  }
  // Welch's interval, since two devices seldom have the same noise.
  const [x, y] = [a, b].map(({ squares, count }) => Math.max(LEAST_NOISE ** 2, squares / (count - 1)) / count) as [
    number,
    number,
  ];
  return studentT((x + y) ** 2 / (x ** 2 / (a.count - 1) + y ** 2 / (b.count - 1))) * Math.sqrt(x + y);
}

const estimate = (ratio: number, low: number, high: number): Estimate => ({
  ratio,
  interval: { low, high, confidence: CONFIDENCE },
});
const around = (log: number, half: number): Estimate =>
  estimate(Math.exp(log), Math.exp(log - half), Math.exp(log + half));

type Sides = [a: readonly Run[], b: readonly Run[]];

/** Both sides in order of time, if each round of the two ended before the next did. A last half round is left out. */
function inRounds(sides: Sides): Sides | null {
  const timeOf = (run: Run | undefined): number => Date.parse(run?.finishedAt ?? "");
  const [a = [], b = []] = sides.map((runs) => runs.toSorted((x, y) => timeOf(x) - timeOf(y)));
  const count = Math.min(a.length, b.length);
  if (count <= LEAST_FREEDOM || Math.max(a.length, b.length) > count + 1) return null;
  for (let at = 1; at < count; at++)
    if (!(Math.max(timeOf(a[at - 1]), timeOf(b[at - 1])) < Math.min(timeOf(a[at]), timeOf(b[at])))) return null;
  return [a.slice(0, count), b.slice(0, count)];
}

function byRounds([a, b]: Sides, caution: number): Estimate {
  const logs = a.map(({ seconds }, at) => Math.log((b[at] as Run).seconds.median / seconds.median));
  const spread = Math.max(2 * LEAST_NOISE ** 2, sampleVariance(logs));
  return around(mean(logs), caution * studentT(logs.length - 1) * Math.sqrt(spread / logs.length));
}

/** The ratio of two power means, with Fieller's interval. */
function byFastest(sides: Sides, paired: boolean, caution: number): Estimate | null {
  const [a = [], b = []] = sides.map((runs) => runs.map(({ seconds }) => seconds.min ?? 0));
  const fewest = Math.min(a.length, b.length);
  const [lengthA = 1, lengthB = 1] = sides.map((runs) =>
    median(runs.map(({ measuredSeconds }) => measuredSeconds ?? 1)),
  );
  const best = min([...a, ...b]);
  if (fewest <= LEAST_FREEDOM || !(best > 0) || Math.max(lengthA / lengthB, lengthB / lengthA) > MOST_LENGTH_RATIO)
    return null;
  const [u = [], v = []] = [a, b].map((times) => times.map((time) => (best / time) ** QUIET_POWER));
  const t2 = (caution * studentT(fewest - 1)) ** 2;
  const firmness = (weights: number[]): number =>
    mean(weights) ** 2 -
    (t2 * (sampleVariance(weights) + (QUIET_POWER * LEAST_NOISE * mean(weights)) ** 2)) / weights.length;
  const [firmA, firmB] = [firmness(u), firmness(v)];
  const cross = mean(u) * mean(v) - (paired ? (t2 * sampleCovariance(u, v)) / fewest : 0);
  const root = cross + Math.sqrt(Math.max(0, cross ** 2 - firmA * firmB));
  // A side with too few undisturbed runs could be any amount faster than it seemed.
  const [ratio = 1, low = 0, high = 0] = [
    mean(u) / mean(v),
    firmA > 0 ? firmA / root : 0,
    firmB > 0 ? root / firmB : Number.POSITIVE_INFINITY,
  ].map((power) => power ** (1 / QUIET_POWER));
  return estimate(ratio, low, high);
}

function verdictOf({ interval: { low, high } }: Estimate): Verdict {
  if (low > NEGLIGIBLE) return "slower";
  if (high < 1 / NEGLIGIBLE) return "faster";
  return low > 1 / SAME && high < SAME ? "same" : "unclear";
}

/** Each side has at least one run. `caution` widens every interval, for whoever looks again and again. */
export function judge(a: readonly Run[], b: readonly Run[], caution = 1): Judgement {
  const medians = around(side(b).mean - side(a).mean, caution * halfWidth(a, b));
  const turns = inRounds([a, b]);
  const others = {
    rounds: turns && byRounds(turns, caution),
    fastest: byFastest(turns ?? [a, b], turns !== null, caution),
  };
  // The others only settle what the medians leave unclear, and never against the way that those point.
  const { ratio } = medians;
  const fits = { slower: ratio > 1, faster: ratio < 1, same: ratio > 1 / SAME && ratio < SAME, unclear: false };
  for (const decidedBy of ["medians", "rounds", "fastest"] as const) {
    const deciding = decidedBy === "medians" ? medians : others[decidedBy];
    if (deciding && fits[verdictOf(deciding)])
      return { ...medians, verdict: verdictOf(deciding), ...others, decidedBy };
  }
  return { ...medians, verdict: "unclear", ...others, decidedBy: "medians" };
}

/** The estimate that the verdict rests on. */
export function decidingOf(judged: Judgement & { steps?: Judgement | null }): Estimate {
  const own = judged.steps ?? judged;
  return (own.decidedBy !== "medians" && own[own.decidedBy]) || own;
}
