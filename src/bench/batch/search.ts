// `batch=auto`: doubles the batch until that gains nothing or does not fit.
import type { Job } from "../../core/job.ts";
import { AUTO, isBatch, type Param } from "../../core/params.ts";
import type { Status } from "../../core/result.ts";
import { formatBytes, formatSeconds } from "../../core/units.ts";
import type { BatchSearch } from "../../core/workload-figures.ts";
import { workloadOf } from "../../workloads/targets.ts";

/** Less than this is within the noise of a short trial. */
const GAIN = 1.03;
/** A launch-bound GPU can be level for one doubling and then gain again. */
const LEVEL_SIZES = 2;
const QUICK_SIZES = 3;
const SLOW_STEP_SECONDS = 5;
const SEARCH_SECONDS = 300;

export type Trial =
  | { status: "ok"; itemsPerSecond: number; stepSeconds: number; peakBytes: number | null }
  | { status: Exclude<Status, "ok">; reason: string; outOfMemory: boolean };

export interface Trials {
  /** The most of the host's memory that one may take. */
  budgetBytes: number;
  /** Why the workload's own estimate rules a size out, or null. */
  refusal(batch: number): string | null;
  run(batch: number): Promise<Trial>;
}

export interface Searched {
  search: BatchSearch;
  outcome: { batch: number } | { status: Status; reason: string };
}

type Passed = Extract<Trial, { status: "ok" }> & { batch: number };
type Ending = Omit<BatchSearch, "tried">;

/** The job's batch, if it is still to be found. */
export function searchedBatch(job: Job): (Param & { type: "integer" }) | undefined {
  return workloadOf(job)
    .params.filter(isBatch)
    .find(({ name }) => job.params[name] === AUTO);
}

/** A straight line through the last two peaks. */
function expectedBytes(passed: readonly Passed[], batch: number): number {
  const [before, last] = [passed.at(-2), passed.at(-1)];
  if (!before?.peakBytes || !last?.peakBytes) return 0;
  const perItem = Math.max(0, last.peakBytes - before.peakBytes) / (last.batch - before.batch);
  return last.peakBytes + perItem * (batch - last.batch);
}

export async function searchBatch(
  range: { min: number; max: number },
  quick: boolean,
  trials: Trials,
): Promise<Searched> {
  const startMs = performance.now();
  const tried: BatchSearch["tried"] = [];
  const passed: Passed[] = [];
  let level = 0;
  let fatal: { status: Status; reason: string } | undefined;

  /** Says why no larger size should follow, or gives null. */
  async function attempt(batch: number): Promise<Ending | null> {
    const expected = expectedBytes(passed, batch);
    const refusal =
      expected > trials.budgetBytes
        ? `A batch of ${batch} would need about ${formatBytes(expected)}, and ${formatBytes(trials.budgetBytes)} can be spared.`
        : trials.refusal(batch);
    if (refusal) {
      if (passed.length === 0) fatal = { status: "skipped", reason: refusal };
      return { endedBy: "memory", reason: refusal };
    }
    const trial = await trials.run(batch);
    if (trial.status !== "ok") {
      const { status } = trial;
      tried.push({ batch, itemsPerSecond: null, peakProcessBytes: null, problem: trial.reason });
      const reason = `At a batch of ${batch}: ${trial.reason}`;
      // A wrong answer at any size is a finding, which a right one at another size must not hide.
      if (passed.length === 0 || status === "stopped" || status === "wrong") fatal = { status, reason };
      return { endedBy: status === "stopped" ? status : trial.outOfMemory ? "memory" : "failure", reason };
    }
    const { itemsPerSecond, peakBytes, stepSeconds } = trial;
    tried.push({ batch, itemsPerSecond, peakProcessBytes: peakBytes, problem: null });
    level = passed.some((other) => itemsPerSecond < other.itemsPerSecond * GAIN) ? level + 1 : 0;
    passed.push({ ...trial, batch });
    if (level >= LEVEL_SIZES) return { endedBy: "no-gain", reason: "Larger batches had stopped gaining." };
    if (batch >= range.max) return { endedBy: "limit", reason: `${batch} is the largest batch that it takes.` };
    if (quick && passed.length >= QUICK_SIZES)
      return { endedBy: "quick", reason: `--quick tries only ${QUICK_SIZES} sizes, so a larger one may be faster.` };
    if (stepSeconds > SLOW_STEP_SECONDS)
      return { endedBy: "time", reason: `A step took ${formatSeconds(stepSeconds)}.` };
    if (performance.now() - startMs < SEARCH_SECONDS * 1000) return null;
    return { endedBy: "time", reason: `The search had used its ${SEARCH_SECONDS} s, so a larger batch may be faster.` };
  }

  let batch = range.min;
  let ending = await attempt(batch);
  while (!ending) {
    batch = Math.min(range.max, batch * 2);
    ending = await attempt(batch);
  }
  // Still gaining when memory ran out: half way there may fit.
  const between = Math.floor(((passed.at(-1)?.batch ?? batch) + batch) / 2);
  if (ending.endedBy === "memory" && !fatal && !quick && level === 0 && between > (passed.at(-1)?.batch ?? batch)) {
    const last = await attempt(between);
    if (fatal && last) ending = last;
  }
  const [best] = passed.toSorted((a, b) => b.itemsPerSecond - a.itemsPerSecond);
  return { search: { tried, ...ending }, outcome: fatal ?? { batch: (best as Passed).batch } };
}
