// The health check of a machine: what is asked for, how far it has come, and what it found.
import * as z from "zod";
import { maybeNumber, maybeText } from "./fields.ts";

/** Of a finding, `not-judged` means that the rule could not be applied. That is never a pass. */
const verdictSchema = z.enum(["pass", "warn", "fail", "not-judged"]);

export const findingSchema = z.object({
  rule: z.string(),
  verdict: verdictSchema,
  /** What was measured, and what was expected. */
  message: z.string(),
  /** The likely cause, and what to do. */
  advice: maybeText,
  /** It passed, and is worth knowing all the same. */
  note: z.literal(true).optional(),
});

const checkedDeviceSchema = z.object({
  id: z.string(),
  index: maybeNumber,
  name: z.string(),
  verdict: verdictSchema,
  findings: z.array(findingSchema),
  /** The rates of its verified work, by stage. */
  figures: z.record(z.string(), z.number()).default({}),
  /** What work each figure is of, where the card was measured whole and alone. Only like work is compared. */
  work: z.record(z.string(), z.string()).optional(),
  /** What a provider asks for. */
  identity: z
    .object({ serial: maybeText, pciAddress: maybeText, vbiosVersion: maybeText, driverVersion: maybeText })
    .optional(),
  /** Under load, or in a passive check as they were. */
  readings: z
    .object({
      maxTemperatureCelsius: maybeNumber,
      maxPowerWatts: maybeNumber,
      powerLimitWatts: maybeNumber,
      clockMhz: maybeNumber,
      pcieGeneration: maybeNumber,
      pcieWidth: maybeNumber,
    })
    .optional(),
});

export const checkReportSchema = z.object({
  id: z.string(),
  startedAt: z.string(),
  finishedAt: z.string(),
  host: maybeText,
  quick: z.boolean(),
  /** Nothing was loaded. */
  passive: z.boolean().default(false),
  verdict: verdictSchema,
  /** About the machine as a whole. */
  findings: z.array(findingSchema),
  devices: z.array(checkedDeviceSchema),
  /** Copies between GPUs, by their ids. */
  pairs: z
    .array(z.object({ from: z.string(), to: z.string(), bytesPerSecond: z.number(), direct: z.boolean() }))
    .default([]),
  /** The kernel's lines about these GPUs and their links. */
  kernelLog: z.array(z.string()).default([]),
  /** The results that it rests on. */
  jobIds: z.array(z.string()),
});

export type Verdict = z.infer<typeof verdictSchema>;
export type Finding = z.infer<typeof findingSchema>;
export type CheckedDevice = z.infer<typeof checkedDeviceSchema>;
export type CheckReport = z.infer<typeof checkReportSchema>;

export interface HostCheck {
  host: string;
  report: CheckReport | null;
  /** Why there is no report. */
  problem?: string | null;
}

export interface FleetReport {
  verdict: Verdict;
  passive: boolean;
  hosts: { host: string; verdict: Verdict; id: string | null; problem: string | null }[];
  findings: (Finding & { host: string })[];
  devices: (CheckedDevice & { host: string })[];
}

export interface CheckRequest {
  quick?: boolean;
  passive?: boolean;
  /** A soak of this length. */
  durationSeconds?: number;
  /** As `run --device` takes them. By default, every GPU. */
  devices?: string[];
  expectGpus?: number;
  /** Load a GPU even if it is in use. */
  force?: boolean;
  saveBaseline?: boolean;
  /** A TOML file that overrides thresholds, sizes and card references. */
  rulesPath?: string;
}

export interface RunningCheck {
  status: "running";
  id: string;
  startedAt: string;
  quick: boolean;
  /** Stopping these stops the check. */
  jobIds: string[];
  /** What it is doing, such as "memory bandwidth" or "waiting in the queue". */
  activity: string;
  /** From 0 to 1. */
  fraction: number;
}

export type CheckState = RunningCheck | { status: "finished"; id: string; report: CheckReport };
