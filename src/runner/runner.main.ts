// Works through the queue, and ends when there is nothing to do. Benchmarks run one job or group at a time, and commands beside them.

import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { withMachine } from "../bench/assemble.ts";
import type { Executor, ExecutorContext } from "../bench/executor.ts";
import { benchmarkExecutor } from "../bench/run-group.ts";
import { checkExecutor } from "../check/executor.ts";
import { failedGpuIds, finishedChecks } from "../check/finished.ts";
import { commandExecutor, tendCommands } from "../command/executor.ts";
import type { Job, JobKind } from "../core/job.ts";
import type { Result } from "../core/result.ts";
import { hasWork } from "../queue/client.ts";
import { bareResult, finish, finishPatiently, recover, STOPPED } from "../queue/finish.ts";
import { FreeWatch } from "../queue/free-watch.ts";
import { takeLock } from "../queue/lock.ts";
import { Queue } from "../queue/queue.ts";
import { stepHasEnded } from "../queue/slurm-queues.ts";
import { Recorder } from "../record/recorder.ts";
import { ResultStore } from "../results/store.ts";
import { watchBuild } from "../system/programs.ts";
import { MachineWatch } from "../telemetry/machine-watch.ts";
import { withAlongside } from "../text/command.ts";
import { checkEnded, jobEnded } from "../text/work-events.ts";
import { type Schedule, schedule } from "./schedule.ts";

/** Between looks at the queue: with nothing running, beside commands, which may run for weeks, and beside a benchmark. */
const WAIT_MS = { idle: 50, commands: 250, benchmark: 500 };

const queue = new Queue(process.argv[2] as string);
const results = new ResultStore(queue.stateDir);
const checks = finishedChecks(queue.stateDir);
const wasReplaced = watchBuild();
const freeWatch = new FreeWatch();
const recorder = new Recorder({ stateDir: queue.stateDir, role: "runner", intervalMs: 500 });
const EXECUTORS: Record<JobKind, Executor> = {
  benchmark: benchmarkExecutor,
  check: checkExecutor({ onVerdict: (report) => recorder.note(checkEnded(report)) }),
  command: commandExecutor,
};
let machine: MachineWatch | null = null;
/** The benchmarks that run, the commands that have run beside them, and the check that was begun last. */
let current: { group: Job[]; alongside: Map<string, Job>; checkId?: string } = { group: [], alongside: new Map() };
let runningCommands: Job[] = [];

async function store(result: Result): Promise<void> {
  const alongside = result.command || !result.startedAt ? [] : [...current.alongside.values()];
  await finishPatiently(queue, withAlongside(withMachine(result, machine?.latest ?? null), alongside));
  // A check has one event for all its jobs.
  if (!result.checkId) recorder.note(jobEnded(result));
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

/** A full disk or a damaged file must not end the job that is running. Writes are soon made again. */
function attempt<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch {
    return undefined;
  }
}

function watched(): MachineWatch {
  if (!machine) {
    machine = new MachineWatch(queue.stateDir);
    machine.listeners.add((snapshot) => freeWatch.add(snapshot)).add((snapshot) => recorder.add(snapshot));
  }
  return machine;
}

/** A command stores its own result, so its end is only seen. */
function noteCommands(now: Job[]): void {
  for (const { id } of runningCommands.filter((job) => now.every((other) => other.id !== job.id))) {
    const result = attempt(() => results.read(id));
    if (result) recorder.note(jobEnded(result));
    attempt(() => queue.removeFinished());
  }
  runningCommands = now;
  for (const job of now) current.alongside.set(job.id, job);
}

/** Also tells each waiting job what holds it. */
function plan(): Schedule {
  const { jobs, stopping: stopped } = queue.read();
  noteCommands(jobs.flatMap(({ status, job }) => (status === "running" && job.command ? job : [])));
  const running = [...runningCommands, ...current.group];
  freeWatch.noteOurs(running.flatMap(({ devices }) => devices.map(({ id }) => id)));
  const waiting = jobs.flatMap((entry) =>
    entry.status === "waiting" && !entry.paused && !stopped.has(entry.job.id) ? entry : [],
  );
  if (waiting.length + running.length > 0) watched();
  const failed = waiting.some(({ job }) => job.command) ? attempt(() => failedGpuIds(checks())) : undefined;
  const planned = schedule({
    waiting: waiting.map(({ job }) => job),
    running,
    checkId: current.checkId,
    availability: (id) => freeWatch.of(id),
    failedCheck: (id) => failed?.has(id) ?? false,
    statusOf: (id) =>
      jobs.some(({ job }) => job.id === id) ? "unfinished" : (attempt(() => results.read(id)?.status) ?? null),
  });
  for (const { job, heldBy } of waiting) {
    const why = planned.heldBy.get(job.id);
    if (why !== heldBy) attempt(() => queue.markHeld(job.id, why ?? ""));
  }
  return planned;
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
    commandOn: (gpuId) => runningCommands.find(({ devices }) => devices.some(({ id }) => id === gpuId)),
    markStarted: (id, progress) => queue.markStarted(id, progress),
    finish: store,
    report: (id, progress) => attempt(() => queue.report(id, progress)),
  };
}

async function runNextGroup(): Promise<void> {
  await between(plan().group);
  // That may have taken a while, in which someone may have stopped or paused these.
  const { group } = plan();
  if (!group[0] || wasReplaced()) return delay(runningCommands.length > 0 ? WAIT_MS.commands : WAIT_MS.idle);
  const alongside = new Map(runningCommands.map((job) => [job.id, job]));
  current = { group, alongside, checkId: group[0].checkId };
  await EXECUTORS[group[0].kind].run(group, contextOf());
  freeWatch.noteOurs(group.flatMap(({ devices }) => devices.map(({ id }) => id)));
  current.group = [];
  queue.removeFinished();
}

/** This runner's code and that of the processes it would start no longer match. The next runner is the new one. */
function pauseForUpgrade(): void {
  const waiting = queue.read().jobs.flatMap(({ status, job }) => (status === "waiting" ? job.id : []));
  if (waiting.length > 0) queue.pause("gpubench-tui was replaced or removed while they waited", waiting);
}

async function work(): Promise<void> {
  let turn: Promise<unknown> | null = null;
  while (turn || hasWork(queue.read())) {
    stopping();
    attempt(() => tendCommands(queue));
    if (!wasReplaced()) {
      // All take their GPUs before any waits.
      await Promise.all(plan().commands.map((job) => EXECUTORS[job.kind].run([job], contextOf())));
    } else if (!turn) {
      pauseForUpgrade();
      break;
    }
    turn ??= runNextGroup().then(() => {
      turn = null;
    });
    await Promise.race([turn, delay(WAIT_MS.benchmark)]);
  }
  plan();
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
