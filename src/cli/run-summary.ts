import { statfsSync } from "node:fs";
import { freemem } from "node:os";
import { dirname } from "node:path";
import type { Result, Status } from "../core/result.ts";
import { plural } from "../core/strings.ts";
import { formatBytes, formatSeconds, UNKNOWN } from "../core/units.ts";

export interface RunSummary {
  runs: number;
  statuses: Partial<Record<Status, number>>;
  wallSeconds: number;
  /** Of the whole machine, and of the file system that holds the state directory. */
  memoryChangeBytes: number | null;
  diskChangeBytes: number | null;
}

function freeDiskBytes(path: string): number | null {
  try {
    const { bavail, bsize } = statfsSync(path);
    return bavail * bsize;
  } catch {
    return dirname(path) === path ? null : freeDiskBytes(dirname(path));
  }
}

export function statusCounts(results: readonly Result[]): RunSummary["statuses"] {
  const statuses: RunSummary["statuses"] = {};
  for (const { status } of results) statuses[status] = (statuses[status] ?? 0) + 1;
  return statuses;
}

/** Notes how things stand, and gives a function that sums up what has changed. */
export function beginSummary(stateDir: string): (results: readonly Result[]) => RunSummary {
  const before = { memory: freemem(), disk: freeDiskBytes(stateDir) };
  return (results) => {
    const disk = freeDiskBytes(stateDir);
    return {
      runs: results.length,
      statuses: statusCounts(results),
      wallSeconds: process.uptime(),
      memoryChangeBytes: before.memory - freemem(),
      diskChangeBytes: disk === null || before.disk === null ? null : before.disk - disk,
    };
  };
}

export function summaryLine({ runs, statuses, wallSeconds, memoryChangeBytes, diskChangeBytes }: RunSummary): string {
  const change = (bytes: number | null): string =>
    bytes === null ? UNKNOWN : `${bytes < 0 ? "-" : "+"}${formatBytes(Math.abs(bytes))}`;
  const counts = Object.entries(statuses).map(([status, count]) => `${count} ${status}`);
  const machine = `The machine's memory use changed by ${change(memoryChangeBytes)}, and its disk use by ${change(diskChangeBytes)}.`;
  return `${plural(runs, "run")} (${counts.join(", ") || "none finished"}) in ${formatSeconds(wallSeconds)} of wall time. ${machine}`;
}
