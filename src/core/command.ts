// The user's own command, as a job of the queue.
import * as z from "zod";
import { maybeNumber, maybeText } from "./fields.ts";

/** As Slurm and Kubernetes give a job between SIGTERM and SIGKILL. */
export const GRACE_SECONDS = 30;

/** Its environment may hold secrets, and is never here. A profile has only `argv` and how it ended. */
export const commandSchema = z.object({
  argv: z.array(z.string()),
  cwd: maybeText,
  /** How many GPUs it asked for, and whether it named them. */
  gpus: z.number().default(0),
  named: z.boolean().default(false),
  /** The job whose success it waits for. */
  after: maybeText,
  graceSeconds: z.number().default(GRACE_SECONDS),
  /** As a shell gives it: 128 + n after signal n. Null until it has ended, or when nothing saw it end. */
  exitCode: maybeNumber,
  signal: maybeText,
  cpuSeconds: maybeNumber,
});

export type Command = z.infer<typeof commandSchema>;

export interface CommandRequest {
  argv: string[];
  /** By default, the caller's. */
  cwd?: string;
  gpus?: number;
  /** As `run --device` takes them, in place of `gpus`. */
  devices?: string[];
  after?: string;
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
});

export type LogPart = z.infer<typeof logPartSchema>;
