// What the rules judge, and the words that they all use.
import type { Finding } from "../core/check.ts";
import { isVgpu } from "../core/device.ts";
import type { FaultRecord } from "../core/fault-record.ts";
import type { Gpu } from "../core/reading.ts";
import type { Result, TimelinePoint } from "../core/result.ts";
import type { OpenCheck } from "./open-check.ts";
import type { StageName } from "./stages/names.ts";

export type Sample = Pick<
  TimelinePoint,
  "gpuPercent" | "powerWatts" | "temperatureCelsius" | "memoryTemperatureCelsius" | "clockMhz" | "throttleReasons"
>;

/** All that a check learnt of one GPU. */
export interface CheckedGpu {
  /** Its latest reading, and its first. */
  gpu: Gpu;
  before: Gpu;
  /** Of the stages that are for one card. */
  results: Partial<Record<StageName, Result>>;
  /** In order: while its products were timed or, in a passive check, all that were read. */
  samples: Sample[];
  inUse: string | undefined;
}

export interface Evidence {
  check: OpenCheck;
  gpus: CheckedGpu[];
  /** Of the stages that are for the whole machine. */
  results: Partial<Record<StageName, Result>>;
  /** Null for a replayed file. */
  record: FaultRecord | null;
}

export type CardRule = (card: CheckedGpu, evidence: Evidence) => Finding[];
export type MachineRule = (evidence: Evidence) => Finding[];

/** The rate of work that was completed on a GPU and verified. Otherwise null. */
export function verifiedRate(result: Result | undefined): number | null {
  if (result?.status !== "ok" || !result.correctness?.passed || result.device.kind !== "gpu") return null;
  const rate = result.headline === "flops" ? result.flopsPerSecond : result.bytesPerSecond;
  return rate !== null && rate > 0 ? rate : null;
}

/** Equal for results whose speeds can be set side by side. */
function kindOfWork({ engine, workload, params }: Result): string {
  const { size, dtype, kernel, direction, memory } = params;
  return [engine, workload, size, dtype, kernel, direction, memory].filter((part) => part !== undefined).join(" ");
}

export const baselineKey = (result: Result): string => `${result.device.id} ${kindOfWork(result)}`;

/** Equal for cards of one name that should be equally fast. */
export function workAndSetup({ gpu }: CheckedGpu, result: Result): string {
  const ecc = gpu.ecc?.enabled ?? null;
  return `${kindOfWork(result)}, ECC ${ecc === null ? "unknown" : ecc ? "on" : "off"}, ${Math.round(gpu.powerLimitWatts ?? 0)} W`;
}

/** Why this speed says nothing about the card, or null. */
export function whyNotComparable({ gpu, inUse }: CheckedGpu, result: Result): string | null {
  const own = result.deviceTelemetry?.find(({ id }) => id === gpu.id) ?? result;
  if (inUse !== undefined || own.telemetry?.otherProcesses) return "the GPU was shared with other work";
  if (isVgpu(gpu)) return "a vGPU gets only a share of its card";
  return gpu.migInstances ? "it ran on one MIG instance" : null;
}

/** How far a count went up during the check. */
export function rise(before: number | null | undefined, after: number | null | undefined): number {
  return typeof before === "number" && typeof after === "number" ? Math.max(0, after - before) : 0;
}

/** Desktop and laptop cards lower their clocks and narrow their link while the load is light. */
export const savesPower = ({ name, vendor }: Gpu): boolean =>
  vendor !== "nvidia" || /GeForce|Quadro|Laptop|RTX(?!.*Server)|TITAN/.test(name ?? "");

/** A saved kernel log names this card, and there are no readings of it. */
export const isOnlyLogged = ({ source }: Gpu): boolean => source === "kernel-log";
