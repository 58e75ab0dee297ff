// The runner's side of the user's commands: it starts them, takes over those that are running, and stores their results.
import { closeSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { type CommandJob, isCommand, type Job, type Progress } from "../core/job.ts";
import type { Result } from "../core/result.ts";
import { bareResult, finishOrphan, isOrphan, STOPPED } from "../queue/finish.ts";
import type { QueueView } from "../queue/queue.ts";
import { ResultStore } from "../results/store.ts";
import { listIfThere } from "../system/files.ts";
import { type Leases, leaseKey } from "../system/leases.ts";
import { beyondReach } from "../system/limits.ts";
import { jobEnded, jobRetried } from "../text/work-events.ts";
import { envOf } from "./environment.ts";
import { secretsOf } from "./known-secrets.ts";
import { outlastLeftovers } from "./leftovers.ts";
import { retryAfter } from "./retry.ts";
import { RunFolder } from "./run-folder.ts";
import { type CommandContext, RunningCommand } from "./running.ts";
import { startCommand, submitterOf } from "./start.ts";

/** For the runner that `queue add` has started in this one's place to announce itself. */
const SUCCESSOR_MS = 5000;
const FIRST_READING_MS = 3000;

interface Context extends CommandContext {
  leases: Leases;
  /** Stores it, however long that takes, and tells of it. */
  finish(result: Result): Promise<void>;
  /** With the name by which lists and events know it. */
  named<T extends Job>(job: T): T;
  /** A GPU has been taken or given back. */
  changed(job: Job): void;
}

/** What is noted in a run's folder once it has a result, for as long as its processes keep its GPUs. */
interface LeftBehind {
  job: CommandJob;
  progress: Progress;
  failed: boolean;
  endedAtMs: number;
}

export class Commands {
  private readonly context: Context;
  private readonly runs = new Map<string, { run: RunningCommand; ended: boolean }>();
  private readonly complaints = new Map<string, string>();
  private resumed = false;
  private left = false;

  constructor(context: Context) {
    this.context = context;
  }

  get busy(): boolean {
    return this.runs.size > 0;
  }

  /** All are past their start, where things change fast. */
  get settled(): boolean {
    return this.busy && [...this.runs.values()].every(({ run }) => run.settled);
  }

  /** Those that have GPUs: they run, or have ended and left processes behind. */
  holders(): { job: Job; ended: boolean }[] {
    return [...this.runs.values()].map(({ run, ended }) => ({ job: run.job, ended }));
  }

  /** Before another runner takes them over. This one then stores no result, so that none is stored twice. */
  leave(): void {
    this.left = this.busy;
    for (const { run, ended } of this.runs.values()) if (!ended) run.save();
  }

  /** Takes over those that nobody follows, and passes on stops. */
  tend({ jobs, stopping }: QueueView): void {
    const { queue, named, note } = this.context;
    for (const entry of jobs) {
      if (entry.status !== "running") break;
      const { job, progress } = entry;
      if (!isCommand(job)) continue;
      if (progress?.kept && !this.runs.has(job.id))
        this.follow(new RunningCommand(named(job), progress, this.context), progress);
      else if (!progress?.kept && isOrphan(entry)) {
        finishOrphan(queue, entry);
        const result = new ResultStore(queue.stateDir).read(job.id);
        if (result) note(jobEnded(result));
      }
      if (stopping.has(job.id)) this.runs.get(job.id)?.run.stop({ status: "stopped", reason: STOPPED });
    }
    if (!this.resumed) this.resumeLeftovers();
    this.resumed = true;
  }

  private resumeLeftovers(): void {
    const { runsFolder } = this.context.queue;
    for (const id of listIfThere(runsFolder).filter((each) => !this.runs.has(each))) {
      const folder = new RunFolder(join(runsFolder, id));
      const left = folder.read<LeftBehind>("left");
      if (left)
        this.track(new RunningCommand(left.job, left.progress, this.context), true, (run) =>
          outlastLeftovers(run, left.failed, left.endedAtMs),
        );
      else this.release(id, folder);
    }
  }

  /** `job` has its GPUs, or a reason to skip it. One that cannot start just now stays in the queue. */
  async start(placed: CommandJob, hasSuccessor: boolean): Promise<void> {
    const { queue, machine, leases, finish, named } = this.context;
    if (placed.skipReason !== null) return finish(bareResult(placed, "skipped", placed.skipReason));
    const job = named(placed);
    const submitter = submitterOf(job, queue);
    if (typeof submitter === "string") return finish(bareResult(job, "failed", submitter));
    const mayBeReplaced = hasSuccessor || Math.abs(Date.now() - Date.parse(job.queuedAt)) < SUCCESSOR_MS;
    if (mayBeReplaced && beyondReach(submitter.surroundings.limits, process.pid).length > 0) return;
    const taken = job.devices.length > 0 ? leases.take(job.devices.map(leaseKey), job.id) : "unavailable";
    if (taken === "taken") return;
    const lease = taken === "unavailable" ? null : taken;
    try {
      const before = machine.latest;
      const progress = startCommand(job, submitter, { queue, gpus: before?.gpus ?? [], lease });
      const run = new RunningCommand(job, progress, this.context, before);
      const { variables, commands } = submitter.surroundings;
      run.secrets = secretsOf(job.command.argv, envOf([...variables, ...(commands[job.id]?.set ?? [])]));
      this.follow(run, progress);
      this.complaints.delete(job.id);
      this.context.changed(job);
    } catch (error) {
      leases.release(job.id);
      if (this.complaints.get(job.id) !== messageOf(error))
        console.error(`Cannot start ${job.id} yet: ${messageOf(error)}`);
      this.complaints.set(job.id, messageOf(error));
    } finally {
      if (lease !== null) closeSync(lease);
    }
  }

  private release(id: string, folder: RunFolder): void {
    this.context.leases.release(id);
    try {
      folder.remove();
    } catch {
      // The next runner removes it.
    }
  }

  /** After an error, as from a disk, it is taken over afresh at the next look. */
  private track(run: RunningCommand, ended: boolean, work: (run: RunningCommand) => Promise<void>): void {
    const { id } = run.job;
    this.runs.set(id, { run, ended });
    void work(run)
      .then(() => this.release(id, run.folder))
      .catch((error) => console.error(`Cannot follow ${id}: ${messageOf(error)}`))
      .finally(() => {
        this.runs.delete(id);
        this.context.changed(run.job);
      });
  }

  private follow(followed: RunningCommand, progress: Progress): void {
    const { queue, machine, finish, note } = this.context;
    this.track(followed, false, async (run) => {
      const { job } = run;
      const result = await run.result();
      await machine.until(
        () => true,
        FIRST_READING_MS,
        () => false,
      );
      if (this.left) return new Promise(() => {});
      const retry = retryAfter(job, result, machine.latest, run.log.endOffset());
      if (retry && typeof retry !== "string") {
        await run.endProcesses(run.processes.look().alive);
        queue.requeue(job.id, [
          ...job.command.attempts.filter(({ startedAt }) => startedAt !== retry.startedAt),
          retry,
        ]);
        return note(jobRetried(job, retry));
      }
      const left: LeftBehind = { job, progress, failed: result.status !== "ok", endedAtMs: Date.now() };
      if (run.processes.alive.length > 0) run.folder.note("left", left);
      await finish({ ...result, notes: [...result.notes, ...(retry ? [retry] : [])] });
      this.runs.set(job.id, { run, ended: true });
      await outlastLeftovers(run, left.failed, left.endedAtMs);
    });
  }
}
