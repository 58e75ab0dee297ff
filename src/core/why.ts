// Why a job died or gets nowhere, and what its output says of its progress.
import * as z from "zod";
import { maybe, maybeNumber, maybeText } from "./fields.ts";

export const CAUSES = [
  "gpu-out-of-memory",
  "host-out-of-memory",
  "shared-memory",
  "disk-full",
  "software-mismatch",
  "kernel-fault",
  "hardware",
  "collective-timeout",
  "network",
  "time-limit",
  "interrupted",
  "killed",
  "crashed",
  "exception",
  "stuck",
  "nan-loss",
  "none",
  "unknown",
] as const;

export type Cause = (typeof CAUSES)[number];

/** A cause that only a later version knows reads as unknown. */
export const causeSchema = z.enum(CAUSES).catch("unknown");

export const outputSchema = z.object({
  /** Without colours and secrets. */
  lastLine: maybeText,
  /** As printed. Where an epoch is shown too, this, `total` and `secondsLeft` are of that epoch. */
  step: maybeNumber,
  total: maybeNumber,
  epoch: maybeNumber,
  /** The latest training loss. Null while it is nan. */
  loss: maybeNumber,
  /** The loss became nan or infinite, and has stayed so. */
  lossIsNan: z.boolean().default(false),
  nanSinceStep: maybeNumber,
  stepSeconds: maybeNumber,
  secondsLeft: maybeNumber,
  /** Since it last printed anything. Only while it runs. */
  silentSeconds: maybeNumber,
});

/** A run's progress over time, thinned evenly to a bounded length. */
export const curveSchema = z.object({
  points: z.array(z.object({ atSeconds: z.number(), step: maybeNumber, loss: maybeNumber })),
  /** Times of a step, each a mean between two looks at the output. */
  stepSeconds: z.array(z.number()),
});

/** Processes whose main threads are at the same place. */
const stackGroupSchema = z.object({
  pids: z.array(z.number()),
  ranks: z.array(z.number()),
  /** Innermost first, as in `evaluate (train.py:88)`. */
  frames: z.array(z.string()),
});

export const answerSchema = z.object({
  cause: causeSchema,
  /** Which kind of its cause, such as `fragmented` for `gpu-out-of-memory`, or `idle` for `none`. */
  kind: maybeText,
  /** One line. */
  message: z.string(),
  /** The log's own lines come first. */
  evidence: z.array(z.string()).default([]),
  advice: maybeText,
  rank: maybeNumber,
  /** The number of the log's line that shows it. */
  line: maybeNumber,
  /** The innermost frame of the user's own code, as in `forward (model.py:31)`. */
  frame: maybeText,
  /** When a stuck job last got anywhere. */
  stuckSince: maybeText,
  output: maybe(outputSchema),
  /** The smallest group first. */
  stacks: z.array(stackGroupSchema).default([]),
});

export type JobOutput = z.infer<typeof outputSchema>;
export type Curve = z.infer<typeof curveSchema>;
export type StackGroup = z.infer<typeof stackGroupSchema>;
export type Answer = z.infer<typeof answerSchema>;

/** What a running command's progress says of its output, with the silence counted up to now. */
export function outputNow(progress: { output?: JobOutput; printedAt?: string } | null): JobOutput | null {
  if (!progress?.output) return null;
  const silentMs = Date.now() - Date.parse(progress.printedAt ?? "");
  return {
    ...progress.output,
    silentSeconds: Number.isNaN(silentMs) ? null : Math.max(0, Math.round(silentMs / 1000)),
  };
}

export const answerOf = (known: Pick<Answer, "cause" | "message"> & Partial<Answer>): Answer =>
  answerSchema.parse(known);
