// The executor of benchmarks: each job of a group in its own process, watched on all its devices.

import { availableParallelism } from "node:os";
import { deviceLabel } from "../core/device.ts";
import { UserError } from "../core/errors.ts";
import type { Job, Progress } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { isUrl } from "../core/server.ts";
import { bareResult, STOPPED } from "../queue/finish.ts";
import { markMeasuring } from "../system/measuring.ts";
import { takenSince } from "../telemetry/machine-watch.ts";
import { lostWords } from "../text/gpu-state.ts";
import { workloadOf } from "../workloads/targets.ts";
import { assemble } from "./assemble.ts";
import { searchBatch, searchedBatch } from "./batch/search.ts";
import { trialsOf } from "./batch/trial.ts";
import type { Executor, ExecutorContext } from "./executor.ts";
import { HeatGuard } from "./heat.ts";
import { JobProcess } from "./job/job-process.ts";
import type { WarmProcesses } from "./job/warm-processes.ts";
import { freeBytesNow, whyNoRoomNow } from "./place/memory-fit.ts";
import { RunWatch } from "./run-watch.ts";
import { asServed, watchedDevices } from "./served.ts";

const SAMPLER_TIMEOUT_MS = 3000;

export interface GroupOptions {
  /** All prepare at once, and then each measures alone. */
  inTurn?: boolean;
  /** Where processes wait between jobs, so that an engine starts only once. */
  warm?: WarmProcesses;
}

function threadsFor(job: Job, snapshot: Snapshot | null): number {
  const limit = snapshot?.host.cpu.limitCores ?? Number.POSITIVE_INFINITY;
  return job.options.threads ?? Math.max(1, Math.min(availableParallelism(), Math.floor(limit)));
}

async function follow(running: JobProcess, context: ExecutorContext, before: Snapshot | null): Promise<void> {
  const { job, record } = running;
  const devices = watchedDevices(job, before);
  const watches = devices.map((device) => new RunWatch(device, record, before, isUrl(job.workload)));
  const guards = job.devices.map((device) => new HeatGuard(job, device));
  const listener = (snapshot: Snapshot): void => {
    for (const watch of watches) watch.add(snapshot);
    for (const guard of guards) {
      const tooHot = guard.add(snapshot, record.measuredFromMs !== null);
      if (tooHot) running.end("failed", tooHot, "too-hot");
    }
    const lost = watches.map((watch) => watch.gpuIn(snapshot)).find((gpu) => gpu?.status === "lost");
    if (!lost) return;
    const which = job.devices.length > 1 ? deviceLabel({ kind: "gpu", index: lost.index }) : "The GPU";
    running.end("failed", `${lostWords(lost, `${which} was lost while it ran`)}.`, "gpu-lost");
  };
  context.machine.listeners.add(listener);
  running.onProgress = () => context.report(job.id, running.progress);
  running.onProgress();
  const unwatch = context.whenStopped(job.id, () => running.end("stopped", STOPPED));
  await running.ended;
  unwatch();
  context.machine.listeners.delete(listener);
  if (record.facts.status === "failed" && record.output) console.error(`Job ${job.id} printed:\n${record.output}`);
  const unguarded = record.measuredFromMs === null ? [] : guards.flatMap((guard) => guard.warnings());
  const result = assemble({ ...job, warnings: [...job.warnings, ...new Set(unguarded)] }, record, watches);
  await context.finish(asServed(result, devices));
}

/** Runs jobs at the same time, each in its own process, and has them all begin measuring together. */
async function runTogether(
  jobs: readonly Job[],
  context: ExecutorContext,
  sinceMs: number,
  { inTurn, warm }: GroupOptions,
): Promise<void> {
  const { machine } = context;
  const stopped = (): boolean => jobs.every(({ id }) => context.stopping().has(id));
  const onGpu = jobs.some(({ device }) => device.kind === "gpu");
  if (onGpu) await machine.driverStarted(stopped);
  // A reading from after the last job ended says how much memory is free, and what the GPU holds without us.
  const tight = onGpu || jobs.some((job) => machine.latest && whyNoRoomNow(job, machine.latest));
  await machine.until((snapshot) => !tight || takenSince(snapshot, sinceMs), SAMPLER_TIMEOUT_MS, stopped);
  const before = machine.latest;

  const processes: JobProcess[] = [];
  const refused: Result[] = [];
  for (const job of jobs) {
    const noRoom = before && whyNoRoomNow(job, before);
    const freeBytes = before ? freeBytesNow(job, before) : undefined;
    if (context.stopping().has(job.id)) refused.push(bareResult(job, "stopped", STOPPED));
    else if (noRoom) refused.push(bareResult(job, "skipped", noRoom, { problem: "no-room" }));
    else processes.push(new JobProcess({ ...job, freeBytes }, threadsFor(job, before), warm));
  }
  const followed = processes.map((running) => follow(running, context, before));
  for (const result of refused) await context.finish(result);
  await Promise.all(processes.map((running) => running.ready));
  // Taking the inventory starts programs, which should not happen while we measure.
  const over = (): boolean => processes.every(({ record }) => record.facts.status);
  await machine.until(({ host }) => host.os !== null, SAMPLER_TIMEOUT_MS, over);
  markMeasuring(context.stateDir, true);
  for (const running of processes) {
    running.go();
    if (inTurn) await running.ended;
  }
  await Promise.all(followed);
  markMeasuring(context.stateDir, false);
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
export async function runGroup(
  group: readonly Job[],
  context: ExecutorContext,
  options: GroupOptions & { sinceMs?: number } = {},
): Promise<void> {
  const { sinceMs = Date.now() } = options;
  for (const job of group)
    if (job.skipReason !== null) await context.finish(bareResult(job, "skipped", job.skipReason));
  const jobs = group.filter(({ skipReason }) => skipReason === null);
  for (const { id } of jobs) context.markStarted(id);
  const searches = new Map<string, Result["batchSearch"]>();
  const finish = (result: Result): Promise<void> => context.finish({ ...result, batchSearch: searches.get(result.id) });
  const settled: Job[] = [];
  for (const job of jobs) {
    const unreadable = whyUnreadable(job);
    const param = unreadable ? undefined : searchedBatch(job);
    if (unreadable) await finish(bareResult(job, "failed", unreadable));
    else if (!param) settled.push(job);
    else {
      const startedAt = new Date().toISOString();
      const stopped = (): boolean => context.stopping().has(job.id);
      await context.machine.until((snapshot) => takenSince(snapshot, sinceMs), SAMPLER_TIMEOUT_MS, stopped);
      const snapshot = context.machine.latest;
      const report = (progress: Progress): void => context.report(job.id, { ...progress, startedAt });
      const whenStopped = (end: () => void): (() => void) => context.whenStopped(job.id, end);
      const trials = trialsOf(job, param.name, {
        snapshot,
        threads: threadsFor(job, snapshot),
        sharers: jobs.length,
        whenStopped,
        report,
      });
      const { search, outcome } = await searchBatch(param, job.options.quick, trials);
      searches.set(job.id, search);
      if ("batch" in outcome) settled.push({ ...job, params: { ...job.params, [param.name]: outcome.batch } });
      else
        await finish(
          bareResult(job, outcome.status, outcome.status === "stopped" ? STOPPED : outcome.reason, { startedAt }),
        );
    }
  }
  if (settled.length > 0)
    await runTogether(settled, { ...context, finish }, searches.size > 0 ? Date.now() : sinceMs, options);
}

export const benchmarkExecutor: Executor = { run: runGroup };
