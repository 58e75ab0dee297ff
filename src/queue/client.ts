import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../core/errors.ts";
import type { Job } from "../core/job.ts";
import { readonlyRefusal } from "../core/readonly.ts";
import { MIB } from "../core/units.ts";
import { giveToFolderOwner, PRIVATE_FILE } from "../system/files.ts";
import { beyondReach, type Limits, limitsOf } from "../system/limits.ts";
import { programPath } from "../system/programs.ts";
import { usingStateDir, whyUnwritable } from "../system/state-dir.ts";
import { isOrphan, recover } from "./finish.ts";
import { lockHolder, lockState, successorHome, takeLock } from "./lock.ts";
import { Queue, type QueueView } from "./queue.ts";
import { closeEndedQueues, tieToStep } from "./slurm-queues.ts";

/** How long a runner that was just started has to take the lock before another is tried. */
const START_MS = 3000;
/** Ten of the largest sweeps. */
export const MAX_JOBS = 10_000;
const MAX_FAILED_STARTS = 3;
const CLOSE_EVERY_MS = 5000;
const PROBE_EVERY_MS = 3000;

export function hasWork(view: QueueView): boolean {
  return view.stopping.size > 0 || view.jobs.some((entry) => entry.status === "running" || !entry.paused);
}

/** The queue as a TUI or a command uses it. Whoever looks at it also sees that a runner is there when one is needed. */
export class QueueClient {
  private readonly queue: Queue;
  private readonly readonly: boolean;
  private startedAtMs = Number.NEGATIVE_INFINITY;
  private failedStarts = 0;
  private lastFailure = "";
  private probe: { atMs: number; why?: string } = { atMs: performance.now() };
  private closedAtMs = Number.NEGATIVE_INFINITY;

  constructor(stateDir: string, { readonly = false } = {}) {
    this.queue = new Queue(stateDir);
    this.readonly = readonly;
  }

  look(): QueueView {
    return usingStateDir(this.queue.stateDir, () => {
      if (!this.readonly && performance.now() - this.closedAtMs > CLOSE_EVERY_MS) {
        this.closedAtMs = performance.now();
        closeEndedQueues(this.queue.stateDir);
      }
      const view = this.queue.read();
      if (this.readonly || view.jobs.length === 0) return view;
      const holder = lockHolder(this.queue.home);
      if (holder?.takesOurJobs) this.failedStarts = 0;
      else if (holder && hasWork(view)) this.startSuccessor();
      if (holder) {
        const heldBy = `the runner of another version (PID ${holder.pid}) to finish its jobs`;
        const jobs = holder.takesOurJobs
          ? view.jobs
          : view.jobs.map((entry) =>
              entry.status === "waiting" ? { ...entry, heldBy: entry.heldBy ?? heldBy } : entry,
            );
        return { ...view, jobs, unwritable: this.probeDisk() };
      }
      const repaired = this.repair(view);
      if (hasWork(repaired)) this.startRunner();
      return repaired;
    });
  }

  /** Of these limits, what the runner cannot give a command. One that has less than we do is asked to make way. */
  grant(limits: Limits | null): string[] {
    const holder = this.readonly ? null : lockHolder(this.queue.home);
    const lacks = holder ? beyondReach(limits, holder.pid) : [];
    if (!holder || lacks.length === 0 || beyondReach(limitsOf(holder.pid), process.pid).length > 0) return lacks;
    this.startedAtMs = Number.NEGATIVE_INFINITY;
    usingStateDir(this.queue.stateDir, () => this.startSuccessor());
    return [];
  }

  submit(jobs: readonly Job[], surroundings?: Parameters<Queue["submit"]>[1]): void {
    this.change(() => {
      // A job that Slurm requeues has its old number.
      closeEndedQueues(this.queue.stateDir);
      // First, so that a crash of the past does not hold these jobs too.
      const { length } = this.repair(this.queue.read()).jobs;
      if (length + jobs.length > MAX_JOBS)
        throw new UserError(
          `The queue holds ${MAX_JOBS} jobs at most, and has ${length}, so none of these ${jobs.length} was queued. Wait for some, or stop them.`,
        );
      tieToStep(this.queue);
      this.queue.submit(jobs, surroundings);
    });
  }

  stop(ids: readonly string[]): void {
    this.change(() => this.queue.askToStop(ids));
  }

  move(ids: readonly string[], places: number): void {
    this.change(() => this.queue.move(ids, places));
  }

  pause(): void {
    this.change(() => this.queue.pause("it was paused by hand"));
  }

  resume(): void {
    this.change(() => {
      this.repair(this.queue.read());
      this.queue.resume();
    });
  }

  private change(write: () => void): void {
    if (this.readonly) throw readonlyRefusal();
    usingStateDir(this.queue.stateDir, write);
    this.startedAtMs = Number.NEGATIVE_INFINITY;
    this.failedStarts = 0;
    this.look();
  }

  /** The runner keeps a result that it cannot write, and has no way to tell of it. */
  private probeDisk(): string | undefined {
    if (performance.now() - this.probe.atMs > PROBE_EVERY_MS) {
      const results = join(this.queue.stateDir, "results");
      const why = whyUnwritable(existsSync(results) ? results : this.queue.stateDir);
      this.probe = { atMs: performance.now(), why };
    }
    return this.probe.why;
  }

  private repair(view: QueueView): QueueView {
    const suspect = lockState(this.queue.home) === "abandoned" || view.jobs.some(isOrphan);
    const lock = suspect ? takeLock(this.queue.home) : null;
    if (!lock) return view;
    recover(this.queue, lock.afterCrash);
    lock.release();
    return this.queue.read();
  }

  private startSuccessor(): void {
    if (lockState(successorHome(this.queue.home)) !== "held") this.startRunner("--take-over");
  }

  private startRunner(...options: string[]): void {
    const logPath = join(this.queue.stateDir, "runner.log");
    if (this.failedStarts >= MAX_FAILED_STARTS) {
      const why = whyUnwritable(this.queue.stateDir) ?? `${logPath} may say why.`;
      throw new UserError(`The runner does not start (${this.lastFailure}), so the jobs are still waiting. ${why}`, 1);
    }
    if (performance.now() - this.startedAtMs < START_MS) return;
    this.startedAtMs = performance.now();
    const full = (statSync(logPath, { throwIfNoEntry: false })?.size ?? 0) > MIB;
    const log = openSync(logPath, full ? "w" : "a", PRIVATE_FILE);
    // In a session of its own, so that a hang-up does not reach it.
    const runner = spawn(process.execPath, [programPath("runner"), this.queue.stateDir, ...options], {
      detached: true,
      stdio: ["ignore", log, log],
      cwd: "/",
    });
    closeSync(log);
    giveToFolderOwner(logPath);
    const failed = (how: string): void => {
      this.failedStarts++;
      this.lastFailure = how;
      this.startedAtMs = Number.NEGATIVE_INFINITY;
    };
    runner.on("error", (error) => failed(error.message));
    runner.on("exit", (status, signal) => {
      if (status !== 0) failed(signal ? `it is ended by ${signal}` : `exit status ${status}`);
    });
    runner.unref();
  }
}
