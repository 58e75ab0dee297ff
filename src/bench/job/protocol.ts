import type { Job, Progress, Series } from "../../core/job.ts";
import type { Measurement, Products } from "../../core/result.ts";

export type ToJob =
  | { type: "start"; job: Job; threads: number; keepOpen: boolean }
  /** Before its start, and only as the first message: start the driver, and take nothing of the devices. */
  | { type: "expect"; job: Job }
  /** Every job of the group is ready, and the machine is being watched. */
  | { type: "go" };

export type FromJob =
  | { type: "progress"; progress: Omit<Progress, "startedAt" | "pid" | "scratch"> }
  /** Sent as they become known, so that a job which dies keeps what it had found. */
  | { type: "facts"; facts: Partial<Measurement & Pick<Job, "params">> }
  | { type: "ready" }
  | { type: "measuring"; atMs: number }
  | { type: "measured"; atMs: number; samplesSeconds: number[]; series: Series[] }
  | { type: "memory"; peakBytes: number }
  /** The process that the engine computes in, when that is not the job's own. */
  | { type: "helper"; pid: number | null; peakBytes: number }
  | {
      type: "done";
      facts: Partial<Measurement> & Pick<Measurement, "status"> & Products;
      /** Its engine is open and holds nothing, so the process can start another job on the same devices. */
      reusable?: boolean;
    };
