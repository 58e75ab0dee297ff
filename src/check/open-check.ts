// What a check was asked to do, kept on disk until it has a verdict.
import * as z from "zod";
import { findingSchema } from "../core/check.ts";
import { faultRecordSchema } from "../core/fault-record.ts";
import { maybe, maybeNumber, maybeText } from "../core/fields.ts";
import { snapshotSchema } from "../core/reading.ts";
import { rulesSchema } from "./rules/settings.ts";
import { STAGE_NAMES } from "./stages/names.ts";

/** Rates by `baselineKey`. */
export const baselineSchema = z.record(z.string(), z.number().positive());

export const openCheckSchema = z.object({
  id: z.string(),
  startedAt: z.string(),
  quick: z.boolean(),
  passive: z.boolean().default(false),
  force: z.boolean(),
  saveBaseline: z.boolean(),
  expectGpus: maybeNumber,
  rules: rulesSchema,
  baseline: baselineSchema,
  /** The machine when the check was asked for. */
  before: snapshotSchema,
  recordBefore: maybe(faultRecordSchema),
  /** Where the kernel's log and counters are read. */
  sysroot: z.string().default("/"),
  gpuIds: z.array(z.string()),
  /** GPUs that CUDA_VISIBLE_DEVICES keeps from us. */
  hiddenIds: z.array(z.string()),
  /** What CUDA says of each GPU, by its id. `lacks` is why it cannot multiply there, with the fix. */
  cuda: z
    .record(z.string(), z.object({ smCount: maybeNumber, memoryBusBits: maybeNumber, lacks: maybeText }))
    .default({}),
  /** What `doctor` found, as warnings at most. */
  doctor: z.array(findingSchema).default([]),
  jobs: z.array(z.object({ id: z.string(), stage: z.enum(STAGE_NAMES), seconds: z.number() })),
  /** What was on a GPU when its turn came, by its id. */
  inUse: z.record(z.string(), z.string()),
  /** The Slurm job step that it runs in. No other sees its GPUs. */
  allotment: z.string().optional(),
});

export type OpenCheck = z.infer<typeof openCheckSchema>;
export type Baseline = z.infer<typeof baselineSchema>;
