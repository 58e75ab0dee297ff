import type { Job } from "../core/job.ts";
import { type Result, resultSchema, type Status } from "../core/result.ts";
import { ResultStore } from "../results/store.ts";
import { markMeasuring } from "../system/measuring.ts";
import { removeScratch } from "../system/scratch.ts";
import type { Queue } from "./queue.ts";

export const STOPPED = "It was stopped by the user.";

/** The result of a job that measured nothing. */
export function bareResult(job: Job, status: Status, reason: string, more: Partial<Result> = {}): Result {
  return resultSchema.parse({ ...job, status, reason, ...more, finishedAt: new Date().toISOString() });
}

/** The result is stored before the job leaves the queue, so a crash between the two loses nothing. */
export function finish(queue: Queue, result: Result): void {
  const store = new ResultStore(queue.stateDir);
  if (!store.has(result.id)) store.save(result);
  queue.markDone(result.id);
}

/** For whoever has just taken the lock: no job is really running, whatever its mark says. */
export function recover(queue: Queue, afterCrash: boolean): void {
  if (afterCrash) markMeasuring(queue.stateDir, false);
  const { jobs } = queue.read();
  const waiting = jobs.flatMap((entry) => (entry.status === "waiting" ? [entry.job.id] : []));
  // The job may be what took the machine down, and nobody expects a benchmark to start by itself after a reboot.
  if (waiting.length > 0 && (afterCrash || waiting.length < jobs.length)) {
    queue.pause("the runner crashed or the machine restarted", waiting);
  }
  for (const entry of jobs) {
    if (entry.status !== "running") continue;
    removeScratch(entry.progress?.scratch);
    const reason =
      "The runner crashed or the machine restarted while it ran. Run it again. If that was at logout, see KillUserProcesses in logind.conf.";
    finish(
      queue,
      bareResult(entry.job, "failed", reason, { problem: "runner-died", startedAt: entry.progress?.startedAt }),
    );
  }
  queue.removeFinished();
}
