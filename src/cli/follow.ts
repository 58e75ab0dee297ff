// Following queued jobs from a command.

import { setTimeout as delay } from "node:timers/promises";
import { EXIT, UserError } from "../core/errors.ts";
import { isMeasuring, type Job, type QueuedJob, type QueueState } from "../core/job.ts";
import { type Result, resultSchema } from "../core/result.ts";
import { plural } from "../core/strings.ts";
import { outputNow } from "../core/why.ts";
import type { QueueClient } from "../queue/client.ts";
import type { ResultStore } from "../results/store.ts";
import { noResult, pausedLine, progressOf } from "./job-progress.ts";
import type { Output } from "./output.ts";

const POLL_MS = { busy: 50, calm: 500 };
const STOP_POLL_MS = 20;
const STOP_TIMEOUT_MS = 10_000;

/** Waits until the queue is worth another look, or until `interrupt`. */
export async function rest(queue: QueueState, interrupt?: AbortSignal): Promise<void> {
  await delay(POLL_MS[isMeasuring(queue) || queue.jobs.every(({ job }) => job.command) ? "calm" : "busy"], null, {
    signal: interrupt,
  }).catch(() => {});
}

/** An unfinished job in the shape of a result, with nothing measured yet. */
export function queuedEntry(entry: QueuedJob): object {
  const { detail: _, ...blank } = resultSchema.parse({ ...entry.job, status: "stopped", finishedAt: "" });
  const progress = entry.status === "running" ? entry.progress : null;
  return {
    ...blank,
    status: entry.status,
    startedAt: progress?.startedAt ?? null,
    finishedAt: null,
    paused: entry.status === "waiting" && entry.paused,
    heldBy: (entry.status === "waiting" && entry.heldBy) || null,
    pid: progress?.pid ?? null,
    ...(entry.job.command && {
      cause: progress?.answer?.cause ?? null,
      answer: progress?.answer,
      output: outputNow(progress),
    }),
    progress: progress && { phase: progress.phase, fraction: progress.fraction, trying: progress.trying },
  };
}

/** Resolves once they have really ended. */
export async function stopJobs(client: QueueClient, ids: readonly string[]): Promise<void> {
  if (ids.length === 0) return;
  const graces = client.look().jobs.flatMap(({ job }) => (ids.includes(job.id) && job.command?.graceSeconds) || []);
  client.stop(ids);
  const deadlineMs = performance.now() + STOP_TIMEOUT_MS + 20 * ids.length + 1000 * Math.max(0, ...graces);
  const mine = new Set(ids);
  while ([...client.look().stopping].some((id) => mine.has(id))) {
    if (performance.now() > deadlineMs) {
      throw new UserError(
        "The runner has not stopped the jobs yet, and will when it can. Is the disk full?",
        EXIT.failed,
      );
    }
    await delay(STOP_POLL_MS);
  }
}

export function exitStatusOf(results: readonly Result[]): number {
  if (results.some(({ status }) => status !== "ok" && status !== "skipped")) return EXIT.failed;
  return results.some(({ status }) => status === "ok") ? EXIT.done : EXIT.nothingRan;
}

export interface Followed {
  /** In the order of the jobs. */
  results: Result[];
  interrupted: boolean;
}

/** Queues the jobs and follows them to their end. Ctrl-C stops them; a hang-up ends only this process. */
export async function runAndFollow(
  jobs: readonly Job[],
  { client, store, output }: { client: QueueClient; store: ResultStore; output: Output },
  onResult: (result: Result) => void,
): Promise<Followed> {
  const stop = new AbortController();
  const interrupt = (): void => stop.abort();
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  client.submit(jobs);
  const ids = jobs.map(({ id }) => id);
  const results = new Map<string, Result>();
  let told = "";
  for (;;) {
    const view = client.look();
    const { left, doing, crash } = progressOf(view, ids);
    const unfinished = new Set(left);
    for (const id of ids.filter((each) => !results.has(each) && !unfinished.has(each))) {
      const result = store.read(id);
      if (!result) throw noResult(id);
      results.set(id, result);
      onResult(result);
    }
    if (left.length === 0) break;
    if (stop.signal.aborted) await stopJobs(client, left);
    else if (crash) {
      output.warn(pausedLine(`${plural(left.length, "job")} did not run`, crash));
      break;
    } else {
      if (view.unwritable) {
        if (doing?.key !== told) output.warn(view.unwritable);
      } else if (doing && process.stderr.isTTY) output.transient(doing.text + doing.detail);
      else if (doing && doing.key !== told) output.remark(doing.text);
      told = doing?.key ?? told;
      await rest(view, stop.signal);
    }
  }
  output.transient(null);
  process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  return { results: ids.flatMap((id) => results.get(id) ?? []), interrupted: stop.signal.aborted };
}
