// For --wait-free: whether other people's work has left a job's GPU.

import { deviceLabel } from "../core/device.ts";
import { anyUse } from "../core/in-use.ts";
import type { Device, Job } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";

/** A script that starts one program after another leaves the GPU empty for a moment between them. */
const CALM_MS = 3000;
/** A driver that is slow to start lists no card at first. One that has not after this long has lost it. */
const DRIVER_PATIENCE_MS = 60_000;

export class FreeWatch {
  /** For each GPU, what uses it, or since when nothing has. */
  private readonly gpus = new Map<string, string | number>();
  /** Until when a GPU that is not listed may only not have been read yet. */
  private doubtUntilMs = Number.POSITIVE_INFINITY;

  add({ gpus, notices }: Snapshot): void {
    const troubled = notices.some(({ kind }) => kind === "fault");
    this.doubtUntilMs = troubled ? Math.min(this.doubtUntilMs, performance.now() + DRIVER_PATIENCE_MS) : 0;
    const before = new Map(this.gpus);
    this.gpus.clear();
    for (const gpu of gpus) {
      const use = gpu.status === "stale" ? "its driver does not answer" : anyUse(gpu);
      const since = before.get(gpu.id);
      this.gpus.set(gpu.id, use ?? (typeof since === "number" ? since : performance.now()));
    }
  }

  /** Why the job must wait, or null. On a GPU that is gone it starts, and fails with that reason. */
  holds({ options, devices, skipReason }: Job): string | null {
    if (!options.waitUntilFree || skipReason !== null) return null;
    for (const device of devices.filter(({ kind }) => kind === "gpu")) {
      const use = this.useOf(device);
      if (use !== null) return devices.length > 1 ? `${deviceLabel(device)}: ${use}` : use;
    }
    return null;
  }

  private useOf(device: Device): string | null {
    const state = this.gpus.get(device.id);
    if (typeof state === "number") return performance.now() - state < CALM_MS ? "seeing that it stays free" : null;
    return state ?? (performance.now() < this.doubtUntilMs ? "there is no reading of it yet" : null);
  }
}
