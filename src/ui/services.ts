// All that the screen can ask of the rest of the program. The CLI hands it in.

import type { CheckReport, CheckState } from "../core/check.ts";
import type { Child } from "../core/child-process.ts";
import type { CommandRequest, LogPart } from "../core/command.ts";
import type { MachineEvent } from "../core/event.ts";
import type { ResultFilter } from "../core/filter.ts";
import type { FullReport } from "../core/full-report.ts";
import type { Job, QueueState } from "../core/job.ts";
import type { Occupancy } from "../core/occupancy.ts";
import type { Comparison } from "../core/pairing.ts";
import type { Param } from "../core/params.ts";
import type { Past } from "../core/past.ts";
import type { Gpu, GpuProcess, Snapshot } from "../core/reading.ts";
import type { Recording } from "../core/recording.ts";
import type { RunRequest } from "../core/request.ts";
import type { Result } from "../core/result.ts";
import type { Answer } from "../core/why.ts";

export interface Catalog {
  workloads: readonly {
    name: string;
    /** What it helps to learn. Those of a group come together. */
    group: string;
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
  /** Like `find`, which on another host gives what it has until the answer comes, but this waits for that. */
  findAll(filter: ResultFilter, limit: number): Promise<{ results: Result[]; older: number }>;
  delete(id: string): void;
  /** The latest check. */
  check(): CheckState | null;
  /** The latest that have finished, oldest first. */
  checks(): CheckReport[];
  startCheck(snapshot: Snapshot | null): Promise<void>;
  move(id: string, places: number): void;
  catalog(): Catalog;
  jobsFor(request: RunRequest, snapshot: Snapshot | null): Promise<Job[]>;
  addCommand(request: CommandRequest): Promise<{ id: string; warning: string | null }>;
  /** What a command has printed from `offset` on. A negative one counts from the end. */
  readLog(id: string, offset: number): Promise<LogPart>;
  submit(jobs: Job[]): void | Promise<void>;
  stop(ids: string[]): void | Promise<void>;
  pause(): void;
  resume(): void;
}

/** This machine's recorder. */
export interface Recorder {
  addWatched(snapshot: Snapshot, events: readonly MachineEvent[], occupancy: Occupancy): void;
  onReported: ((event: MachineEvent) => void) | null;
  onTrouble(message: string): void;
}

export interface Live {
  kind: "live";
  intervalMs: number;
  readonly: boolean;
  watch(onSnapshot: (snapshot: Snapshot) => void): void;
  /** The device to start on, by the user's settings, and what is amiss with those. */
  firstSelection(snapshot: Snapshot): { id?: string; warning?: string };
  runs: Runs;
  past: Past;
  recorder?: Recorder;
  /** Resolves to the whole path of the new file. */
  saveResults(results: readonly Result[], path: string, comparison?: Comparison): Promise<string>;
  /** Gives a function that lists them. */
  followChildren?(target: GpuProcess): () => Child[] | null;
  fullReport(gpu: Gpu, signal: AbortSignal): Promise<FullReport>;
  /** Watches it for some seconds, and keeps the result unless `unkept` says why not. Only on this machine. */
  profile?(target: GpuProcess, stop: AbortSignal): Promise<{ result: Result; unkept: string | null }>;
  /** The answer of the `why` command for these arguments. */
  why(args: readonly string[]): Promise<Answer>;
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
  /** Its first connection has neither brought a reading nor failed. */
  connecting: boolean;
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
  past: Past;
}

export type Services = Live | Replay;
