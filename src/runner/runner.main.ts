// Works through the queue, one job or group at a time, and ends when there is nothing to do.

import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { withMachine } from "../bench/assemble.ts";
import type { Executor, ExecutorContext } from "../bench/executor.ts";
import { benchmarkExecutor } from "../bench/run-group.ts";
import { checkExecutor } from "../check/executor.ts";
import { messageOf } from "../core/errors.ts";
import type { Job, JobKind } from "../core/job.ts";
import type { Result } from "../core/result.ts";
import { hasWork } from "../queue/client.ts";
import { bareResult, finish, recover, STOPPED } from "../queue/finish.ts";
import { FreeWatch } from "../queue/free-watch.ts";
import { takeLock } from "../queue/lock.ts";
import { Queue } from "../queue/queue.ts";
import { stepHasEnded } from "../queue/slurm-queues.ts";
import { Recorder } from "../record/recorder.ts";
import { watchBuild } from "../system/programs.ts";
import { MachineWatch } from "../telemetry/machine-watch.ts";
import { jobEnded } from "../text/work-events.ts";

const EXECUTORS: Record<JobKind, Executor> = { benchmark: benchmarkExecutor, check: checkExecutor() };
const RETRY_MS = 1000;
const WAIT_MS = 50;

const queue = new Queue(process.argv[2] as string);
const wasReplaced = watchBuild();
const freeWatch = new FreeWatch();
const recorder = new Recorder({ stateDir: queue.stateDir, role: "runner", intervalMs: 500 });
let machine: MachineWatch | null = null;

/** A result that cannot be written, on a full disk say, is kept here until it can. */
async function store(result: Result): Promise<void> {
  for (let attempt = 0; existsSync(queue.stateDir); attempt++) {
    try {
      finish(queue, withMachine(result, machine?.latest ?? null));
      // A check has one event for all its jobs.
      if (!result.checkId) recorder.note(jobEnded(result));
      return;
    } catch (error) {
      if (attempt === 0) console.error(`Cannot store ${result.id} yet: ${messageOf(error)}`);
      await delay(RETRY_MS);
    }
  }
}

/** Also ends the waiting jobs among them, so that those need not wait their turn to be stopped. */
function stopping(): Set<string> {
  // Nobody could read or stop a job whose state directory is gone.
  if (!existsSync(queue.stateDir)) process.exit(1);
  // Without cgroups, Slurm loses track of a detached process, which would go on in another job's allocation.
  if (stepHasEnded(queue)) queue.askToStop(queue.read().jobs.map(({ job }) => job.id));
  const view = queue.read();
  for (const { status, job } of view.jobs) {
    if (status !== "waiting" || !view.stopping.has(job.id)) continue;
    attempt(() => finish(queue, withMachine(bareResult(job, "stopped", STOPPED), machine?.latest ?? null)));
  }
  return view.stopping;
}

/** For writes that are soon made again. */
function attempt(write: () => void): void {
  try {
    write();
  } catch {
    // A full disk must not end the job that is running.
  }
}

function watched(): MachineWatch {
  if (!machine) {
    machine = new MachineWatch(queue.stateDir);
    machine.listeners.add((snapshot) => freeWatch.add(snapshot)).add((snapshot) => recorder.add(snapshot));
  }
  return machine;
}

/** The first job that may start, with the rest of its group. One that waits for its GPU lets later ones pass. */
function nextGroup(): Job[] {
  const { jobs, stopping: stopped } = queue.read();
  const ready: Job[] = [];
  const heldGroups = new Set<string | null>();
  for (const entry of jobs) {
    const { job } = entry;
    if (entry.status !== "waiting" || entry.paused || stopped.has(job.id)) continue;
    watched();
    const heldBy = freeWatch.holds(job);
    if (heldBy === null) ready.push(job);
    else if (job.group !== null) heldGroups.add(job.group);
    if ((heldBy ?? undefined) !== entry.heldBy) attempt(() => queue.markHeld(job.id, heldBy ?? ""));
  }
  const first = ready.find(({ group }) => !heldGroups.has(group));
  return ready.filter((job) => job === first || (job.group !== null && job.group === first?.group));
}

async function between(next: readonly Job[]): Promise<void> {
  for (const executor of Object.values(EXECUTORS)) await executor.between?.(next, queue.stateDir, machine);
}

function contextOf(): ExecutorContext {
  return {
    stateDir: queue.stateDir,
    machine: watched(),
    stopping,
    whenStopped: (id, end) => queue.watchStops(() => stopping().has(id) && end()),
    markStarted: (id) => queue.markStarted(id),
    finish: store,
    report: (id, progress) => attempt(() => queue.report(id, progress)),
  };
}

/** This runner's code and that of the processes it would start no longer match. The next runner is the new one. */
function pauseForUpgrade(): void {
  const waiting = queue.read().jobs.flatMap(({ status, job }) => (status === "waiting" ? job.id : []));
  queue.pause("gpubench-tui was replaced or removed while they waited", waiting);
}

async function work(): Promise<void> {
  while (hasWork(queue.read())) {
    stopping();
    await between(nextGroup());
    // That may have taken a while, in which someone may have stopped or paused these.
    const next = nextGroup();
    if (!next[0]) await delay(WAIT_MS);
    else if (wasReplaced()) return pauseForUpgrade();
    else {
      await EXECUTORS[next[0].kind].run(next, contextOf());
      queue.removeFinished();
    }
  }
  queue.removeFinished();
  await between([]);
}

// Someone who queued a job just as we finished saw the lock held and started no runner, so look again after releasing.
do {
  const lock = takeLock(queue.home);
  if (!lock) break;
  recover(queue, lock.afterCrash);
  await work();
  lock.release();
} while (!wasReplaced() && hasWork(queue.read()));
(machine as MachineWatch | null)?.stop();
await recorder.close();
process.exit(0);
