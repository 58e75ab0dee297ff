import { type ListedProcess, listedProcesses } from "../../core/gpu-processes.ts";
import { larger, plus } from "../../core/nullable-math.ts";
import { joined } from "../../core/strings.ts";
import { placeOf, programOf } from "../../text/program.ts";
import { rowById } from "../jobs/model.ts";
import type { State } from "../state/state.ts";

/** A launcher starts its ranks together. The same command typed again into one shell comes later than this. */
const RANKS_START_WITHIN_TICKS = 300;

/** A job: one process, or the ranks that a launcher such as torchrun has started, one on each GPU. */
export interface ProcessRow extends ListedProcess {
  /** The first is `process`. The figures are of all together. */
  ranks: ListedProcess[];
  cpuPercent: number | null;
  /** Its name, when it is one of our own jobs. */
  ourJob: string | null;
  /** What the Command column shows. */
  title: string;
}

interface Sort {
  column: string;
  descending: boolean;
  key(row: ProcessRow): number | string | null;
}

export const SORTS: readonly Sort[] = [
  { column: "Memory", descending: true, key: (row) => row.memoryBytes },
  { column: "Use", descending: true, key: (row) => row.utilizationPercent },
  { column: "CPU", descending: true, key: (row) => row.cpuPercent },
  { column: "Time", descending: true, key: (row) => row.process.runSeconds },
  { column: "Command", descending: false, key: (row) => row.title },
  { column: "PID", descending: false, key: (row) => row.process.pid },
  { column: "User", descending: false, key: (row) => row.process.user },
  { column: "GPU", descending: false, key: (row) => row.gpuIndexes[0] ?? null },
];

function isRankOf({ process: first, gpuIndexes: taken }: ProcessRow, { process, gpuIndexes }: ListedProcess): boolean {
  return (
    (process.parentPid ?? 0) > 1 &&
    process.parentPid === first.parentPid &&
    process.user === first.user &&
    Math.abs((process.startTicks ?? Number.NaN) - (first.startTicks ?? Number.NaN)) <= RANKS_START_WITHIN_TICKS &&
    process.command?.replace(/ --local[-_]rank=\d+/, "") === first.command?.replace(/ --local[-_]rank=\d+/, "") &&
    // Ranks often keep a context on the first GPU too.
    (gpuIndexes.some((index) => !taken.includes(index)) || taken.length > 1)
  );
}

function rowsOf(listed: readonly ListedProcess[], state: State): ProcessRow[] {
  const running = state.queue.jobs.filter((entry) => entry.status === "running");
  const rows: ProcessRow[] = [];
  for (const each of listed) {
    const { process } = each;
    const job = rows.find((row) => isRankOf(row, each));
    if (job) {
      job.ranks.push(each);
      job.gpuIndexes = [...new Set([...job.gpuIndexes, ...each.gpuIndexes])];
      job.memoryBytes = plus(job.memoryBytes, each.memoryBytes);
      job.utilizationPercent = larger(job.utilizationPercent, each.utilizationPercent);
      job.cpuPercent = plus(job.cpuPercent, process.cpuPercent);
      continue;
    }
    const own = running.find(({ job: { id }, progress }) => id === process.queuedJob || progress?.pid === process.pid);
    const ourJob = own && !process.foreign ? (rowById(state, own.job.id)?.order.name ?? own.job.workload) : null;
    const title = ourJob
      ? `[our job] ${ourJob}`
      : joined([process.foreign && "[host PID]", programOf(process).line], " ");
    rows.push({ ranks: [each], cpuPercent: process.cpuPercent, ourJob, title, ...each });
  }
  return rows;
}

/** Filtered and sorted. What is unknown goes last. A filter by PID singles a rank out. */
export function processRows(state: State): ProcessRow[] {
  const words = state.processFilter.toLowerCase().split(" ").filter(Boolean);
  const matches = ({ process }: ListedProcess): boolean =>
    words.every((word) =>
      `${process.pid} ${process.user ?? ""} ${process.command ?? process.name} ${programOf(process).name} ${placeOf(process)}`
        .toLowerCase()
        .includes(word),
    );
  const { key, descending } = SORTS[state.processSort] as Sort;
  const order = (a: ProcessRow, b: ProcessRow): number => {
    const [x, y] = [key(a), key(b)];
    if (x === y) return a.process.pid - b.process.pid;
    if (x === null || y === null) return x === null ? 1 : -1;
    return x < y === descending ? 1 : -1;
  };
  const listed = state.snapshot ? listedProcesses(state.snapshot) : [];
  return rowsOf(words.length > 0 ? listed.filter(matches) : listed, state).sort(order);
}

export function selectedProcess(
  state: State,
  rows: readonly ProcessRow[] = processRows(state),
): ProcessRow | undefined {
  return rows.find(({ key }) => key === state.selected.processes) ?? rows[0];
}

export function processByKey(state: State, key: string): ProcessRow | undefined {
  return processRows(state).find((row) => row.key === key);
}
