import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../core/errors.ts";
import type { Job, QueuedJob } from "../core/job.ts";
import { type Result, resultSchema, type Status } from "../core/result.ts";
import { ResultStore } from "../results/store.ts";
import { readIfThere } from "../system/files.ts";
import { markMeasuring } from "../system/measuring.ts";
import { isAlive } from "../system/process-identity.ts";
import { removeScratch } from "../system/scratch.ts";
import type { Queue } from "./queue.ts";

const RETRY_MS = 1000;

export const STOPPED = "It was stopped by the user.";

/** The result of a job that measured nothing. */
export function bareResult(job: Job, status: Status, reason: string, more: Partial<Result> = {}): Result {
  return resultSchema.parse({ ...job, status, reason, ...more, finishedAt: new Date().toISOString() });
}

/** The result is stored before the job leaves the queue, so a crash between the two loses nothing. */
export function finish(queue: Queue, result: Result): void {
  const store = new ResultStore(queue.stateDir);
  if (!store.has(result.id)) {
    const kept = result.command && readIfThere(queue.surroundingsFile(result.id, "kept"));
    if (kept) store.saveEnvironment(result.id, kept);
    store.save(result);
  }
  queue.markDone(result.id);
}

/** A result that cannot be written, on a full disk say, is kept until it can. */
export async function finishWithRetry(queue: Queue, result: Result): Promise<void> {
  for (let attempt = 0; existsSync(queue.stateDir); attempt++) {
    try {
      return finish(queue, result);
    } catch (error) {
      if (attempt === 0) console.error(`Cannot store ${result.id} yet: ${messageOf(error)}`);
      await delay(RETRY_MS);
    }
  }
}

/** It is marked as running, and neither a runner nor a process of its own can tell how it ends. */
export function isOrphan(entry: QueuedJob): boolean {
  return (
    entry.status === "running" &&
    !entry.progress?.kept &&
    !entry.progress?.owners?.some(({ pid, identity }) => isAlive(pid, identity))
  );
}

export function finishOrphan(queue: Queue, entry: QueuedJob): void {
  const progress = entry.status === "running" ? entry.progress : null;
  removeScratch(progress?.scratch);
  const what = progress?.owners
    ? "The process that watched it was killed, or the machine restarted, so how it ended is unknown."
    : "The runner crashed or the machine restarted while it ran. Run it again.";
  const reason = `${what} If that was at logout, see KillUserProcesses in logind.conf.`;
  finish(queue, bareResult(entry.job, "failed", reason, { problem: "runner-died", startedAt: progress?.startedAt }));
}

/** For whoever has just taken the lock, and so knows that there is no other runner. */
export function recover(queue: Queue, afterCrash: boolean): void {
  if (afterCrash) markMeasuring(queue.stateDir, false);
  const { jobs } = queue.read();
  const waiting = jobs.flatMap((entry) => (entry.status === "waiting" ? [entry.job.id] : []));
  const orphans = jobs.filter(isOrphan);
  // The job may be what took the machine down, and nobody expects a benchmark to start by itself after a reboot.
  if (waiting.length > 0 && (afterCrash || orphans.length > 0)) {
    queue.pause("the runner crashed or the machine restarted", waiting);
  }
  for (const entry of orphans) finishOrphan(queue, entry);
  queue.removeFinished();
}
