import { availableParallelism } from "node:os";
import { UserError } from "../core/errors.ts";
import type { Job, Progress } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { bareResult } from "../queue/finish.ts";
import type { MachineWatch } from "../telemetry/machine-watch.ts";
import { takenSince } from "../telemetry/machine-watch.ts";
import { lostWords } from "../text/gpu-state.ts";
import { workloadOf } from "../workloads/targets.ts";
import { assemble } from "./assemble.ts";
import { searchBatch, searchedBatch } from "./batch/search.ts";
import { trialsOf } from "./batch/trial.ts";
import { HeatGuard } from "./heat.ts";
import { JobProcess } from "./job/job-process.ts";
import { freeBytesNow, whyNoRoomNow } from "./place/memory-fit.ts";
import { RunWatch } from "./run-watch.ts";

const SAMPLER_PATIENCE_MS = 3000;

export const STOPPED = "It was stopped by the user.";

export interface Desk {
  machine: MachineWatch;
  /** The jobs that someone has asked to stop. */
  stopping(): Set<string>;
  /** Calls `end` once someone has asked to stop this job, unless the function that it gives was called first. */
  whenStopped(id: string, end: () => void): () => void;
  report(id: string, progress: Progress): void;
  finish(result: Result): Promise<void>;
}

function threadsFor(job: Job, snapshot: Snapshot | null): number {
  const limit = snapshot?.host.cpu.limitCores ?? Number.POSITIVE_INFINITY;
  return job.options.threads ?? Math.max(1, Math.min(availableParallelism(), Math.floor(limit)));
}

async function follow(running: JobProcess, desk: Desk, before: Snapshot | null): Promise<void> {
  const { job, record } = running;
  const watch = new RunWatch(job.device, record, before);
  const heat = new HeatGuard(job);
  const listener = (snapshot: Snapshot): void => {
    watch.add(snapshot);
    const tooHot = heat.add(snapshot, record.measuredFromMs !== null);
    if (tooHot) running.end("failed", tooHot);
    const gpu = watch.gpuIn(snapshot);
    if (gpu?.status === "lost") running.end("failed", `${lostWords(gpu, "The GPU was lost while it ran")}.`);
  };
  desk.machine.listeners.add(listener);
  running.onProgress = () => desk.report(job.id, running.progress);
  running.onProgress();
  const unwatch = desk.whenStopped(job.id, () => running.end("stopped", STOPPED));
  await running.ended;
  unwatch();
  desk.machine.listeners.delete(listener);
  if (record.facts.status === "failed" && record.output) console.error(`Job ${job.id} printed:\n${record.output}`);
  const warnings = [...job.warnings, ...(record.measuredFromMs === null ? [] : heat.warnings())];
  await desk.finish(assemble({ ...job, warnings }, record, watch));
}

/** Runs jobs at the same time, each in its own process, and has them all begin measuring together. */
async function runTogether(jobs: readonly Job[], desk: Desk, sinceMs: number): Promise<void> {
  const { machine } = desk;
  const stopped = (): boolean => jobs.every(({ id }) => desk.stopping().has(id));
  // A reading from after the last job ended says how much memory is free, and what the GPU holds without us.
  const tight = jobs.some((job) => job.device.kind === "gpu" || (machine.latest && whyNoRoomNow(job, machine.latest)));
  await machine.until((snapshot) => !tight || takenSince(snapshot, sinceMs), SAMPLER_PATIENCE_MS, stopped);
  const before = machine.latest;

  const processes: JobProcess[] = [];
  const refused: Result[] = [];
  for (const job of jobs) {
    const noRoom = before && whyNoRoomNow(job, before);
    if (desk.stopping().has(job.id)) refused.push(bareResult(job, "stopped", STOPPED));
    else if (noRoom) refused.push(bareResult(job, "skipped", noRoom));
    else
      processes.push(
        new JobProcess({ ...job, freeBytes: before ? freeBytesNow(job, before) : undefined }, threadsFor(job, before)),
      );
  }
  const followed = processes.map((running) => follow(running, desk, before));
  for (const result of refused) await desk.finish(result);
  await Promise.all(processes.map((running) => running.ready));
  // Taking the inventory starts programs, which should not happen while we measure.
  const over = (): boolean => processes.every(({ record }) => record.facts.status);
  await machine.until(({ host }) => host.os !== null, SAMPLER_PATIENCE_MS, over);
  for (const running of processes) running.go();
  await Promise.all(followed);
}

/** Why a job's file can no longer be run, or null. */
function whyUnreadable(job: Job): string | null {
  try {
    workloadOf(job);
    return null;
  } catch (error) {
    if (error instanceof UserError) return error.message;
    throw error;
  }
}

/** Settles what each job is to run, which may take a search for its batch, and then runs them together. */
export async function runGroup(jobs: readonly Job[], desk: Desk, sinceMs: number): Promise<void> {
  const searches = new Map<string, Result["batchSearch"]>();
  const finish = (result: Result): Promise<void> => desk.finish({ ...result, batchSearch: searches.get(result.id) });
  const settled: Job[] = [];
  for (const job of jobs) {
    const unreadable = whyUnreadable(job);
    const param = unreadable ? undefined : searchedBatch(job);
    if (unreadable) await finish(bareResult(job, "failed", unreadable));
    else if (!param) settled.push(job);
    else {
      const startedAt = new Date().toISOString();
      const stopped = (): boolean => desk.stopping().has(job.id);
      await desk.machine.until((snapshot) => takenSince(snapshot, sinceMs), SAMPLER_PATIENCE_MS, stopped);
      const snapshot = desk.machine.latest;
      const report = (progress: Progress): void => desk.report(job.id, { ...progress, startedAt });
      const whenStopped = (end: () => void): (() => void) => desk.whenStopped(job.id, end);
      const bench = { snapshot, threads: threadsFor(job, snapshot), sharers: jobs.length, whenStopped, report };
      const { search, outcome } = await searchBatch(param, job.options.quick, trialsOf(job, param.name, bench));
      searches.set(job.id, search);
      if ("batch" in outcome) settled.push({ ...job, params: { ...job.params, [param.name]: outcome.batch } });
      else
        await finish(
          bareResult(job, outcome.status, outcome.status === "stopped" ? STOPPED : outcome.reason, startedAt),
        );
    }
  }
  if (settled.length > 0) await runTogether(settled, { ...desk, finish }, searches.size > 0 ? Date.now() : sinceMs);
}
