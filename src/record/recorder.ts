// Records readings and events, and runs the hook. Every screen, runner and server has one, and they all keep a summary
// going. The first in line writes it when it is due, or early when another becomes first, so nothing is lost between them.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { causeOf, codeOf, UserError } from "../core/errors.ts";
import { alike, isEvent, type MachineEvent } from "../core/event.ts";
import type { Occupancy } from "../core/occupancy.ts";
import type { Snapshot } from "../core/reading.ts";
import type { Summary } from "../core/summary.ts";
import { DAY_MS } from "../core/units.ts";
import { makePrivateFolder } from "../system/files.ts";
import { allocationOf } from "../system/slurm.ts";
import type { SamplerOptions } from "../telemetry/source.ts";
import { EventWatch } from "../text/events.ts";
import { Hook } from "./hook.ts";
import { readLines, validLines } from "./lines.ts";
import { HEARTBEAT_MS, Place, type Role } from "./recorders.ts";
import { recordSettings, settingsStamp } from "./settings.ts";
import { FULL_STEP_MS, RecordStore } from "./store.ts";
import { Summarizer } from "./summarizer.ts";

/** A GPU that was idle this shortly before we began, and is now, is taken to have been idle in between. */
const RESUME_WITHIN_MS = 60_000;
/** A trouble that is there from the first reading on is no news if it was recorded this recently. */
const KNOWN_FOR_MS = DAY_MS;
/** What a full disk refuses is tried again, up to an hour of it. */
const MAX_UNWRITTEN = 360;
/** These come from one process, and the others learn of them from the file. */
const REPORTED = /^(job-|nan-loss|check-ended|hook-failed)/;
const LOOK_EVERY_MS = 1900;

export interface RecorderOptions {
  stateDir: string;
  role: Role;
  sampler: Pick<SamplerOptions, "intervalMs" | "servers">;
  readonly?: boolean;
  /** It gets every event that this process sees. The settings' command is run by only one of those that have it. */
  onEvent?: string | null;
}

/** None of its methods throws for what a disk or a hook does. */
export class Recorder {
  /** Called with the events that are not found in readings: the ends of jobs and checks, and a hook's failures. */
  onReported: ((event: MachineEvent) => void) | null = null;
  /** Called when recording fails for a new reason. */
  onTrouble: (message: string) => void = (message) => console.error(message);
  /** Whether it records, or would if it were first in line. */
  readonly enabled: boolean;
  private readonly options: RecorderOptions;
  private readonly store: RecordStore;
  private readonly summarizer = new Summarizer();
  private hook: Hook | null = null;
  /** No other process runs this command, or with recording off none can be agreed with. */
  private readonly hooksAlone: boolean;
  private readonly settingsProblem: string | null;
  private settingsStamp: number | undefined;
  private place: Place | null = null;
  private watch: EventWatch | undefined;
  private heartbeat: NodeJS.Timeout | undefined;
  private unwritten: (Summary | MachineEvent)[] = [];
  private tail: { path: string; endByte: number };
  private readings = 0;
  private lookedMs = 0;
  private created = false;
  /** It was first in line when the summary that it holds began. */
  private wasFirst = false;
  private trouble: string | null = null;

  constructor(options: RecorderOptions) {
    const settings = recordSettings(process.env);
    this.options = options;
    this.enabled = settings.record && !options.readonly;
    this.settingsProblem = options.readonly ? null : settings.problem;
    this.store = new RecordStore(options.stateDir);
    const command = options.onEvent ?? (options.readonly ? null : settings.onEvent);
    this.settingsStamp = settingsStamp(process.env);
    this.hooksAlone = Boolean(options.onEvent) || !this.enabled;
    this.hook = command ? new Hook(command, (failure) => this.note(failure)) : null;
    const path = this.store.eventsPath(Date.now());
    this.tail = { path, endByte: readLines(path).endByte };
    if (this.enabled) {
      const { intervalMs, servers } = options.sampler;
      this.place = new Place(this.store.folder, {
        role: options.role,
        reluctant: intervalMs > FULL_STEP_MS || allocationOf(process.env) !== null,
        namesServers: Boolean(servers?.urls.length),
        onEvent: command,
      });
      // The summaries' own writes keep it awake, unless readings are rare or have stopped.
      this.heartbeat = setInterval(() => this.attempt(() => this.place?.touch()), 1.5 * HEARTBEAT_MS).unref();
    }
    process.once("exit", () => {
      this.leave();
      this.hook?.abandon();
    });
  }

