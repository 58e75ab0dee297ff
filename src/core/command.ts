// The user's own command, as a job of the queue.
import * as z from "zod";
import { maybeNumber, maybeText } from "./fields.ts";
import { causeSchema } from "./why.ts";

/** As Slurm and Kubernetes give a job between SIGTERM and SIGKILL. */
export const GRACE_SECONDS = 30;

/** A run that failed and was tried again. */
export const attemptSchema = z.object({
  startedAt: z.string(),
  finishedAt: z.string(),
  cause: causeSchema,
  reason: maybeText,
  exitCode: maybeNumber,
  /** The GPUs that were at fault, which later attempts avoid. */
  faultyGpus: z.array(z.string()),
  /** Where its output ends in the log, and the next attempt's starts. */
  logEndOffset: z.number(),
});

/** Its environment may hold secrets, and is never here. A profile has only `argv` and how it ended. */
export const commandSchema = z.object({
  argv: z.array(z.string()),
  cwd: maybeText,
  /** How many GPUs it asked for, and whether it named them. */
  gpus: z.number().default(0),
  named: z.boolean().default(false),
  /** The jobs whose success it waits for, and the first of them. */
  dependencies: z.array(z.string()).default([]),
  after: maybeText,
  /** From --name or its sweep. Without one, its name follows from how it differs from its like. */
  fixedName: maybeText,
  /** The ids of the GPUs that it was given, where it used others. */
  givenGpus: z.array(z.string()).optional(),
  /** What it needs of each GPU, which it then shares. */
  gpuMemoryBytes: maybeNumber,
  retries: z.number().default(0),
  /** The earlier ones. */
  attempts: z.array(attemptSchema).default([]),
  stopIfStuckSeconds: maybeNumber,
  graceSeconds: z.number().default(GRACE_SECONDS),
  /** As a shell gives it: 128 + n after signal n. Null until it has ended, or when nothing saw it end. */
  exitCode: maybeNumber,
  signal: maybeText,
  cpuSeconds: maybeNumber,
});

export type Command = z.infer<typeof commandSchema>;

export type Attempt = z.infer<typeof attemptSchema>;

/** A command from before it could have several has only `after`. */
export const dependenciesOf = ({ dependencies, after }: Command): string[] =>
  dependencies.length > 0 || after === null ? dependencies : [after];

export interface CommandRequest {
  argv: string[];
  /** The same with one byte to a character, where they came from the system. */
  argvBytes?: string[];
  name?: string;
  /** Each variable's values. */
  sweep?: [name: string, values: string[]][];
  repeat?: number;
  retries?: number;
  gpuMemoryBytes?: number;
  stopIfStuckSeconds?: number;
  /** The result whose variables it takes, in place of the caller's. */
  rerunOf?: string;
  /** By default, the caller's. */
  cwd?: string;
  gpus?: number;
  /** As `run --device` takes them, in place of `gpus`. */
  devices?: string[];
  after?: string[];
  tag?: string;
  timeoutSeconds?: number;
  graceSeconds?: number;
  /** It takes a login shell's environment and home folder, in place of the caller's. */
  login?: boolean;
}

/** A part of what a command printed. */
export const logPartSchema = z.object({
  /** Bytes between the offset that was asked for and this part, which are not kept. */
  omittedBytes: z.number(),
  text: z.string(),
  /** Where the next part starts. */
  nextOffset: z.number(),
  /** The job has ended, and this is the last of its output. */
  ended: z.boolean(),
  /** In words, what a job that has not started waits for. */
  waiting: z.string().optional(),
});

export type LogPart = z.infer<typeof logPartSchema>;
