import type { Job, Progress } from "../core/job.ts";
import type { Result } from "../core/result.ts";
import type { MachineWatch } from "../telemetry/machine-watch.ts";

/** What the runner gives an executor to work with. */
export interface ExecutorContext {
  stateDir: string;
  machine: MachineWatch;
  /** The jobs that someone has asked to stop. */
  stopping(): Set<string>;
  /** Calls `end` once someone has asked to stop this job, unless the function that it gives was called first. */
  whenStopped(id: string, end: () => void): () => void;
  /** In words, the queued command or the other user who has this GPU. */
  holderOf(gpuId: string): string | undefined;
  /** Throws if it was started before: no job runs twice. */
  markStarted(id: string): void;
  report(id: string, progress: Progress): void;
  finish(result: Result): Promise<void>;
}

/** Runs one kind of job. */
export interface Executor {
  /** Runs the jobs of one group, and finishes each of them. */
  run(jobs: readonly Job[], context: ExecutorContext): Promise<void>;
  /** Called between groups, with the group that comes next, if any. `machine` is null until there has been a job. */
  between?(next: readonly Job[], stateDir: string, machine: MachineWatch | null): Promise<void>;
}
