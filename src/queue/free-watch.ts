// Whether other people's work has left a GPU.

import { anyUse } from "../core/in-use.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";

/** A script that starts one program after another leaves the GPU empty for a moment between them. */
const CALM_MS = 3000;
/** For this long after a job of ours, the load and memory that a GPU shows may still be that job's. */
const LINGER_MS = 10_000;
/** A driver that is slow to start lists no card at first. One that has not after this long has lost it. */
const DRIVER_PATIENCE_MS = 60_000;

/** `settling` will most likely be free in a few seconds. */
export type Availability = { state: "free" } | { state: "settling" | "used" | "broken"; why: string };

export class FreeWatch {
  private gpus = new Map<string, { gpu: Gpu; use: string | null; sinceMs: number }>();
  private readonly oursAtMs = new Map<string, number>();
  /** Until when a GPU that is not listed may only not have been read yet. */
  private doubtUntilMs = Number.POSITIVE_INFINITY;

  add({ gpus, notices }: Snapshot): void {
    const troubled = notices.some(({ kind }) => kind === "fault");
    this.doubtUntilMs = troubled ? Math.min(this.doubtUntilMs, performance.now() + DRIVER_PATIENCE_MS) : 0;
    const before = this.gpus;
    this.gpus = new Map();
    for (const gpu of gpus) {
      const use = gpu.status === "stale" ? "its driver does not answer" : anyUse(gpu);
      const last = before.get(gpu.id);
      this.gpus.set(gpu.id, { gpu, use, sinceMs: last?.use === null ? last.sinceMs : performance.now() });
    }
  }

  /** To be called for as long as a job of ours has these. */
  noteOurs(ids: Iterable<string>): void {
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
