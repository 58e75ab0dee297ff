import * as z from "zod";
import { type Command, commandSchema } from "./command.ts";
import { maybe, maybeNumber, maybeText } from "./fields.ts";
import { PROBLEMS } from "./problem.ts";
import { answerSchema, curveSchema, outputSchema } from "./why.ts";

const deviceSchema = z.object({
  /** `cpu`, `software`, `server` or a GPU's id. */
  id: z.string(),
  name: z.string(),
  kind: z.enum(["cpu", "gpu", "software", "server"]),
  index: maybeNumber,
  /** Of a MIG instance: the card that it is a part of, whose index it has. */
  cardId: z.string().optional(),
  vendor: maybeText,
  pciAddress: maybeText,
  pciId: maybeText,
  computeCapability: maybeText,
  memoryBytes: maybeNumber,
  /** What it holds comes out of the host's memory. */
  memoryShared: z.boolean().default(false),
});

/** Null leaves the choice to the workload and the stopping rule. */
const optionsSchema = z.object({
  quick: z.boolean().default(false),
  samples: maybeNumber,
  durationSeconds: maybeNumber,
  warmup: maybeNumber,
  timeoutSeconds: maybeNumber,
  threads: maybeNumber,
  /** The absolute path of real input, in place of generated data. */
  data: maybeText,
  /** Start only once nobody else is using the GPU. */
  waitUntilFree: z.boolean().optional(),
});

/** A user's model. The size counts its weight files, and a copy of it anywhere has the same fingerprint. */
const fileSchema = z.object({ path: z.string(), bytes: z.number(), fingerprint: z.string() });

/** Each kind has one executor. */
const kindSchema = z.enum(["benchmark", "check", "command"]);

/** What was asked for. A result repeats these fields. */
export const orderSchema = z.object({
  /** Also a file name. */
  id: z.string().regex(/^[a-z0-9]{1,64}$/),
  /** A profile is a result that never was a job. */
  kind: z.enum([...kindSchema.options, "profile"]).default("benchmark"),
  workload: z.string(),
  /** What lists call a command. */
  name: z.string().optional(),
  file: fileSchema.optional(),
  command: commandSchema.optional(),
  params: z.record(z.string(), z.union([z.number(), z.string(), z.boolean()])),
  tag: maybeText,
  /** The first of `devices`, which its result is listed under. With none, it is the CPU. */
  device: deviceSchema,
  /** Every device that it uses. A command has only the GPUs that it has named or been given. */
  devices: z.array(deviceSchema).default([]),
  engine: z.string(),
  options: optionsSchema.prefault({}),
  /** Jobs of one group run at the same time, on different devices. */
  group: maybeText,
  /** Shared by the jobs of one request that sets the CPU against other devices. */
  sweep: z.string().optional(),
  /** The check that it is a part of. */
  checkId: z.string().optional(),
  queuedAt: z.string(),
});

/** `turn` tells a job from the one before it on the same port. */
const rendezvousSchema = z.object({
  host: z.string(),
  port: z.number(),
  node: z.number(),
  nodes: z.number(),
  turn: z.string(),
});

/** A GPU that a command may be given. */
export const candidateSchema = z.object({
  device: deviceSchema,
  /** The ids of the others that it reaches over NVLink. */
  linkedTo: z.array(z.string()),
});

const currentJobSchema = orderSchema.extend({
  candidates: z.array(candidateSchema).optional(),
  kind: kindSchema.default("benchmark"),
  /** Where it meets the other nodes of an all-reduce. */
  rendezvous: rendezvousSchema.optional(),
  /** The device's free memory, which the runner fills in as the job starts. */
  freeBytes: z.number().optional(),
  /** Of a model file, the axes that the user did not set. They may change if the model refuses their sizes. */
  guessed: z.array(z.string()).optional(),
  /** Why it cannot run, when that was plain before it was queued. */
  skipReason: maybeText,
  problem: z.enum(PROBLEMS).optional(),
  warnings: z.array(z.string()).default([]),
  /** The variables that choose devices and libraries, as they were where the job was queued. */
  env: z.record(z.string(), z.string()).default({}),
});

/** A job that was queued before there were kinds has none, and names its other devices in `peers`. */
export const jobSchema = currentJobSchema
  .extend({ peers: z.array(deviceSchema).default([]) })
  .transform(({ peers, ...job }): Job => {
    if (job.devices.length > 0 || job.command) return job;
    return { ...job, kind: job.checkId ? "check" : job.kind, devices: [job.device, ...peers] };
  });

/** Something that a workload follows over its run, such as memory for each epoch. */
export const seriesSchema = z.object({ name: z.string(), unit: z.string(), values: z.array(z.number().nullable()) });

export const progressSchema = z.object({
  startedAt: z.string(),
  pid: maybeNumber,
  /** Its temporary folder, for whoever finds that its runner has died. */
  scratch: z.string().optional(),
  phase: z.enum([
    "starting",
    "searching",
    "preparing",
    "compiling",
    "warming up",
    "measuring",
    "checking",
    "running",
    "stopping",
  ]),
  /** Of a command, which goes on without its runner. The first is its keeper. */
  owners: z.array(z.object({ pid: z.number().int().positive(), identity: z.string() })).optional(),
  /** It has a folder under running/, through which any runner can follow it. */
  kept: z.boolean().optional(),
  /** Those that it was given as it started. */
  devices: z.array(deviceSchema).optional(),
  /** What a search is trying: `batch=8`. */
  trying: z.string().optional(),
  /** How far measuring has come, from 0 to 1. */
  fraction: maybeNumber,
  /** The latest samples. They are unchecked until the job ends. */
  samplesSeconds: z.array(z.number()).default([]),
  series: maybe(z.array(seriesSchema)),
  /** Of a command: what its output says, what is wrong while it is stuck or its loss is nan, and its course so far. */
  output: outputSchema.optional(),
  printedAt: z.string().optional(),
  answer: answerSchema.optional(),
  curve: curveSchema.optional(),
});

export type Device = z.infer<typeof deviceSchema>;
export type JobOptions = z.infer<typeof optionsSchema>;
export type ModelFile = z.infer<typeof fileSchema>;
export type Order = z.infer<typeof orderSchema>;
export type Job = z.infer<typeof currentJobSchema>;
export type CommandJob = Job & { command: Command };
export type Candidate = z.infer<typeof candidateSchema>;
export type Rendezvous = z.infer<typeof rendezvousSchema>;
export type Params = Job["params"];
export type Progress = z.infer<typeof progressSchema>;
export type Series = z.infer<typeof seriesSchema>;

export type QueuedJob =
  | {
      status: "waiting";
      job: Job;
      paused: boolean;
      /** What keeps its GPU from being free, or what a command waits for. */
      heldBy?: string;
    }
  | { status: "running"; job: Job; progress: Progress | null };

export interface QueueState {
  /** Unfinished jobs, in the order they run. */
  jobs: QueuedJob[];
  /** Why waiting jobs do not start. */
  pauseReason: string | null;
}

/** Whatever runs beside a job that is being timed slows it, so those who follow the queue look less often meanwhile. */
export function isMeasuring({ jobs }: QueueState): boolean {
  return jobs.some((entry) => entry.status === "running" && entry.progress?.phase === "measuring");
}

export const isCommand = (job: Job): job is CommandJob => job.command !== undefined;

export function withDevices(job: Job, devices: Device[]): Job {
  return { ...job, device: devices[0] ?? job.device, devices };
}
