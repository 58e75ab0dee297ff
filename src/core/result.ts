import * as z from "zod";
import { diagnosisSchema } from "./diagnosis.ts";
import { maybe, maybeNumber, maybeText } from "./fields.ts";
import { each, RESULT_READING_NAMES } from "./gpu-readings.ts";
import { HOST_RATE_NAMES } from "./host-rates.ts";
import { orderSchema, seriesSchema } from "./job.ts";
import { PROBLEMS } from "./problem.ts";
import { answerSchema, causeSchema, curveSchema, outputSchema } from "./why.ts";
import {
  batchSearchSchema,
  burnSchema,
  collectiveSchema,
  llmSchema,
  memtestSchema,
  modelSchema,
  pictureSchema,
  servingSchema,
} from "./workload-figures.ts";

/** Seconds for one step. */
const secondsSchema = z.object({
  median: z.number(),
  /** These four are unknown only in a file that a script has trimmed. */
  min: maybeNumber,
  p95: maybeNumber,
  max: maybeNumber,
  mean: maybeNumber,
  /** The standard deviation as a share of the mean. One sample has none. */
  spreadPercent: maybeNumber,
});

const correctnessSchema = z.object({
  passed: z.boolean(),
  against: z.string(),
  /** The errors are null when an output was NaN or infinite. */
  maxError: maybeNumber,
  maxAbsError: maybeNumber,
  failRatio: z.number(),
  checkedValues: z.number(),
  tolerance: z.number(),
});

/** What one step does, counted from the graph. */
const workSchema = z.object({
  flopsPerStep: maybeNumber,
  bytesPerStep: maybeNumber,
  itemsPerStep: maybeNumber,
  /** What an item is, in the plural: images, queries. */
  itemName: maybeText,
  parameterCount: maybeNumber,
  /** The rate that says most about this workload. */
  headline: z.enum(["flops", "bytes", "items", "time"]).default("time"),
});

/** Where a step's time goes. A part that the engine cannot measure is null. */
const timeSplitSchema = z.object({
  /** The parts of the median step. */
  hostSeconds: maybeNumber,
  deviceSeconds: maybeNumber,
  transferSeconds: maybeNumber,
  limitedBy: maybe(z.enum(["host", "device", "transfer"])),
  /** Not in a step, whose data stays on the device: moving its inputs there once, and its outputs back. */
  uploadSeconds: maybeNumber,
  downloadSeconds: maybeNumber,
});

/** What the job's own process finds out. */
const measurementSchema = workSchema.extend({
  status: z.enum(["ok", "wrong", "failed", "skipped", "stopped"]),
  reason: maybeText,
  /** The kind of that reason, where it is known. */
  problem: z.enum(PROBLEMS).optional(),
  threads: maybeNumber,
  compileSeconds: maybeNumber,
  warmupSeconds: maybeNumber,
  measuredSeconds: maybeNumber,
  /** Null unless the status is ok, like every rate. */
  seconds: maybe(secondsSchema),
  sampleCount: maybeNumber,
  /** Short steps are timed in batches, and a sample is a batch's mean. */
  stepsPerSample: maybeNumber,
  endedBy: maybe(z.enum(["steady", "settled", "time-limit", "samples", "duration"])),
  flopsPerSecond: maybeNumber,
  bytesPerSecond: maybeNumber,
  itemsPerSecond: maybeNumber,
  correctness: maybe(correctnessSchema),
  timeSplit: timeSplitSchema.optional(),
  /** What it read and what it found, in words. */
  report: z.array(z.object({ label: z.string(), value: z.string() })).optional(),
  model: modelSchema.optional(),
  /** From a training run. `data` is `synthetic` or names the files' kind. Without `updates` the weights stayed fixed. */
  training: z
    .object({
      firstLoss: z.number(),
      lastLoss: z.number(),
      accuracy: maybeNumber,
      data: z.string(),
      updates: z.boolean().default(true),
    })
    .optional(),
  /** From the leak workload. */
  leak: z.object({ leaking: z.boolean(), bytesPerEpoch: z.number() }).optional(),
  memtest: memtestSchema.optional(),
  burn: burnSchema.optional(),
  collective: collectiveSchema.optional(),
  llm: llmSchema.optional(),
  serving: servingSchema.optional(),
  /** The ranks that made an all-reduce fail. */
  failedRanks: z.array(z.number()).optional(),
  /** From peer-copy: each pair of GPUs, by their ids. A copy that is not direct passes through the host. */
  links: z
    .array(z.object({ from: z.string(), to: z.string(), bytesPerSecond: z.number(), direct: z.boolean() }))
    .optional(),
  /** The speed as a share of a published figure for this card. */
  reference: z
    .object({ percent: z.number(), perSecond: z.number(), kind: z.enum(["measured", "datasheet"]) })
    .optional(),
  /** Reasons to doubt the figure. */
  warnings: z.array(z.string()).default([]),
  /** How it was computed, where that is not what one would assume. */
  notes: z.array(z.string()).default([]),
  versions: z.record(z.string(), z.string()).default({}),
});

/** Further readings under their own names, each only where it was read. */
const moreReadings = each([...RESULT_READING_NAMES, ...HOST_RATE_NAMES], z.number().optional());

