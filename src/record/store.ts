// The files under record/: the summaries of each hour, in full and thinned, and the events of each day.

import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { eventMs, inOrder, isEvent, type MachineEvent } from "../core/event.ts";
import type { Past, Period } from "../core/past.ts";
import { isSummary, type Summary } from "../core/summary.ts";
import { DAY_MS, HOUR_MS, MIB } from "../core/units.ts";
import { type Usage, UsageSum } from "../core/usage.ts";
import { listIfThere, writeWhole } from "../system/files.ts";
import { usingStateDir } from "../system/state-dir.ts";
import { appendLine, readLines, validLines } from "./lines.ts";
import { thinned } from "./summarizer.ts";

export const FULL_STEP_MS = 10_000;
const THIN_STEP_MS = 600_000;

/** Files are counted and not aged, so a clock that jumps years ahead removes nothing. */
const KINDS = {
  full: { pattern: /^\d{4}-\d\d-\d\dT\d\d\.jsonl$/, kept: 25 },
  thin: { pattern: /^\d{4}-\d\d-\d\dT\d\d\.thin\.jsonl$/, kept: 35 * 24 },
  events: { pattern: /^\d{4}-\d\d-\d\d\.events\.jsonl$/, kept: 60 },
};
/** Many GPUs or processes make long lines, and then fewer hours stay in full, down to the least. */
const IN_FULL = { mostBytes: 40e6, leastHours: 6 };
/** Past this a day takes only serious events, and past twice this none. It holds some 3,000. */
const DAY_OF_EVENTS_BYTES = MIB / 2;

const hourOf = (ms: number): string => new Date(ms).toISOString().slice(0, 13);
const hourStartMs = (hour: string): number => Date.parse(`${hour}:00Z`);

export class RecordStore implements Past {
  readonly folder: string;
  /** The files that a read could not use all of. */
  readonly damaged: Set<string> = new Set();
  private readonly stateDir: string;
  private openHour = "";
  private tidied = false;

  constructor(stateDir: string) {
    this.stateDir = stateDir;
    this.folder = join(stateDir, "record");
  }

  add(summary: Summary): void {
    const hour = hourOf(summary.toMs - 1);
    if (hour !== this.openHour) {
      // The clock has been set back to an hour that was closed.
      const thin = this.thinPath(hour);
      if (existsSync(this.fullPath(hour))) rmSync(thin, { force: true });
      else if (existsSync(thin)) renameSync(thin, this.fullPath(hour));
      [this.openHour, this.tidied] = [hour, false];
    }
    appendLine(this.fullPath(hour), summary);
  }

  /** Thins one hour that is over, or else removes the oldest files. */
  tidy(): void {
    if (this.tidied) return;
    const thin = this.stems("thin");
    const over = this.stems("full").filter((hour) => hour !== this.openHour);
    const due = over.find((hour) => !thin.includes(hour));
    if (due) {
      const lines = thinned(this.read(this.fullPath(due), isSummary), THIN_STEP_MS).map(
        (each) => `${JSON.stringify(each)}\n`,
      );
      writeWhole(this.thinPath(due), lines.join(""));
      return;
    }
    this.tidied = true;
    const old = [
      ...this.beyondFull(over),
      ...thin.slice(0, -KINDS.thin.kept).map((hour) => this.thinPath(hour)),
      ...this.stems("events")
        .slice(0, -KINDS.events.kept)
        .map((day) => this.eventsPath(Date.parse(day))),
      ...listIfThere(this.folder)
        .filter((name) => name.endsWith(".part"))
        .map((name) => join(this.folder, name)),
    ];
    for (const path of old) rmSync(path, { force: true, recursive: true });
  }

  /** Of these hours, the files in full that there is no longer room for. */
  private beyondFull(hours: readonly string[]): string[] {
    let bytes = 0;
    return hours
      .map((hour) => this.fullPath(hour))
      .reverse()
      .filter((path, newer) => {
        bytes += statSync(path, { throwIfNoEntry: false })?.size ?? 0;
        return newer >= KINDS.full.kept - 1 || (newer >= IN_FULL.leastHours && bytes > IN_FULL.mostBytes);
      });
  }

  /** The file of the events that are noticed at this time. */
  eventsPath(ms: number): string {
    return join(this.folder, `${hourOf(ms).slice(0, 10)}.events.jsonl`);
  }

