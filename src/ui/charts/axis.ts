// A chart's bottom edge: its times, our runs, and the events that were trouble.

import { eventMs, type MachineEvent } from "../../core/event.ts";
import type { Order } from "../../core/job.ts";
import type { Period } from "../../core/past.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../core/units.ts";
import { formatTime } from "../../text/facts.ts";
import { clip } from "../screen/cells.ts";
import type { Surface } from "../screen/grid.ts";
import { BOLD, DIM, MAGENTA, RED, YELLOW } from "../screen/style.ts";
import { allEvents } from "../state/events.ts";
import type { State } from "../state/state.ts";
import { spanWords } from "./view.ts";

/** Runs that would be drawn narrower than this are merged with those beside them. */
const LEAST_RUN_COLUMNS = 4;
const TICK_COLUMNS = 14;
const TICKS_MS = [
  15_000,
  30_000,
  ...[1, 2, 5, 15, 30].map((n) => n * MINUTE_MS),
  ...[1, 3, 6, 12, 24, 48].map((n) => n * HOUR_MS),
];

interface Run {
  deviceIds: string[];
  name: string;
  startMs: number;
  /** Infinite while it runs. */
  endMs: number;
}

let listed: (Pick<State, "results" | "queue"> & { runs: Run[] }) | undefined;

/** Every chart asks, so the times are parsed only when the lists are new. */
function runsOf({ results, queue }: State): Run[] {
  if (listed?.results === results && listed.queue === queue) return listed.runs;
  const run = (
    { devices, workload, name, checkId }: Order,
    startedAt: string | null | undefined,
    endMs: number,
  ): Run[] =>
    startedAt
      ? [
          {
            deviceIds: devices.map(({ id }) => id),
            name: checkId ? "check" : (name ?? workload),
            startMs: Date.parse(startedAt),
            endMs,
          },
        ]
      : [];
  const runs = [
    ...results.flatMap((result) => run(result, result.startedAt, Date.parse(result.finishedAt))),
    ...queue.jobs.flatMap((entry) =>
      entry.status === "running" ? run(entry.job, entry.progress?.startedAt, Number.POSITIVE_INFINITY) : [],
    ),
  ].sort((a, b) => a.startMs - b.startMs);
  listed = { results, queue, runs };
  return runs;
}

interface Trouble {
  ms: number;
  gpuIndex: number | null;
  serious: boolean;
}

const troubles = new WeakMap<MachineEvent[], Trouble[]>();

/** The serious ones last, so that they are drawn over the others. */
function troublesOf(state: State): Trouble[] {
  const events = allEvents(state);
  const found =
    troubles.get(events) ??
    ["warning", "serious"].flatMap((severity) =>
      events
        .filter((event) => event.severity === severity)
        .map((event) => ({ ms: eventMs(event), gpuIndex: event.gpuIndex, serious: severity === "serious" })),
    );
  troubles.set(events, found);
  return found;
}

interface Mark {
  start: number;
  end: number;
  names: string[];
}

/** Every run shows on the host's charts, since each uses it. */
function runMarks(state: State, id: string, { fromMs, toMs }: Period, column: (ms: number) => number): Mark[] {
  const marks: (Mark & { crowded: boolean })[] = [];
  for (const { deviceIds, name, startMs, endMs } of runsOf(state)) {
    if ((id !== "cpu" && !deviceIds.includes(id)) || endMs < fromMs || startMs > toMs) continue;
    const [start, end] = [column(startMs), Number.isFinite(endMs) ? column(endMs) : column(toMs) + 1];
    const narrow = end - start < LEAST_RUN_COLUMNS;
    const last = marks.at(-1);
    if (last && (start < last.end || (start <= last.end + 1 && narrow && last.crowded))) {
      last.end = Math.max(last.end, end);
      last.names.push(name);
    } else marks.push({ start, end, names: [name], crowded: narrow });
  }
  return marks;
}

function paintRuns(axis: Surface, marks: readonly Mark[]): void {
  for (const [at, { start, end, names }] of marks.entries()) {
    const from = Math.max(0, start + 1);
    const room = Math.min(axis.width, end) - from;
    const words =
      names.length === 1 || names.every((name) => name === "check")
        ? (names[0] as string)
        : room >= `${names.length} runs`.length
          ? `${names.length} runs`
          : `×${names.length}`;
    axis.put(from, 0, "─", MAGENTA, room);
    if (room >= Math.min(words.length, LEAST_RUN_COLUMNS - 1)) axis.text(from, 0, clip(words, room), MAGENTA);
    axis.put(end, 0, "┤", MAGENTA);
    axis.put(start, 0, start === end || start === marks[at - 1]?.end ? "┼" : "├", MAGENTA);
  }
}

function clockWords(ms: number, stepMs: number): string {
  return formatTime(ms).slice(...(stepMs >= DAY_MS ? [5, 10] : stepMs >= MINUTE_MS ? [11, 16] : [11, 19]));
}

/** `edge` is the whole bottom edge, and the plot begins `gutter` cells along it. */
export function paintAxis(edge: Surface, gutter: number, state: State, id: string, period: Period): void {
  const axis = edge.part(gutter, 0, edge.width - gutter, 1);
  const spanMs = Math.round(period.toMs - period.fromMs);
  const column = (ms: number): number =>
    Math.min(axis.width - 1, Math.floor(((ms - period.fromMs) / spanMs) * axis.width));
  const marks = runMarks(state, id, period, column);
  const label = (x: number, text: string): void => {
    if (!marks.some(({ start, end }) => end >= x && start < x + text.length)) axis.text(x, 0, text, DIM);
  };
  const timed = state.snapshot?.time !== null;
  const ending =
    timed && (state.view.past || state.replay)
      ? ` ${clockWords(period.toMs, spanMs > DAY_MS ? DAY_MS : MINUTE_MS)}`
      : " now";
  label(axis.width - ending.length, ending);
  const stepMs = TICKS_MS.find((ms) => (ms / spanMs) * axis.width >= TICK_COLUMNS);
  const zoneMs = new Date(period.toMs).getTimezoneOffset() * MINUTE_MS;
  // Ticks of the clock move with the chart, which on a short span would be motion for nothing.
  if (stepMs && timed && (spanMs >= HOUR_MS || state.view.past)) {
    for (let ms = Math.ceil((period.fromMs - zoneMs) / stepMs) * stepMs + zoneMs; ms < period.toMs; ms += stepMs) {
      const text = `╵${clockWords(ms, stepMs)}`;
      if (column(ms) > 0 && column(ms) + text.length < axis.width - ending.length) label(column(ms), text);
    }
  }
  paintRuns(axis, marks);
  edge.text(0, 0, gutter > 0 ? `-${spanWords(spanMs)} `.padStart(gutter) : `-${spanWords(spanMs)} `, DIM);
  const index = state.snapshot?.gpus.find((gpu) => gpu.id === id)?.index;
  if (index === undefined) return;
  for (const { ms, gpuIndex, serious } of troublesOf(state))
    if (ms >= period.fromMs && ms <= period.toMs && (gpuIndex ?? index) === index)
      axis.put(column(ms), 0, "!", BOLD | (serious ? RED : YELLOW));
}
