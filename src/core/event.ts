import type { Cause } from "./why.ts";

const SEVERITIES = ["good", "info", "warning", "serious"] as const;

type EventKind =
  | "throttling-started"
  | "throttling-ended"
  | "fault-started"
  | "fault-ended"
  | "xid"
  | "ecc-errors"
  | "nvlink-dropped"
  | "gpu-lost"
  | "gpu-back"
  | "gpu-free"
  | "gpu-held-idle"
  | "process-vanished"
  | "driver-hung"
  | "driver-back"
  | "job-ended"
  | "job-stuck"
  | "nan-loss"
  | "job-retried"
  | "job-on-other-gpu"
  | "job-over-memory"
  | "check-ended"
  | "hook-failed";

/** Something that happened to a machine. It is stored, printed and handed to hooks in this form. */
export interface MachineEvent {
  /** Null only from a replayed file that does not say. */
  time: string | null;
  kind: EventKind;
  severity: (typeof SEVERITIES)[number];
  gpuIndex: number | null;
  /** Which of its kind it is: a throttle's reason, a fault's code, an Xid's number, a PID, or a job's id. */
  subject: string | null;
  message: string;
  /** Of a queued command that has ended or is in trouble. */
  cause?: Cause;
}

/** A kind from a later version passes. */
export function isEvent(value: unknown): value is MachineEvent {
  const event = value as MachineEvent | null | undefined;
  return (
    typeof event?.time === "string" &&
    !Number.isNaN(Date.parse(event.time)) &&
    typeof event.kind === "string" &&
    typeof event.message === "string" &&
    SEVERITIES.includes(event.severity) &&
    (event.gpuIndex === null || Number.isFinite(event.gpuIndex))
  );
}

/** Whether two tell of the same thing, whenever and in whatever words. */
export const alike = (a: MachineEvent, b: MachineEvent): boolean =>
  a.kind === b.kind && a.gpuIndex === b.gpuIndex && a.subject === b.subject;

export const eventMs = ({ time }: MachineEvent): number => Date.parse(time ?? "") || 0;

/** Oldest first. An event is dated by when it happened, which may be before one that was noticed earlier. */
export const inOrder = (events: readonly MachineEvent[]): MachineEvent[] =>
  events.toSorted((a, b) => eventMs(a) - eventMs(b));
