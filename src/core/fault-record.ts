// What the kernel has on record about GPUs and their links.
import * as z from "zod";
import { maybe, maybeNumber, maybeText } from "./fields.ts";

const logEventSchema = z.object({
  kind: z.enum(["xid", "sxid", "pcie", "driver-loaded", "adapter", "nccl-crash"]),
  /** Domain, bus and device, without the function. */
  address: maybeText,
  code: maybeNumber,
  severity: maybe(z.enum(["corrected", "non-fatal", "fatal"])),
  line: z.string(),
});

const portSchema = z.object({
  /** `mlx5_0:1`. */
  name: z.string(),
  /** ACTIVE, DOWN, INIT or ARMED. */
  state: z.string(),
  rate: maybeText,
  infiniband: z.boolean(),
  timesDown: maybeNumber,
  /** Anything received since boot shows that it has been up. */
  receivedPackets: maybeNumber,
  errors: maybeNumber,
});

export const faultRecordSchema = z.object({
  /** Oldest first. Null when it cannot be read, and `logProblem` then says why. */
  log: maybe(z.array(logEventSchema)),
  logProblem: maybeText,
  /** By a GPU's PCI address: its own counts and its upstream port's, with that port's address. */
  pcieErrors: z.record(
    z.string(),
    z.object({ corrected: maybeNumber, nonFatal: maybeNumber, fatal: maybeNumber, upstream: maybeText }),
  ),
  ports: z.array(portSchema),
});

export type FaultRecord = z.infer<typeof faultRecordSchema>;
export type LogEvent = z.infer<typeof logEventSchema>;
export type Port = z.infer<typeof portSchema>;

/** The kernel's log leaves out the function. */
export const slotOf = (pciAddress: string | null): string | null => pciAddress?.replace(/\.\d$/, "") ?? null;
