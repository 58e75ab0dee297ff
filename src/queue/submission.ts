// The file of one submission. A runner takes its jobs only if it understands every part of them.
import * as z from "zod";
import { candidateSchema, type Job, jobSchema } from "../core/job.ts";
import { parseJson } from "../system/files.ts";

/** Raised whenever an older runner would run a new job wrongly. */
export const SUBMISSION_FORMAT = 2;

/** The commands of a sweep share one list of candidates. */
const submissionSchema = z.object({
  schema: z.literal([1, SUBMISSION_FORMAT]),
  candidates: z.array(candidateSchema).optional(),
  jobs: z.array(jobSchema),
});

export function formatSubmission(jobs: readonly Job[]): string {
  const candidates = jobs[0]?.candidates;
  const own = jobs.map((job) => (job.candidates === candidates ? { ...job, candidates: undefined } : job));
  return JSON.stringify({ schema: SUBMISSION_FORMAT, candidates, jobs: own });
}

const hasMore = (given: object = {}, understood: object = {}): boolean =>
  Object.keys(given).some((key) => !(key in understood) && key !== "peers");

/** Null when it is damaged, or asks for something that this version does not know. */
export function parseSubmission(text: string): Job[] | null {
  const raw = parseJson(text) as { jobs: Job[] };
  const { data } = submissionSchema.safeParse(raw);
  const isUnderstood = (job: Job, at: number): boolean => {
    const given = raw.jobs[at];
    return !hasMore(given, job) && !hasMore(given?.command, job.command) && !hasMore(given?.options, job.options);
  };
  if (!data?.jobs.every(isUnderstood)) return null;
  return data.jobs.map((job) => (job.command ? { ...job, candidates: job.candidates ?? data.candidates } : job));
}
