// All that the screen can ask of the rest of the program. The CLI hands it in.
import type { CheckState } from "../core/check.ts";
import type { ResultFilter } from "../core/filter.ts";
import type { FullReport } from "../core/full-report.ts";
import type { Job, QueueState } from "../core/job.ts";
import type { Param } from "../core/params.ts";
import type { Gpu, GpuProcess, Snapshot } from "../core/reading.ts";
import type { Recording } from "../core/recording.ts";
import type { RunRequest } from "../core/request.ts";
import type { Result } from "../core/result.ts";

export interface Catalog {
  workloads: readonly {
    name: string;
    summary: string;
    params: readonly Param[];
    data?: { help: string };
    /** The entry that runs a file, whose parameters depend on that file. */
    paramsOf?(path: string): readonly Param[];
  }[];
  engines: string[];
}

/** Each of these may throw a UserError, which is shown. */
export interface Runs {
  look(): QueueState;
  /** The latest results, oldest first, or null when they have not changed since the last call. */
  results(): { results: Result[]; problems: string[] } | null;
  find(filter: ResultFilter, limit: number, known: readonly Result[]): { results: Result[]; older: number };
  delete(id: string): void;
  /** The latest check. */
  check(): CheckState | null;
  startCheck(snapshot: Snapshot | null): Promise<void>;
  move(id: string, places: number): void;
  catalog(): Catalog;
  jobsFor(request: RunRequest, snapshot: Snapshot | null): Promise<Job[]>;
  submit(jobs: Job[]): void | Promise<void>;
  stop(ids: string[]): void | Promise<void>;
  pause(): void;
  resume(): void;
}

export interface Live {
  kind: "live";
  intervalMs: number;
  readonly: boolean;
  watch(onSnapshot: (snapshot: Snapshot) => void): void;
  /** The device to start on, by the user's settings, and what is amiss with those. */
  firstSelection(snapshot: Snapshot): { id?: string; warning?: string };
  runs: Runs;
  fullReport(gpu: Gpu, signal: AbortSignal): Promise<FullReport>;
  /** Why a process may not be signalled, or null. */
  signalRefusal(target: GpuProcess): string | null;
  signal(target: GpuProcess, signal: NodeJS.Signals): void;
}

export interface RemoteListener {
  /** Its link, queue or results have changed. */
  changed(): void;
  /** Something that it was asked to do has failed. */
  failed(error: unknown): void;
}

/** Another machine. */
export interface Remote extends Live {
  name: string;
  /** Why it cannot be reached, or null. */
  trouble: string | null;
  /** Why it can only be watched, or null. */
  absence: string | null;
  listener: RemoteListener;
  /** Results are large, so a host sends them only once it has been looked at. */
  watchResults(): void;
}

/** A replay is handed nothing that could start a run or send a signal. */
export interface Replay {
  kind: "replay";
  name: string;
  recording: Recording;
}

export type Services = Live | Replay;
