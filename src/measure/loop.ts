import type { Schedule, Step } from "../core/step.ts";
import type { Tally } from "./correctness.ts";
import { type Ending, StoppingRule } from "./stopping.ts";

/** Steps shorter than this are timed in batches, so that the clock and the launch are not what is measured. */
const SAMPLE_SECONDS = 0.005;
const MAX_BATCH = 10_000;
/** Long enough for caches to fill and a GPU to leave its idle clocks. */
const WARMUP_SECONDS = 0.5;

const now = (): number => performance.now() / 1000;

export interface Warmed {
  seconds: number;
  stepsPerSample: number;
}

export interface Sampled {
  /** Seconds for one step. */
  samples: number[];
  seconds: number;
  /** Null when a wrong value ended it. */
  endedBy: Ending | null;
}

async function timed(step: Step, repeats: number, tally: Tally): Promise<number> {
  const { seconds, comparisons } = await step(repeats);
  if (!(seconds > 0 && Number.isFinite(seconds))) throw new Error(`The engine timed a step at ${seconds} s`);
  if (comparisons) tally.add(comparisons);
  return seconds / repeats;
}

/** Runs untimed steps, and learns from them how many make a sample. */
export async function warmUp(step: Step, schedule: Schedule, tally: Tally): Promise<Warmed> {
  const start = now();
  let fastest = Number.POSITIVE_INFINITY;
  const enough = (steps: number): boolean =>
    schedule.warmup === undefined ? steps > 0 && now() - start >= WARMUP_SECONDS : steps >= schedule.warmup;
  for (let steps = 0; !enough(steps) && !tally.wrong; steps++) fastest = Math.min(fastest, await timed(step, 1, tally));
  const batch = schedule.unbatched ? 1 : Math.ceil((schedule.sampleSeconds ?? SAMPLE_SECONDS) / fastest);
  return { seconds: now() - start, stepsPerSample: Math.min(MAX_BATCH, Math.max(1, batch)) };
}

export async function sample(
  step: Step,
  schedule: Schedule,
  { stepsPerSample }: Warmed,
  tally: Tally,
  onSample: (samples: readonly number[], fraction: number) => void,
): Promise<Sampled> {
  const rule = new StoppingRule(schedule);
  const samples: number[] = [];
  const start = now();
  let endedBy: Ending | null = null;
  let elapsed = 0;
  while (endedBy === null && !tally.wrong) {
    const seconds = await timed(step, stepsPerSample, tally);
    samples.push(seconds);
    elapsed = schedule.inStep ? elapsed + seconds * stepsPerSample : now() - start;
    endedBy = rule.add(seconds, elapsed);
    onSample(samples, rule.fraction(elapsed));
  }
  return { samples, seconds: now() - start, endedBy };
}
