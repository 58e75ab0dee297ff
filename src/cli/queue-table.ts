// The table of `queue`: what has lately become of the user's commands, what runs and what waits.

import type { Order, QueuedJob } from "../core/job.ts";
import type { Result } from "../core/result.ts";
import { joined, known } from "../core/strings.ts";
import { DAY_MS, formatElapsed } from "../core/units.ts";
import type { JobOutput } from "../core/why.ts";
import type { Found, ResultStore } from "../results/store.ts";
import { devicesLabel } from "../text/command.ts";
import { type Cell, cellOf, type TextTable } from "../text/facts.ts";
import { activity, troubleOf } from "../text/queued.ts";
import { jobTitle } from "../text/result.ts";
import { endWords, lossWords, progressWords } from "../text/run-progress.ts";

const LATELY_MS = DAY_MS;
const MOST_FINISHED = 40;

/** Commands that ended in the last day, and earlier ones of a tag that is still in the queue. */
export function finishedLately(store: ResultStore, jobs: readonly QueuedJob[]): Pick<Found, "results" | "older"> {
  const tags = new Set(jobs.flatMap(({ job }) => job.tag ?? []));
  const unfinished = new Set(jobs.map(({ job }) => job.id));
  const entries = store
    .entries()
    .filter(({ id, engine }) => engine === "command" && !unfinished.has(id))
    .filter(({ finishedAt, tag }) => Date.now() - Date.parse(finishedAt) < LATELY_MS || tags.has(tag ?? ""));
  const results = entries.slice(-MOST_FINISHED).flatMap(({ id }) => store.tryRead(id) ?? []);
  return { results, older: Math.max(0, entries.length - MOST_FINISHED) };
}

function statusOf(entry: QueuedJob): Cell {
  const trouble = troubleOf(entry);
  if (trouble) return { text: trouble, tone: "warn" };
  if (entry.status === "waiting") return activity(entry);
  if (!entry.job.command) return `running: ${activity(entry)}`;
  const since = known(entry.progress?.startedAt, (time) => formatElapsed((Date.now() - Date.parse(time)) / 1000));
  return joined([activity(entry), since], " ");
}

export function queueTable(finished: readonly Result[], jobs: readonly QueuedJob[]): TextTable {
  const row = (order: Order, output: JobOutput | undefined, status: Cell): Cell[] => [
    order.id,
    jobTitle(order),
    order.tag ?? "",
    devicesLabel(order),
    order.command ? "" : order.engine,
    progressWords(output),
    known(output?.secondsLeft, formatElapsed) ?? "",
    lossWords(output),
    status,
  ];
  const rows = [
    ...finished.map((result) => row(result, result.output, endWords(result))),
    ...jobs.map((entry) => {
      const output = entry.status === "running" ? entry.progress?.output : undefined;
      const isStuck = entry.status === "running" && entry.progress?.answer?.cause === "stuck";
      return row(entry.job, output && isStuck ? { ...output, secondsLeft: null } : output, statusOf(entry));
    }),
  ];
  const hasCommands = finished.length > 0 || jobs.some(({ job }) => job.command);
  const headings = [
    "Id",
    hasCommands ? "Name" : "Workload",
    "Tag",
    "Device",
    "Engine",
    ">Progress",
    ">Left",
    ">Loss",
    "Status",
  ];
  const filled = headings.map((_, column) => rows.some((cells) => cellOf(cells[column] ?? "").text));
  const used = <T>(cells: T[]): T[] => cells.filter((_, column) => filled[column]);
  return { headings: used(headings), rows: rows.map(used) };
}
