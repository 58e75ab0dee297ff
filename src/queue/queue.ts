// The queue is a folder. Each submission is one file that never changes, so a sweep is queued whole or not at all.
// What has happened to a job is told by marks beside it: ID.started (which holds its progress), ID.retried, ID.stop and
// ID.done. Jobs run in the order they were queued, after those that the file `order` lists.

import { closeSync, existsSync, fstatSync, openSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { type Attempt, attemptSchema } from "../core/command.ts";
import { UserError } from "../core/errors.ts";
import { type Job, type Progress, progressSchema, type QueuedJob, type QueueState, withDevices } from "../core/job.ts";
import { grouped } from "../core/pairing.ts";
import { listIfThere, makePrivateFolder, parseJson, readIfThere, writePrivate, writeWhole } from "../system/files.ts";
import { watchFolder } from "../system/folder-watch.ts";
import { ownPartOf } from "../system/host-folder.ts";
import { allocationOf } from "../system/slurm.ts";
import { formatSubmission, parseSubmission } from "./submission.ts";

/** `only` names the jobs that are held; null holds all, later ones too. */
const pauseSchema = z.object({ reason: z.string(), only: z.array(z.string()).nullable() });
const orderSchema = z.array(z.string());
/** Each reason, and the jobs that wait for it. */
const heldSchema = z.array(z.tuple([z.string(), z.array(z.string())]));
const MARKS = ["started", "retried", "held", "stop", "done", "env", "kept"] as const;
/** How soon a stop is noticed where the kernel does not tell of it. */
const STOP_POLL_MS = 500;

type Mark = (typeof MARKS)[number];
type Pause = z.infer<typeof pauseSchema>;

export interface QueueView extends QueueState {
  /** Unfinished jobs that someone has asked to stop. */
  stopping: Set<string>;
  /** The jobs that are held were waiting at a crash. */
  pausedByCrash: boolean;
  /** Files that this version cannot read. They are left alone. */
  unreadable: string[];
  /** Why the runner cannot store what it does, as on a full disk. */
  unwritable?: string;
}

export class Queue {
  readonly stateDir: string;
  /** The Slurm job step that it belongs to. */
  readonly allocation: string | null;
  /** The folder that holds it and its lock. */
  readonly home: string;
  private readonly folder: string;
  private submissions = new Map<string, Job[] | null>();
  private readonly submissionOf = new Map<string, string>();

  constructor(stateDir: string, allocation: string | null = allocationOf(process.env)?.key ?? null) {
    this.stateDir = stateDir;
    this.allocation = allocation;
    this.home = allocation === null ? ownPartOf(stateDir) : join(stateDir, "slurm", allocation);
    this.folder = join(this.home, "queue");
  }

  private mark(id: string, mark: Mark): string {
    return join(this.folder, `${id}.${mark}`);
  }

  /** Where the runs of its commands have their folders. */
  get runsFolder(): string {
    return join(this.home, "running");
  }

  startedMark(id: string): string {
    return this.mark(id, "started");
  }

  /** `surroundings` are its commands'. `all` may hold secrets, and is kept only while one of them may still start. */
  submit(jobs: readonly Job[], surroundings?: { all: string; withoutSecrets: string }): void {
    const id = jobs[0]?.id;
    if (id === undefined) return;
    makePrivateFolder(this.folder);
    try {
      if (surroundings) {
        // Its owner is the user whom the commands run as, so root keeps its own.
        writeWhole(this.mark(id, "env"), surroundings.all, { keepOwner: true });
        writeWhole(this.mark(id, "kept"), surroundings.withoutSecrets);
      }
      writeWhole(join(this.folder, `${id}.json`), formatSubmission(jobs));
    } catch (error) {
      for (const mark of ["env", "kept"] as const) if (existsSync(this.mark(id, mark))) rmSync(this.mark(id, mark));
      throw error;
    }
  }

  /** The file with a command's surroundings, which its whole submission shares. */
  surroundingsFile(id: string, which: "env" | "kept"): string {
    if (!this.submissionOf.has(id)) this.list();
    return this.mark(this.submissionOf.get(id) ?? id, which);
  }

  /** Changes whenever the queue does, but not always twice in one tick of the file system's clock. */
  stamp(): number {
    if (!existsSync(this.folder)) return 0;
    // An NFS client asks the server when a folder is opened.
    const descriptor = openSync(this.folder, "r");
    const { mtimeMs } = fstatSync(descriptor);
    closeSync(descriptor);
    return mtimeMs;
  }

  private list(): Set<string> {
    const names = listIfThere(this.folder).sort();
    const known = this.submissions;
    this.submissions = new Map();
    for (const name of names.filter((each) => each.endsWith(".json"))) {
      const text = known.has(name) ? "" : readIfThere(join(this.folder, name));
      if (text === null) continue;
      const jobs = known.has(name) ? (known.get(name) ?? null) : parseSubmission(text);
      this.submissions.set(name, jobs);
      if (!known.has(name)) for (const { id } of jobs ?? []) this.submissionOf.set(id, name.replace(/\.json$/, ""));
    }
    for (const [name, jobs] of known)
      if (!this.submissions.has(name)) for (const { id } of jobs ?? []) this.submissionOf.delete(id);
    return new Set(names);
  }

  read(): QueueView {
    const names = this.list();
    const pause = names.has("paused") ? this.readPause() : null;
    const paused = new Set(pause?.only);
    const reasons = names.has("held") ? this.readFile(heldSchema, join(this.folder, "held")) : [];
    const heldBy = new Map(reasons?.flatMap(([reason, ids]) => ids.map((id) => [id, reason])));
    const unfinished = [...this.submissions.values()]
      .flatMap((jobs) => jobs ?? [])
      .filter(({ id }) => !names.has(`${id}.done`));
    const jobs = unfinished.map((queued): QueuedJob => {
      const { id } = queued;
      const job = names.has(`${id}.retried`) ? this.withAttempts(queued) : queued;
      if (!names.has(`${id}.started`))
        return { status: "waiting", job, paused: pause?.only === null || paused.has(id), heldBy: heldBy.get(id) };
      const progress = this.progressOf(id);
      return { status: "running", job: progress?.devices ? withDevices(job, progress.devices) : job, progress };
    });
    const order = names.has("order") ? this.readFile(orderSchema, join(this.folder, "order")) : [];
    const places = new Map(order?.map((id, place) => [id, place]));
    const rank = ({ status, job }: QueuedJob): number =>
      status === "running" ? -1 : (places.get(job.id) ?? places.size);
    const holds = pause?.only === null || jobs.some((entry) => entry.status === "waiting" && entry.paused);
    return {
      jobs: jobs.sort((a, b) => rank(a) - rank(b)),
      pauseReason: holds ? (pause?.reason ?? null) : null,
      pausedByCrash: holds && pause?.only !== null,
      stopping: new Set(unfinished.map(({ id }) => id).filter((id) => names.has(`${id}.stop`))),
      unreadable: [...this.submissions].flatMap(([name, read]) => (read ? [] : [join(this.folder, name)])),
    };
  }

  private readFile<T>(schema: z.ZodType<T>, path: string): T | undefined {
    return schema.safeParse(parseJson(readIfThere(path))).data;
  }

  private withAttempts(job: Job): Job {
    const attempts = this.readFile(z.array(attemptSchema), this.mark(job.id, "retried")) ?? [];
    return { ...job, command: job.command && { ...job.command, attempts } };
  }

  /** A command's changes often, and is kept apart so that the queue's own folder is still. */
  private progressOf(id: string): Progress | null {
    const first = this.readFile(progressSchema, this.mark(id, "started"));
    return (first?.kept && this.readFile(progressSchema, join(this.runsFolder, id, "progress"))) || first || null;
  }

  private readPause(): Pause | null {
    const text = readIfThere(join(this.folder, "paused"));
    return text === null
      ? null
      : (pauseSchema.safeParse(parseJson(text)).data ?? { reason: "it was paused", only: null });
  }

  /** Keeps waiting jobs from starting: all of them, or only those named. */
  pause(reason: string, only: string[] | null = null): void {
    if (only !== null && this.readPause()?.only === null) return;
    makePrivateFolder(this.folder);
    writeWhole(join(this.folder, "paused"), JSON.stringify({ reason, only } satisfies Pause));
  }

  /** Moves waiting jobs, together, so many places later, or earlier when that is negative. */
  move(ids: readonly string[], places: number): void {
    const waiting = new Map(
      this.read().jobs.flatMap(({ status, job }) => (status === "waiting" ? [[job.id, job]] : [])),
    );
    for (const id of ids) {
      if (!waiting.has(id)) throw new UserError(`Job ${id} is not waiting, so it cannot be moved.`);
      if (waiting.get(id)?.checkId) throw new UserError("A check's jobs keep their order. Move the others past them.");
    }
    const [all, moved] = [[...waiting.keys()], new Set(ids)];
    const place = Math.max(0, all.findIndex((id) => moved.has(id)) + places);
    writeWhole(
      join(this.folder, "order"),
      JSON.stringify(all.filter((id) => !moved.has(id)).toSpliced(place, 0, ...moved)),
    );
  }

  resume(): void {
    rmSync(join(this.folder, "paused"), { force: true });
  }

  /** Last first, so that stopping one never starts the next. */
  askToStop(ids: readonly string[]): void {
    for (const id of ids.toReversed()) writePrivate(this.mark(id, "stop"), "");
  }

  /** Calls `look` whenever someone may have asked for a stop, until the function that it gives is called. */
  watchStops(look: () => void): () => void {
    return watchFolder(this.folder, /\.stop$/, STOP_POLL_MS, look);
  }

  /** The same for anything that a user may do to the queue. */
  watchChanges(look: () => void): () => void {
    return watchFolder(this.folder, /\.(stop|json)$|^(paused|order)$/, STOP_POLL_MS, look);
  }

  // Only the holder of the lock calls what follows.

  /** Throws if it was started before: no job runs twice. With `progress`, the mark is whole or absent, and outlasts a power cut. */
  markStarted(id: string, progress?: Progress): void {
    const mark = this.mark(id, "started");
    if (progress && !existsSync(mark)) writeWhole(mark, JSON.stringify(progress));
    else writePrivate(mark, "", "wx");
  }

  report(id: string, progress: Progress): void {
    writeWhole(this.mark(id, "started"), JSON.stringify(progress), { durable: false });
  }

  /** What each waiting job waits for, by its id. */
  markHeld(heldBy: ReadonlyMap<string, string>): void {
    const reasons = [...grouped([...heldBy], ([, reason]) => reason)].map(([why, all]) => [why, all.map(([id]) => id)]);
    if (reasons.length > 0) writeWhole(join(this.folder, "held"), JSON.stringify(reasons), { durable: false });
    else rmSync(join(this.folder, "held"), { force: true });
  }

  /** It waits again, in its old place. */
  requeue(id: string, attempts: readonly Attempt[]): void {
    writeWhole(this.mark(id, "retried"), JSON.stringify(attempts));
    rmSync(this.mark(id, "started"), { force: true });
  }

  markDone(id: string): void {
    writePrivate(this.mark(id, "done"), "");
  }

  /**
   * Removes submissions whose jobs are all done, and variables that no job can still need. A submission goes before its
   * marks, or its jobs would wait again.
   */
  removeFinished(): void {
    const names = this.list();
    const remove = (name: string): unknown => names.has(name) && rmSync(join(this.folder, name), { force: true });
    const isDone = ({ id }: Job): boolean => names.has(`${id}.done`);
    const isLastRun = (job: Job): boolean => isDone(job) || (names.has(`${job.id}.started`) && !job.command?.retries);
    for (const [name, jobs] of this.submissions) {
      if (jobs?.every(isLastRun)) remove(name.replace(/json$/, "env"));
      if (!jobs?.every(isDone)) continue;
      remove(name);
      for (const { id } of jobs) for (const mark of MARKS) remove(`${id}.${mark}`);
    }
    if (this.submissions.size === 0) remove("order");
  }
}
