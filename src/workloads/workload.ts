import type { Device, JobOptions, ModelFile, Params, Rendezvous, Series } from "../core/job.ts";
import type { Param } from "../core/params.ts";
import type { Measurement, Products, Seconds, Work } from "../core/result.ts";
import type { Comparison, Counted, Schedule, Step } from "../core/step.ts";
import type { Parts } from "../core/time-split.ts";
import type { Backend, Demand } from "../graph/backend.ts";
import type { Random } from "../graph/random.ts";

/** What is known of a job before it runs. Working it out allocates no tensor. */
export interface Outline {
  work: Partial<Work>;
  demand: Demand;
  /** The most that it holds at once in the host's memory, and in the device's. */
  hostBytes: number;
  deviceBytes: number;
  /** Of `hostBytes`, what a CPU engine uses in place and does not copy. */
  inPlaceBytes: number;
  /** In place of the stopping rule. The user's options still win. */
  schedule?: Schedule;
  /** In place of `schedule`, with --quick. */
  quickSchedule?: Schedule;
  /** The runner ends the job when its device gets this hot. */
  temperatureLimitCelsius?: number;
}

/** Computed values, by name. */
export type Values = Record<string, Float64Array>;

export interface Context {
  engine: string;
  /** What the workload's own `reference` gives. */
  reference(): Promise<Values>;
  backend: Backend;
  device: Device;
  params: Params;
  options: JobOptions;
  random: Random;
  /** The other GPUs that a workload with the `peer-copy` or `all-reduce` ability may use. */
  peers?: readonly Device[];
  rendezvous?: Rendezvous;
  /** About when the runner will end the job, by `Date.now()`. */
  deadlineMs: number;
  /** The device's free memory just before the job, when that is known. */
  freeBytes?: number;
  /** The parameters that the user did not set, of a model file. */
  guessed?: readonly string[];
  /** How far a long preparation has come, from 0 to 1. */
  onProgress?(fraction: number): void;
}

/** A workload with its data on the device. */
export interface Prepared {
  step: Step;
  /** The guessed parameters that it had to change. */
  params?: Params;
  /** What could not be counted until it had run. */
  work?: Partial<Work>;
  /** Untimed. It is called before measuring and again after. */
  check(): Promise<(Comparison | Counted)[]>;
  /** What it follows over the run, so far. */
  series?(): Series[];
  /** Its own findings, once measuring is over. Warnings and notes are added to the harness's and the engine's. */
  findings?(seconds: Seconds, measuredSteps: number): Partial<Measurement>;
  /** What it can tell of a wrong result, such as a better reason. */
  whenWrong?(): Partial<Measurement>;
  /** What it computed that is worth keeping, once it is known to be right. */
  products?(): Promise<Products>;
  /** Measures where a step's time goes. It is the last call, so it may free what is on the device. */
  parts?(stepSeconds: number): Promise<Parts>;
}

/** How a workload takes `--data`. Its `prepare` finds the path in the options. */
export interface DataInput {
  /** What the path may be: "a folder of PNG or JPEG files". */
  help: string;
  /** Reads all that a job with these parameters would. Throws a UserError that names a broken file and the cause. */
  validate(path: string, params: Params, onProgress?: (fraction: number) => void): Promise<void>;
}

/** A job does not fit, and this is how to find what would. */
export interface Shortage {
  device: Device;
  roomBytes: number;
  fits(params: Params): boolean;
  /** The largest value of one parameter that fits, with the others as they are. */
  largest(params: Params, name: string): number | null;
}

/** A workload says what to compute and what is right. The harness owns warm-up, clocks and stopping. */
export interface Workload {
  name: string;
  summary: string;
  params: readonly Param[];
  /** For a user's own model. */
  file?: ModelFile;
  /** For a built-in one, the user's file that these parameters name. */
  fileOf?(params: Params): ModelFile | undefined;
  data?: DataInput;
  /** On several devices it runs on all at once, as with --together. */
  together?: true;
  /** On several GPUs it is one job, with a rank on each. */
  spansDevices?: true;
  /** Throws a UserError for values that do not go together. */
  outline(params: Params): Outline;
  /** Sentences in place of the usual advice, which is to lower one size. */
  whatFits?(params: Params, shortage: Shortage): string;
  prepare(context: Context): Promise<Prepared>;
  /** The right answer, for work that is too much for plain JavaScript. It runs on ort-cpu, in another process. */
  reference?(context: Pick<Context, "backend" | "params" | "options">): Promise<Values>;
}