const pointSchema = z.object({
  /** Since the job started. */
  atSeconds: z.number(),
  cpuPercent: maybeNumber,
  hostMemoryBytes: maybeNumber,
  gpuPercent: maybeNumber,
  gpuMemoryBytes: maybeNumber,
  powerWatts: maybeNumber,
  temperatureCelsius: maybeNumber,
  clockMhz: maybeNumber,
  throttleReasons: maybe(z.array(z.string())),
  ...moreReadings,
});

/** Over the measuring time. */
const telemetrySchema = z.object({
  readings: z.number(),
  meanCpuPercent: maybeNumber,
  meanGpuPercent: maybeNumber,
  meanClockMhz: maybeNumber,
  maxTemperatureCelsius: maybeNumber,
  maxPowerWatts: maybeNumber,
  powerLimitWatts: maybeNumber,
  throttleReasons: maybe(z.array(z.string())),
  means: z.object(moreReadings).optional(),
  /** The most processes besides the job's own that computed on the GPU at once. */
  otherProcesses: z.number().optional(),
  /** The widest and fastest that the link was seen to be. */
  pcie: maybe(
    z.object({ generation: maybeNumber, maxGeneration: maybeNumber, width: maybeNumber, maxWidth: maybeNumber }),
  ),
});

const energySchema = z.object({
  meanWatts: z.number(),
  joules: maybeNumber,
  method: z.enum(["counter", "integrated"]),
});

const machineSchema = z.object({
  name: maybeText,
  os: maybeText,
  kernel: maybeText,
  arch: maybeText,
  cpu: maybeText,
  cpuCount: maybeNumber,
  limitCores: maybeNumber,
  memoryBytes: maybeNumber,
  gpus: z.array(z.string()).default([]),
  onBattery: maybe(z.boolean()),
  lowPowerMode: maybe(z.boolean()),
  thermalPressure: maybeText,
});

/** The bulky part, which lists of results leave out. */
const detailSchema = z.object({
  /** In order. A long run keeps the means of neighbours. */
  samplesSeconds: z.array(z.number()).default([]),
  /** When measuring began and ended, in seconds since the job started. */
  measuredFromSeconds: maybeNumber,
  measuredToSeconds: maybeNumber,
  timeline: z.array(pointSchema).default([]),
  series: z.array(seriesSchema).default([]),
  picture: pictureSchema.optional(),
  /** A command's steps and loss, from its output. */
  curve: curveSchema.optional(),
  /** Answers that are worth keeping, such as a regression's estimates. */
  outputs: z.record(z.string(), z.array(z.number())).optional(),
});

const storedSchema = z.object({
  ...orderSchema.shape,
  /** Null when it never started. */
  startedAt: maybeText,
  finishedAt: z.string(),
  ...measurementSchema.shape,
  memory: z
    .object({
      peakProcessBytes: maybeNumber,
      peakGpuBytes: maybeNumber,
      /** `device`: the driver did not list our process, so this is the rise in the whole card's use. */
      gpuScope: maybe(z.enum(["process", "device"])),
    })
    .prefault({}),
  /** For the whole GPU, over the measuring time. */
  energy: maybe(energySchema),
  /** The rate of items over the whole GPU's mean power. */
  itemsPerJoule: z.number().optional(),
  telemetry: maybe(telemetrySchema),
  /** Of a job on several GPUs, what each did. `telemetry` and the timeline are of the first, as is a benchmark's `energy`. */
  deviceTelemetry: z
    .array(
      z.object({
        id: z.string(),
        telemetry: maybe(telemetrySchema),
        energy: maybe(energySchema),
        peakGpuBytes: maybeNumber,
      }),
    )
    .optional(),
  batchSearch: batchSearchSchema.optional(),
  /** The queued commands that ran while a benchmark did. */
  alongside: z.array(orderSchema.pick({ id: true, kind: true, workload: true, devices: true })).optional(),
  /** Of a command: why it died, or `nan-loss` or `none`, with the evidence in `answer`, and how far its output says that it came. */
  cause: causeSchema.optional(),
  answer: answerSchema.optional(),
  output: outputSchema.optional(),
  /** What held it back, the main cause first. */
  diagnoses: z.array(diagnosisSchema).optional(),
  machine: maybe(machineSchema),
  detail: detailSchema.prefault({}),
});

/** A result that was stored with no list of devices had one. */
export const resultSchema = storedSchema.overwrite((result) =>
  result.devices?.length || result.kind === "command" ? result : { ...result, devices: [result.device] },
);

export type Result = z.infer<typeof resultSchema>;
export type Status = Result["status"];
export type Work = z.infer<typeof workSchema>;
export type Seconds = z.infer<typeof secondsSchema>;
export type Correctness = z.infer<typeof correctnessSchema>;
export type TimelinePoint = z.infer<typeof pointSchema>;
export type Machine = z.infer<typeof machineSchema>;
export type Measurement = z.infer<typeof measurementSchema>;
export type TimeSplit = z.infer<typeof timeSplitSchema>;
/** What a job computed, which its result keeps in its detail. */
export type Products = Pick<Result["detail"], "picture" | "outputs">;