  addEvent(event: MachineEvent): void {
    appendLine(this.eventsPath(Date.now()), event, DAY_OF_EVENTS_BYTES * (event.severity === "serious" ? 2 : 1));
  }

  /** The days whose files took no more events, or only serious ones. */
  fullDays({ fromMs, toMs }: Period): string[] {
    return this.days({ fromMs, toMs }).filter(
      (day) => readLines(this.eventsPath(Date.parse(day))).endByte > DAY_OF_EVENTS_BYTES,
    );
  }

  eventsIn({ fromMs, toMs }: Period): MachineEvent[] {
    const events = this.days({ fromMs, toMs: toMs + DAY_MS }).flatMap((day) =>
      this.read(this.eventsPath(Date.parse(day)), isEvent),
    );
    return inOrder(events.filter((event) => eventMs(event) >= fromMs && eventMs(event) <= toMs));
  }

  async events(period: Period): Promise<MachineEvent[]> {
    return this.eventsIn(period);
  }

  /** File by file, so that a month is never in memory at once. */
  private *hours({ fromMs, toMs }: Period, thinIsEnough: (startMs: number) => boolean): Generator<Summary[]> {
    const [full, thin] = [new Set(this.stems("full")), new Set(this.stems("thin"))];
    for (const hour of [...new Set([...full, ...thin])].sort()) {
      const startMs = hourStartMs(hour);
      // A summary is filed by its end, and begins with the reading before.
      if (!(startMs + HOUR_MS > fromMs && startMs - FULL_STEP_MS < toMs)) continue;
      const useThin = thin.has(hour) && (!full.has(hour) || thinIsEnough(startMs));
      let summaries = useThin ? this.read(this.thinPath(hour), isSummary) : [];
      if (!useThin || (full.has(hour) && this.damaged.has(this.thinPath(hour))))
        summaries = this.read(this.fullPath(hour), isSummary, fromMs);
      yield summaries.filter((each) => each.toMs > fromMs && each.fromMs < toMs);
    }
  }

  summariesIn(period: Period): Summary[] {
    return [...this.hours(period, () => false)].flat();
  }

  async summaries(period: Period, stepMs: number): Promise<Summary[]> {
    const all: Summary[] = [];
    for (const summaries of this.hours(period, () => stepMs >= THIN_STEP_MS / 3)) {
      all.push(...(stepMs > FULL_STEP_MS ? thinned(summaries, stepMs) : summaries));
      await nextTurn();
    }
    return all;
  }

  async usage(period: Period): Promise<Usage> {
    const sum = new UsageSum(period.fromMs, period.toMs);
    for (const summaries of this.hours(
      period,
      (startMs) => startMs >= period.fromMs && startMs + HOUR_MS <= period.toMs,
    )) {
      for (const summary of summaries) sum.add(summary);
      await nextTurn();
    }
    return sum.result();
  }

  private fullPath(hour: string): string {
    return join(this.folder, `${hour}.jsonl`);
  }

  private thinPath(hour: string): string {
    return join(this.folder, `${hour}.thin.jsonl`);
  }

  private days({ fromMs, toMs }: Period): string[] {
    return this.stems("events").filter((day) => Date.parse(day) + DAY_MS > fromMs && Date.parse(day) <= toMs);
  }

  /** The hours or days that there are files of, oldest first. */
  private stems(kind: keyof typeof KINDS): string[] {
    return usingStateDir(this.stateDir, () => listIfThere(this.folder))
      .filter((name) => KINDS[kind].pattern.test(name) && !Number.isNaN(Date.parse(name.slice(0, 10))))
      .map((name) => name.slice(0, name.indexOf(".")))
      .sort();
  }

  /** Summaries that end by `fromMs` are passed over unparsed, which is most of them when a screen opens. */
  private read<T>(path: string, isValid: (value: unknown) => value is T, fromMs?: number): T[] {
    const onDamage = (): void => void this.damaged.add(path);
    const { lines } = readLines(path, 0, onDamage);
    const early = (line: string): boolean => Number(/"toMs":(\d+),/.exec(line)?.[1]) <= (fromMs ?? 0);
    return validLines(fromMs ? lines.filter((line) => !early(line)) : lines, isValid, onDamage);
  }
}
