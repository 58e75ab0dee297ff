// What a command left running goes on, and its GPUs are not handed on while it may be about to use them.
import { setTimeout as delay } from "node:timers/promises";
import type { RunningCommand } from "./running.ts";

const LOOK_MS = 500;
/** A program that is importing or loading data computes or reads. A daemon, such as wandb's, does next to nothing. */
const IDLE_MS = 60_000;
const ACTIVE = { cpuSeconds: 1, readBytes: 2 ** 20 };
/** As long as keeper.sh waits. */
const MOST_MS = 30 * 60_000;

/** Resolves when the GPUs may go to another job. From then on, only the driver's list keeps a job off those in use. */
export async function outlastLeftovers(run: RunningCommand, failed: boolean, endedAtMs: number): Promise<void> {
  let active = { atMs: Date.now(), cpuSeconds: 0, readBytes: 0 };
  while (run.job.devices.length > 0 && Date.now() - active.atMs < IDLE_MS && Date.now() - endedAtMs < MOST_MS) {
    const { point, alive } = run.processes.look();
    if (alive.length === 0) return;
    const now = { atMs: Date.now(), cpuSeconds: point.cpuSeconds, readBytes: point.readBytes ?? 0 };
    const worked =
      now.cpuSeconds - active.cpuSeconds > ACTIVE.cpuSeconds || now.readBytes - active.readBytes > ACTIVE.readBytes;
    if (worked || point.diskWait) active = now;
    if (failed) await run.endProcesses(run.onGpus());
    await delay(LOOK_MS);
  }
}
