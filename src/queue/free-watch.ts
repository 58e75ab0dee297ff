// Whether other people's work has left a GPU.

import { anyUse, listedUse } from "../core/in-use.ts";
import type { Job } from "../core/job.ts";
import { withInstances } from "../core/mig.ts";
import type { Gpu, GpuProcess, Snapshot } from "../core/reading.ts";

/** A script that starts one program after another leaves the GPU empty for a moment between them. */
const CALM_MS = 3000;
/** For this long after a queued job, the load and memory that a GPU shows may still be that job's. */
const LINGER_MS = 10_000;
/** A driver that is slow to start lists no card at first. One that has not after this long has lost it. */
const DRIVER_TIMEOUT_MS = 60_000;

/** `settling` will most likely be free in a few seconds. */
export type Availability = { state: "free" } | { state: "settling" | "used" | "broken"; why: string };

export class FreeWatch {
  private gpus = new Map<string, { gpu: Gpu; use: string | null; sinceMs: number }>();
  private readonly oursAtMs = new Map<string, number>();
  /** Until when a GPU that is not listed may only not have been read yet. */
  private doubtUntilMs = Number.POSITIVE_INFINITY;

  add(snapshot: Snapshot): void {
    const { gpus, notices } = withInstances(snapshot);
    const troubled = notices.some(({ kind }) => kind === "fault");
    this.doubtUntilMs = troubled ? Math.min(this.doubtUntilMs, performance.now() + DRIVER_TIMEOUT_MS) : 0;
    const before = this.gpus;
    this.gpus = new Map();
    for (const gpu of gpus) {
      const use = gpu.status === "stale" ? "its driver does not answer" : anyUse(gpu);
      const last = before.get(gpu.id);
      this.gpus.set(gpu.id, { gpu, use, sinceMs: last?.use === null ? last.sinceMs : performance.now() });
    }
  }

  /** What is left of a GPU once these jobs have all that they asked for or took, or else what other work is on it. */
  roomBeside(id: string, sharers: readonly Job[]): number | string {
    const gpu = this.gpus.get(id)?.gpu;
    if (gpu?.status !== "ok" || gpu.memoryTotalBytes === null) return "there is no reading of it";
    const processes = gpu.processes ?? [];
    const isStranger = ({ foreign, startTicks, queuedJob }: GpuProcess): boolean =>
      !foreign && startTicks !== null && !queuedJob;
    const strangers = listedUse({ ...gpu, processes: processes.filter(isStranger) });
    if (strangers) return strangers;
    const takenBy = ({ id: jobId, command }: Job): number => {
      const held = processes.reduce((sum, each) => sum + (each.queuedJob === jobId ? (each.memoryBytes ?? 0) : 0), 0);
      return Math.max(held, command?.gpuMemoryBytes ?? 0);
    };
    return (
      gpu.memoryTotalBytes -
      Math.max(
        gpu.memoryUsedBytes ?? 0,
        sharers.reduce((sum, job) => sum + takenBy(job), 0),
      )
    );
  }

  /** To be called for as long as a job of any queue has these. */
  noteQueued(ids: Iterable<string>): void {
    for (const id of ids) this.oursAtMs.set(id, performance.now());
  }

  of(id: string): Availability {
    const nowMs = performance.now();
    const seen = this.gpus.get(id);
    if (!seen)
      return nowMs < this.doubtUntilMs
        ? { state: "settling", why: "there is no reading of it yet" }
        : { state: "broken", why: "it is no longer listed" };
    const { gpu, use, sinceMs } = seen;
    if (gpu.status === "lost") return { state: "broken", why: "it is lost" };
    const wasOurs = nowMs - (this.oursAtMs.get(id) ?? Number.NEGATIVE_INFINITY) < LINGER_MS;
    if (use !== null) return { state: wasOurs ? "settling" : "used", why: use };
    if ((gpu.recoveryAction ?? "none") !== "none") return { state: "broken", why: "it needs a reset" };
    return wasOurs || nowMs - sinceMs >= CALM_MS
      ? { state: "free" }
      : { state: "settling", why: "seeing that it stays free" };
  }
}