  /** Takes its place in line, which the first reading otherwise does. */
  join(): void {
    this.isFirst();
  }

  add(snapshot: Snapshot): void {
    this.watch ??= new EventWatch(this.options.sampler.intervalMs);
    this.addWatched(snapshot, this.watch.next(snapshot), this.watch.occupancy);
  }

  /** For one who has already looked for this reading's events. */
  addWatched(snapshot: Snapshot, events: readonly MachineEvent[], occupancy: Occupancy): void {
    if (this.readings++ === 0) this.begin(occupancy);
    if (this.firstHasChanged() || this.summarizer.endsBefore(occupancy.timeMs, FULL_STEP_MS)) this.flush();
    if (this.place) this.summarizer.add(snapshot, occupancy);
    if (events.length > 0) {
      const first = this.isFirst();
      const news = this.readings === 1 ? this.unknown(events) : events;
      if (first) this.write(news);
      if (this.runsHook()) for (const event of this.hooksAlone ? events : news) this.hook?.run(event);
    }
    if (Math.abs(occupancy.timeMs - this.lookedMs) < LOOK_EVERY_MS) return;
    this.lookedMs = occupancy.timeMs;
    this.readReported();
  }

  /** An event of this process's own, which it writes whether or not it is first in line. */
  note(event: MachineEvent): void {
    if (this.place) this.write([event]);
    else this.hear(event);
    if (this.place && this.unwritten.includes(event)) this.onReported?.(event);
    this.readReported();
  }

  /** Resolves once the hooks that are running have ended. */
  async close(): Promise<void> {
    this.readReported();
    this.flush();
    await this.hook?.settled();
    this.leave();
  }

  private begin(occupancy: Occupancy): void {
    if (this.settingsProblem)
      this.onTrouble(`Nothing is recorded until the settings are corrected. ${this.settingsProblem}`);
    this.join();
    this.attempt(() => {
      const { timeMs } = occupancy;
      const last = this.store.summariesIn({ fromMs: timeMs - RESUME_WITHIN_MS, toMs: timeMs }).at(-1);
      for (const { id, idleSinceMs } of last?.gpus ?? []) if (idleSinceMs) occupancy.resume(id, idleSinceMs);
    });
  }

  /** Those that the recording does not already have as their GPU's present state. */
  private unknown(events: readonly MachineEvent[]): MachineEvent[] {
    const earlier =
      this.attempt(() => this.store.eventsIn({ fromMs: Date.now() - KNOWN_FOR_MS, toMs: Date.now() })) ?? [];
    const mends = (old: MachineEvent, { gpuIndex, subject }: MachineEvent): boolean =>
      old.severity === "good" && old.gpuIndex === gpuIndex && old.subject === subject;
    return events.filter((event) => {
      const last = earlier.findLast((old) => alike(old, event) || mends(old, event));
      return !last || !alike(last, event);
    });
  }

  /** One that cannot even take its place, on a full disk, acts as the first unless it sees another. */
  private isFirst(): boolean {
    const { place } = this;
    if (!place) return false;
    const first = this.attempt(() => {
      this.makeFolders();
      return place.isFirst();
    });
    return first ?? (this.attempt(() => place.others().length) ?? 0) === 0;
  }

  /** Whoever deletes the state directory does not want it back. */
  private makeFolders(): void {
    if (!this.created || existsSync(this.options.stateDir)) makePrivateFolder(join(this.store.folder, "recorders"));
    this.created = true;
  }

