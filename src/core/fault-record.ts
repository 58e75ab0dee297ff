// What the kernel has on record about GPUs and their links.
import * as z from "zod";
import { maybe, maybeNumber, maybeText } from "./fields.ts";

const logEventSchema = z.object({
  kind: z.enum([
    "xid",
    "sxid",
    "pcie",
    "driver-loaded",
    "boot",
    "start-failed",
    "unsupported",
    "adapter",
    "nccl-crash",
  ]),
  /** Domain, bus and device. Only a PCIe error has the function too, since ports side by side differ in that alone. */
  address: maybeText,
  code: maybeNumber,
  severity: maybe(z.enum(["corrected", "non-fatal", "fatal"])),
  line: z.string(),
  /** The lines that it stands for: itself, and earlier repeats that were left out. */
  count: z.number().default(1),
});

const portSchema = z.object({
  /** `mlx5_0:1`. */
  name: z.string(),
  /** ACTIVE, DOWN, INIT or ARMED. */
  state: z.string(),
  /** It has been turned off. */
  disabled: z.boolean().default(false),
  rate: maybeText,
  infiniband: z.boolean(),
  timesDown: maybeNumber,
  /** Since boot. */
  receivedPackets: maybeNumber,
  errors: maybeNumber,
});

const busSchema = z.object({
  /** This process is in a container or a Slurm job, which may be given only some of the cards. */
  confined: z.boolean(),
  /** NVIDIA's. `ours` is true of one that this process should see. */
  cards: z.array(z.object({ address: z.string(), pciId: z.string(), driver: maybeText, ours: z.boolean() })),
});

export const faultRecordSchema = z.object({
  /** It comes from a file, and has no counters. */
  saved: z.boolean().default(false),
  /** Oldest first. Null when it cannot be read, and `logProblem` then says why. */
  log: maybe(z.array(logEventSchema)),
  logProblem: maybeText,
  /** By a GPU's PCI address: its own counts and its upstream port's, with that port's address. */
  pcieErrors: z.record(
    z.string(),
    z.object({ corrected: maybeNumber, nonFatal: maybeNumber, fatal: maybeNumber, upstream: maybeText }),
  ),
  ports: z.array(portSchema),
  bus: maybe(busSchema),
});

export type FaultRecord = z.infer<typeof faultRecordSchema>;
export type LogEvent = z.infer<typeof logEventSchema>;
export type Port = z.infer<typeof portSchema>;

/** The kernel's log leaves out the function. */
export const slotOf = (pciAddress: string | null): string | null => pciAddress?.replace(/\.\d$/, "") ?? null;

export const countOf = (events: readonly LogEvent[]): number => events.reduce((sum, { count }) => sum + count, 0);

const resets = ({ kind }: LogEvent): boolean => kind === "driver-loaded" || kind === "boot";

/** Loading the driver resets every card and switch. */
export const sinceReset = (log: readonly LogEvent[]): LogEvent[] => log.slice(log.findLastIndex(resets) + 1);

/** A saved log may span several boots. */
export const sinceBoot = (log: readonly LogEvent[]): LogEvent[] =>
  log.slice(log.findLastIndex(({ kind }) => kind === "boot") + 1);

/** What the log shows of a reset after this event, in words, or null. */
export function resetAfter(event: LogEvent, log: readonly LogEvent[]): string | null {
  const reset = log.slice(log.indexOf(event) + 1).find(resets);
  return reset ? `the ${reset.kind === "boot" ? "machine was restarted" : "driver was loaded again"}` : null;
}
