import { rmSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import type { Snapshot } from "../core/reading.ts";
import { writePrivate } from "../system/files.ts";
import { DRIVER_TIMEOUT_MS, isDriverStarting, watchSampler } from "./feed.ts";

const INTERVAL_MS = 500;

/** A stale snapshot repeats old values under a new time. */
export function takenSince({ time, stale }: Snapshot, sinceMs: number): boolean {
  return !stale && Date.parse(time ?? "") >= sinceMs;
}

/** The runner's own sampler. */
export class MachineWatch {
  latest: Snapshot | null = null;
  readonly listeners: Set<(snapshot: Snapshot) => void> = new Set();
  private readonly feed: { stop(): void };
  private readonly slowFile: string;
  private slow: boolean | undefined;

  constructor(stateDir: string, slowFile: string) {
    this.slowFile = slowFile;
    const options = { intervalMs: INTERVAL_MS, sysroot: "/", diskPath: stateDir, stateDir, slowFile };
    this.feed = watchSampler(options, (snapshot) => {
      this.latest = snapshot;
      for (const listener of this.listeners) listener(snapshot);
    });
  }

  /** Halves the rate of readings, or restores it. */
  setSlow(slow: boolean): void {
    if (slow === this.slow) return;
    if (slow) writePrivate(this.slowFile, "");
    else rmSync(this.slowFile, { force: true });
    this.slow = slow;
  }

  /** Waits for a reading that passes `test`, but not for long: a run does not depend on the sampler. */
  async until(test: (snapshot: Snapshot) => boolean, timeoutMs: number, giveUp: () => boolean): Promise<void> {
    const deadlineMs = performance.now() + timeoutMs;
    while (!(this.latest && test(this.latest)) && performance.now() < deadlineMs && !giveUp()) await delay(10);
  }

  /** Waits while a driver is only slow to start. The sampler gives up on one that never does. */
  async driverStarted(giveUp: () => boolean): Promise<void> {
    await this.until((snapshot) => !isDriverStarting(snapshot), DRIVER_TIMEOUT_MS, giveUp);
  }

  stop(): void {
    this.feed.stop();
  }
}