  /** Whether it has become first in line, or stopped being so, because another has come or gone. */
  private firstHasChanged(): boolean {
    return this.attempt(() => this.place?.lineHasChanged()) === true && this.isFirst() !== this.wasFirst;
  }

  private flush(): void {
    const summary = this.summarizer.take();
    this.heartbeat?.refresh();
    const { wasFirst } = this;
    // One that never had a reading does not join the line just to leave it.
    const first = this.readings > 0 && this.isFirst();
    this.wasFirst = first;
    if (!summary || !(first === wasFirst ? first : this.isMissing(summary))) return;
    this.write([summary]);
    if (first) this.attempt(() => this.store.tidy());
  }

  /**
   * Whether to write a summary during which the first in line changed. One that left has written these seconds, and one
   * that was killed or has just come has not. What was held through a long sleep is dropped, as its hour may be closed.
   */
  private isMissing({ fromMs, toMs }: Summary): boolean {
    if (Date.now() - toMs > this.options.sampler.intervalMs + FULL_STEP_MS) return false;
    const middleMs = (fromMs + toMs) / 2;
    return !this.attempt(() => this.store.summariesIn({ fromMs: middleMs, toMs: middleMs }))?.length;
  }

  private leave(): void {
    this.flush();
    clearInterval(this.heartbeat);
    this.attempt(() => this.place?.leave());
    this.place = null;
  }

  private write(items: readonly (Summary | MachineEvent)[]): void {
    this.unwritten = [...this.unwritten, ...items].slice(-MAX_UNWRITTEN);
    this.attempt(() => {
      if (!this.created) this.makeFolders();
      for (let next = this.unwritten[0]; next; next = this.unwritten[0]) {
        if ("kind" in next) this.store.addEvent(next);
        else this.store.add(next);
        this.unwritten.shift();
      }
      this.trouble = null;
      this.place?.report(null);
    });
  }

  private readReported(): void {
    this.followSettings();
    const { lines, endByte } = readLines(this.tail.path, this.tail.endByte);
    this.tail.endByte = endByte;
    for (const event of validLines(lines, isEvent)) if (REPORTED.test(event.kind)) this.hear(event);
    const path = this.store.eventsPath(Date.now());
    if (path !== this.tail.path) this.tail = { path, endByte: 0 };
  }

  private hear(event: MachineEvent): void {
    this.onReported?.(event);
    if (this.runsHook()) this.hook?.run(event);
  }

  /** The settings' hook may be set, changed or taken out while this process runs. */
  private followSettings(): void {
    const stamp = this.options.onEvent || this.options.readonly ? this.settingsStamp : settingsStamp(process.env);
    if (stamp === this.settingsStamp) return;
    this.settingsStamp = stamp;
    const { onEvent, problem } = recordSettings(process.env);
    if (problem || onEvent === (this.hook?.command ?? null)) return;
    this.hook = onEvent ? new Hook(onEvent, (failure) => this.note(failure)) : null;
    this.attempt(() => this.place?.announce(onEvent));
  }

  /** Of the processes that have the same hook, the first in line runs it. */
  private runsHook(): boolean {
    this.followSettings();
    const { hook, place } = this;
    if (!hook || this.hooksAlone || !place) return hook !== null && this.hooksAlone;
    return this.attempt(() => place.isFirst(({ onEvent }) => onEvent === hook.command)) ?? this.isFirst();
  }

  private attempt<T>(use: () => T): T | undefined {
    try {
      return use();
    } catch (error) {
      if (!codeOf(error) && !(error instanceof UserError)) throw error;
      const trouble = `Cannot record in ${this.store.folder}: ${causeOf(error).replace(/\.$/, "")}. It is tried again by itself.`;
      if (trouble === this.trouble || !this.enabled) return undefined;
      this.trouble = trouble;
      this.onTrouble(trouble);
      this.attempt(() => this.place?.report(trouble));
      return undefined;
    }
  }
}
