import { readFileSync } from "node:fs";

/** USER_HZ, which is 100 on every architecture that Node runs on. */
export const TICKS_PER_SECOND = 100;

export interface ProcessStat {
  name: string;
  /** R wants a CPU, and D waits for a disk. */
  state: string;
  /** It has ended, and only waits for its parent to collect it. */
  zombie: boolean;
  parentPid: number;
  groupId: number;
  /** User and system time of all its threads. */
  cpuTicks: number;
  /** The same of the children that it has waited for. */
  childCpuTicks: number;
  /** Since boot. */
  startTicks: number;
}

/** Reads /proc/PID/stat. The name may hold spaces, parentheses and line ends, so it runs to the last `)`. */
export function parseProcessStat(text: string): ProcessStat | null {
  const [, name, state, numbers] = /^\d+ \((.*)\) ([A-Za-z])((?: -?\d+){19,}) [^)]*$/s.exec(text) ?? [];
  if (name === undefined || state === undefined || numbers === undefined) return null;
  const fields = numbers.split(" ", 20);
  // By their numbers in proc_pid_stat(5).
  const field = (number: number): number => Number(fields[number - 3]);
  return {
    name,
    state,
    zombie: state === "Z" || state === "X",
    parentPid: field(4),
    groupId: field(5),
    cpuTicks: field(14) + field(15),
    childCpuTicks: field(16) + field(17),
    startTicks: field(22),
  };
}

/** Null when the process is gone or hidden, or there is no /proc. */
export function processStat(pid: number): ProcessStat | null {
  try {
    return parseProcessStat(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return null;
  }
}
