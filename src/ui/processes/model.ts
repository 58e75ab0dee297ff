import type { GpuProcess } from "../../core/reading.ts";
import type { State } from "../state/state.ts";

export interface ProcessRow {
  process: GpuProcess;
  /** One process may be on several GPUs, or several MIG instances of one. */
  id: string;
  gpuIndex: number;
  /** The workload, when it is one of our own jobs. */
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
  { column: "Memory", descending: true, key: (row) => row.process.memoryBytes },
  { column: "Use", descending: true, key: (row) => row.process.utilizationPercent },
  { column: "CPU", descending: true, key: (row) => row.process.cpuPercent },
  { column: "Time", descending: true, key: (row) => row.process.runSeconds },
  { column: "Command", descending: false, key: (row) => row.title },
  { column: "PID", descending: false, key: (row) => row.process.pid },
  { column: "User", descending: false, key: (row) => row.process.user },
  { column: "GPU", descending: false, key: (row) => row.gpuIndex },
];

export function allProcesses({ snapshot, queue }: State): ProcessRow[] {
  const running = queue.jobs.filter((entry) => entry.status === "running");
  const rows: ProcessRow[] = [];
  for (const gpu of snapshot?.gpus ?? []) {
    for (const process of gpu.processes ?? []) {
      const { pid, foreign } = process;
      const ourJob = (!foreign && running.find(({ progress }) => progress?.pid === pid)?.job.workload) || null;
      const command = process.command ?? process.name ?? "";
      const title = ourJob ? `[our job] ${ourJob}` : foreign ? `[host PID] ${command}` : command;
      rows.push({ process, id: `${pid} ${gpu.id} ${process.migInstanceId}`, gpuIndex: gpu.index, ourJob, title });
    }
  }
  return rows;
}

/** Filtered and sorted. What is unknown goes last. */
export function processRows(state: State): ProcessRow[] {
  const words = state.processFilter.toLowerCase().split(" ").filter(Boolean);
  const matches = (row: ProcessRow): boolean =>
    words.every((word) => `${row.process.pid} ${row.process.user ?? ""} ${row.title}`.toLowerCase().includes(word));
  const { key, descending } = SORTS[state.processSort] as Sort;
  const order = (a: ProcessRow, b: ProcessRow): number => {
    const [x, y] = [key(a), key(b)];
    if (x === y) return a.gpuIndex - b.gpuIndex || a.process.pid - b.process.pid;
    if (x === null || y === null) return x === null ? 1 : -1;
    return x < y === descending ? 1 : -1;
  };
  const rows = allProcesses(state);
  return (words.length > 0 ? rows.filter(matches) : rows).sort(order);
}

export function selectedProcess(
  state: State,
  rows: readonly ProcessRow[] = processRows(state),
): ProcessRow | undefined {
  return rows.find(({ id }) => id === state.selected.processes) ?? rows[0];
}
