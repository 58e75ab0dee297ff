// What the program on another machine can be asked, and the shape that each answer must have.

import * as z from "zod";
import { checkReportSchema } from "../../core/check.ts";
import { logPartSchema } from "../../core/command.ts";
import { maybeNumber, maybeText } from "../../core/fields.ts";
import { jobSchema, progressSchema } from "../../core/job.ts";
import { resultSchema } from "../../core/result.ts";

export const HEARTBEAT_MS = 5000;

const queuedSchema = z.discriminatedUnion("status", [
  z.object({ status: z.literal("waiting"), job: jobSchema, paused: z.boolean(), heldBy: z.string().optional() }),
  z.object({ status: z.literal("running"), job: jobSchema, progress: progressSchema.nullable() }),
]);
const queueSchema = z.object({ jobs: z.array(queuedSchema), pauseReason: maybeText });

const checkSchema = z
  .discriminatedUnion("status", [
    z.object({ status: z.literal("finished"), id: z.string(), report: checkReportSchema }),
    z.object({
      status: z.literal("running"),
      id: z.string(),
      startedAt: z.string(),
      quick: z.boolean(),
      jobIds: z.array(z.string()),
      activity: z.string(),
      fraction: z.number(),
    }),
  ])
  .nullable();

const results = z.array(resultSchema);
const done = z.null();

export const ANSWERS = {
  /** One of its commands, run to its end. */
  command: z.object({ status: z.number().int().min(0).max(255), stdout: z.string(), stderr: z.string() }),
  /** From then on it sends `reading`s. */
  watchReadings: done,
  /** From then on it sends `work` and `results` when they change. */
  watchWork: done,
  watchResults: done,
  /** Which of some jobs are unfinished, and what the first of them is doing. */
  progress: z.object({
    left: z.array(z.string()),
    doing: z.object({ key: z.string(), text: z.string() }).nullable(),
    crash: maybeText,
  }),
  /** Whether a job or a result has an id that starts or ends so. */
  knowsId: z.boolean(),
  result: resultSchema.nullable(),
  /** What the state directory says of each card, and its readings do not. */
  cardTroubles: z.array(
    z.object({
      id: z.string(),
      stuckMs: maybeNumber,
      failedCheck: z.object({ id: z.string(), finishedAt: z.string(), rules: z.array(z.string()) }).nullable(),
    }),
  ),
  changes: z.object({ memoryChangeBytes: maybeNumber, diskChangeBytes: maybeNumber }),
  startCheck: z.string(),
  checkPassively: checkReportSchema,
  readCheck: checkSchema,
  siblingLimits: z.object({ siblingWarnPercent: z.number(), siblingFailPercent: z.number() }),
  find: z.object({ results, older: z.number() }),
  plan: z.array(jobSchema),
  fullReport: z.union([
    z.object({
      lines: z.array(z.object({ depth: z.number().int().min(0).max(32), label: z.string(), value: maybeText })),
    }),
    z.object({ problem: z.string() }),
  ]),
  addCommand: z.object({ id: z.string(), warning: maybeText }),
  commandId: z.string(),
  readLog: logPartSchema,
  submit: done,
  stop: done,
  move: done,
  delete: done,
  pause: done,
  resume: done,
};

export const queueAndCheckSchema = z.object({ queue: queueSchema, check: checkSchema });
export const resultsSchema = z.object({ results, problems: z.array(z.string()) });
export const replySchema = z.object({
  id: z.number(),
  value: z.unknown(),
  error: z.object({ message: z.string(), status: z.number().int().min(1).max(255) }).optional(),
});

export type Call = keyof typeof ANSWERS;
export type Answer<Name extends Call> = z.infer<(typeof ANSWERS)[Name]>;
export type QueueAndCheck = z.infer<typeof queueAndCheckSchema>;
export type LatestResults = z.infer<typeof resultsSchema>;
