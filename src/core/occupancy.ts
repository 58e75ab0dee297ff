// Whether each GPU is working, held or free, and since when.
import { holdsPageCache, isWork } from "./in-use.ts";
import type { Gpu, Snapshot } from "./reading.ts";
import { GIB } from "./units.ts";

/** A pause between epochs is shorter than this. */
const HELD_AFTER_MS = 10_000;
/** A card that nothing runs on can read 1%. */
const NOISE_PERCENT = 1;
/** Older drivers count the several hundred MiB that they reserve as used. */
const DRIVER_BYTES = GIB;

export interface GpuOccupancy {
  /** `idle` has memory in use, and is `held` after a while. A server between requests is `serving`. `unknown` is not to be taken for free. */
  state: "working" | "serving" | "idle" | "held" | "free" | "unknown";
  /** Since when it has been so without a break, as far as it was watched. `held` goes on from `idle`. */
  sinceMs: number;
  /** What the latest reading adds to its time held idle. */
  heldMs: number;
}

/** What one reading can tell, which is never `held`. */
export function occupancyOf(gpu: Gpu): GpuOccupancy["state"] {
  const { utilizationPercent: percent, memoryUsedBytes: used, processes } = gpu;
  if (gpu.status !== "ok") return "unknown";
  if (percent !== null && percent > NOISE_PERCENT) return "working";
  if (gpu.serving) return "serving";
  if (processes?.some(isWork)) return percent === null ? "unknown" : "idle";
  const ownerless = holdsPageCache(gpu);
  // Without a list of processes, only the memory tells.
  if (used === null || (ownerless && processes === null)) return "unknown";
  if (used <= DRIVER_BYTES || ownerless) return percent === null && processes === null ? "unknown" : "free";
  return percent === null || processes?.length ? "unknown" : "idle";
}

export class Occupancy {
  readonly gpus: Map<string, GpuOccupancy> = new Map();
  /** When the latest reading was taken. Readings with no time are taken to be an interval apart. */
  timeMs = 0;
  /** The time that it stands for: since the reading before, or none after a gap or a jump of the clock. */
  coveredMs = 0;
  private readonly intervalMs: number;
  private started = false;

  constructor(intervalMs: number) {
    this.intervalMs = intervalMs;
  }

  add(snapshot: Snapshot, timeMs: number | null): void {
    const nowMs = timeMs ?? this.timeMs + this.intervalMs;
    const elapsedMs = nowMs - this.timeMs;
    const unbroken =
      this.started && elapsedMs >= 0 && elapsedMs <= Math.max(2.5 * this.intervalMs, this.intervalMs + 3000);
    this.started = true;
    this.timeMs = nowMs;
    this.coveredMs = unbroken && !snapshot.stale ? elapsedMs : 0;
    if (!unbroken) this.gpus.clear();
    for (const gpu of snapshot.gpus) {
      const state = occupancyOf(gpu);
      const before = this.gpus.get(gpu.id);
      if (before?.state === "held" && state === "idle") before.heldMs = this.coveredMs;
      else if (before?.state !== state) this.gpus.set(gpu.id, { state, sinceMs: nowMs, heldMs: 0 });
      else if (state === "idle" && nowMs - before.sinceMs >= HELD_AFTER_MS) {
        before.state = "held";
        before.heldMs = nowMs - before.sinceMs;
      }
    }
  }

  /** Carries on from a recording in which this GPU was idle up to now. That time is counted there. */
  resume(id: string, idleSinceMs: number): void {
    const gpu = this.gpus.get(id);
    if (gpu?.state !== "idle" && gpu?.state !== "held") return;
    if (idleSinceMs > gpu.sinceMs - HELD_AFTER_MS) return;
    this.gpus.set(id, { state: "held", sinceMs: idleSinceMs, heldMs: 0 });
  }
}
