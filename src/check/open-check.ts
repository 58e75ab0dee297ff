// What a check was asked to do, kept on disk until it has a verdict.
import * as z from "zod";
import type { Finding, Verdict } from "../core/check.ts";
import { maybeNumber } from "../core/fields.ts";
import { type Gpu, snapshotSchema } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { rulesSchema } from "./rules/settings.ts";

/** In the order they run. */
export const STAGES = {
  compute: "matrix products",
  memory: "passes over its memory",
  "to-device": "transfers to the GPU",
  "to-host": "transfers to the host",
  pairs: "copies between GPUs",
} as const;

export type Stage = keyof typeof STAGES;

/** Rates by `baselineKey`. */
export const baselineSchema = z.record(z.string(), z.number().positive());

export const planSchema = z.object({
  id: z.string(),
  startedAt: z.string(),
  quick: z.boolean(),
  force: z.boolean(),
  saveBaseline: z.boolean(),
  expectGpus: maybeNumber,
  rules: rulesSchema,
  baseline: baselineSchema,
  /** The machine when the check was asked for. */
  before: snapshotSchema,
  gpuIds: z.array(z.string()),
  /** GPUs that CUDA_VISIBLE_DEVICES keeps from us. */
  hiddenIds: z.array(z.string()),
  jobs: z.array(z.object({ id: z.string(), stage: z.enum(Object.keys(STAGES) as Stage[]), seconds: z.number() })),
  /** What was on a GPU when its turn came, by its id. */
  inUse: z.record(z.string(), z.string()),
  /** The Slurm job step that it runs in. No other sees its GPUs. */
  allotment: z.string().optional(),
});

export type Plan = z.infer<typeof planSchema>;
export type Baseline = z.infer<typeof baselineSchema>;

/** All that a check learnt of one GPU. */
export interface CheckedGpu {
  /** Its latest reading. */
  gpu: Gpu;
  results: Partial<Record<Stage, Result>>;
  inUse: string | undefined;
}

export function finding(rule: string, verdict: Verdict, message: string, advice: string | null = null): Finding {
  return { rule, verdict, message, advice: verdict === "pass" ? null : advice };
}

/** The rate of work that was completed on a GPU and verified. Otherwise null. */
export function verifiedRate(result: Result | undefined): number | null {
  if (result?.status !== "ok" || !result.correctness?.passed || result.device.kind !== "gpu") return null;
  const rate = result.headline === "flops" ? result.flopsPerSecond : result.bytesPerSecond;
  return rate !== null && rate > 0 ? rate : null;
}

/** Equal for results whose speeds can be set side by side. */
export function kindOfWork({ engine, workload, params }: Result): string {
  const { size, dtype, kernel, direction, memory } = params;
  return [engine, workload, size, dtype, kernel, direction, memory].filter((part) => part !== undefined).join(" ");
}

export const baselineKey = (result: Result): string => `${result.device.id} ${kindOfWork(result)}`;
