// Repeats are whole rounds, so that a machine that warms up or gets busy affects every side of a comparison alike.

import { newId } from "../../core/ids.ts";
import type { Job } from "../../core/job.ts";
import { MAX_JOBS, tooMany } from "./sweep.ts";

export interface RepeatedJobs {
  jobs: readonly Job[];
  /** It takes part in this many rounds. */
  repeat: number;
}

export function requireFewJobs(batches: readonly { jobs: readonly unknown[]; repeat: number }[]): void {
  const count = batches.reduce((sum, { jobs, repeat }) => sum + jobs.length * repeat, 0);
  if (count > MAX_JOBS) throw tooMany(count);
}

/** Every second round runs backwards: A B, B A, A B. In a fixed order, a steady drift would always favour A. */
export function inRounds(batches: readonly RepeatedJobs[]): Job[] {
  requireFewJobs(batches);
  const rounds = Math.max(0, ...batches.map(({ repeat }) => repeat));
  return Array.from({ length: rounds }, (_, round) => {
    const jobs = batches.flatMap((batch) => (round < batch.repeat ? batch.jobs : []));
    if (round === 0) return jobs;
    const groups = new Map([...new Set(jobs.map(({ group }) => group))].map((group) => [group, group && newId()]));
    const ordered = round % 2 === 1 ? jobs.toReversed() : jobs;
    return ordered.map((job) => ({ ...job, id: newId(), group: groups.get(job.group) ?? null }));
  }).flat();
}
