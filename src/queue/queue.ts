// The queue is a folder. Each submission is one file that never changes, so a sweep is queued whole or not at all.
// What has happened to a job is told by marks beside it: ID.started (which holds its progress), ID.held, ID.stop
// and ID.done. ID.env is a command's environment until it starts. Jobs run in the order they were queued, after those that the file `order` lists.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { UserError } from "../core/errors.ts";
import {
  type Job,
  jobSchema,
  type Progress,
  progressSchema,
  type QueuedJob,
  type QueueState,
  withDevices,
} from "../core/job.ts";
import { listIfThere, makePrivateFolder, parseJson, readIfThere, writePrivate, writeWhole } from "../system/files.ts";
import { watchFolder } from "../system/folder-watch.ts";
import { ownPartOf } from "../system/host-folder.ts";
import { allocationOf } from "../system/slurm.ts";

const submissionSchema = z.object({ schema: z.literal(1), jobs: z.array(jobSchema) });
/** `only` names the jobs that are held; null holds all, later ones too. */
const pauseSchema = z.object({ reason: z.string(), only: z.array(z.string()).nullable() });
const orderSchema = z.array(z.string());
const MARKS = ["started", "held", "stop", "done", "env"] as const;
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

  constructor(stateDir: string, allocation: string | null = allocationOf(process.env)?.key ?? null) {
    this.stateDir = stateDir;
    this.allocation = allocation;
    this.home = allocation === null ? ownPartOf(stateDir) : join(stateDir, "slurm", allocation);
    this.folder = join(this.home, "queue");
  }

  private mark(id: string, mark: Mark): string {
    return join(this.folder, `${id}.${mark}`);
  }

  /** `environment` is the first job's. It may hold secrets, so it is kept apart and only for as long as it is needed. */
  submit(jobs: readonly Job[], environment?: string): void {
    if (!jobs[0]) return;
    makePrivateFolder(this.folder);
    try {
      if (environment !== undefined) writeWhole(this.mark(jobs[0].id, "env"), environment);
      writeWhole(join(this.folder, `${jobs[0].id}.json`), JSON.stringify({ schema: 1, jobs }));
    } catch (error) {
      this.takeEnvironment(jobs[0].id);
      throw error;
    }
  }

  /** Reads it and removes it. */
  takeEnvironment(id: string): string | null {
    const text = readIfThere(this.mark(id, "env"));
    if (text !== null) rmSync(this.mark(id, "env"), { force: true });
    return text;
  }

  private list(): Set<string> {
    const names = listIfThere(this.folder).sort();
    const known = this.submissions;
    this.submissions = new Map();
    for (const name of names.filter((each) => each.endsWith(".json"))) {
      const text = known.has(name) ? "" : readIfThere(join(this.folder, name));
      if (text === null) continue;
      this.submissions.set(name, known.get(name) ?? submissionSchema.safeParse(parseJson(text)).data?.jobs ?? null);
    }
    return new Set(names);
  }

  read(): QueueView {
    const names = this.list();
    const pause = names.has("paused") ? this.readPause() : null;
    const held = new Set(pause?.only);
    const unfinished = [...this.submissions.values()]
      .flatMap((jobs) => jobs ?? [])
      .filter(({ id }) => !names.has(`${id}.done`));
    const jobs = unfinished.map((job): QueuedJob => {
      if (!names.has(`${job.id}.started`)) {
        const heldBy = (names.has(`${job.id}.held`) && readIfThere(this.mark(job.id, "held"))) || undefined;
        return { status: "waiting", job, paused: pause?.only === null || held.has(job.id), heldBy };
      }
      const progress = progressSchema.safeParse(parseJson(readIfThere(this.mark(job.id, "started")))).data ?? null;
      return { status: "running", job: progress?.devices ? withDevices(job, progress.devices) : job, progress };
    });
    const order = names.has("order")
      ? orderSchema.safeParse(parseJson(readIfThere(join(this.folder, "order")))).data
      : [];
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

  /** Moves a waiting job so many places later, or earlier when that is negative. */
  move(id: string, places: number): void {
    const waiting = this.read().jobs.flatMap(({ status, job }) => (status === "waiting" ? [job] : []));
    const job = waiting.find((each) => each.id === id);
    if (!job) throw new UserError(`Job ${id} is not waiting, so it cannot be moved.`);
    if (job.checkId) throw new UserError("A check's jobs keep their order. Move the others past them.");
    const others = waiting.filter((each) => each !== job).map((each) => each.id);
    writeWhole(
      join(this.folder, "order"),
      JSON.stringify(others.toSpliced(Math.max(0, waiting.indexOf(job) + places), 0, id)),
    );
  }

  resume(): void {
    rmSync(join(this.folder, "paused"), { force: true });
  }

  /** Last first, so that stopping one never starts the next. */
  askToStop(ids: readonly string[]): void {
    for (const id of ids.toReversed()) writePrivate(this.mark(id, "stop"), "");
  }

  isAskedToStop(id: string): boolean {
    return existsSync(this.mark(id, "stop"));
  }

  /** Calls `look` whenever someone may have asked for a stop, until the function that it gives is called. */
  watchStops(look: () => void): () => void {
    return watchFolder(this.folder, ".stop", STOP_POLL_MS, look);
  }

  // Only the holder of the lock, or a job's owner, calls what follows.

  /** Throws if it was started before: no job runs twice. With `progress`, the mark is whole or absent, and outlasts a power cut. */
  markStarted(id: string, progress?: Progress): void {
    const mark = this.mark(id, "started");
    if (progress && !existsSync(mark)) writeWhole(mark, JSON.stringify(progress));
    else writePrivate(mark, "", "wx");
  }

  report(id: string, progress: Progress): void {
    writeWhole(this.mark(id, "started"), JSON.stringify(progress), { durable: false });
  }

  markHeld(id: string, reason: string): void {
    writeWhole(this.mark(id, "held"), reason, { durable: false });
  }

  markDone(id: string): void {
    this.takeEnvironment(id);
    writePrivate(this.mark(id, "done"), "");
  }

  /** Removes submissions whose jobs are all done. The file goes before its marks, or its jobs would wait again. */
  removeFinished(): void {
    const names = this.list();
    for (const [name, jobs] of this.submissions) {
      if (!jobs?.every(({ id }) => names.has(`${id}.done`))) continue;
      rmSync(join(this.folder, name), { force: true });
      for (const { id } of jobs) for (const mark of MARKS) rmSync(this.mark(id, mark), { force: true });
    }
    if (this.submissions.size === 0) rmSync(join(this.folder, "order"), { force: true });
  }
}
