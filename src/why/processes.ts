// What /proc says of a program's processes: their ranks, and what each waits for.
import { statSync } from "node:fs";
import { processStat } from "../system/process-stat.ts";
import { keyedNumber, listFolder, readLine, readText } from "../telemetry/kernel-files.ts";
import { descriptorsOf } from "../telemetry/processes/descriptors.ts";

/** torchrun, DeepSpeed and accelerate; Open MPI; MPICH; Lightning; Slurm, whose number a launcher's ranks all inherit. */
const RANK_VARIABLES = ["RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "LOCAL_RANK", "SLURM_PROCID"];

export type Wait = "running" | "stopped" | "disk" | "lock" | "sleep" | "input" | "child" | "unknown";

/** By the kernel function that a thread sleeps in. */
const WAITS: readonly (readonly [RegExp, Wait])[] = [
  [/futex|locks_lock|flock|fcntl_setlk/, "lock"],
  [/nanosleep|pause|sigsuspend/, "sleep"],
  [/do_wait/, "child"],
  [/poll|select|pipe|sk_wait|wait_woken|unix_|accept|tty|skb/, "input"],
];

export const argumentsOf = (pid: number): string[] =>
  (readText(`/proc/${pid}/cmdline`) ?? "").split("\0").filter(Boolean);

/** As it started. Empty when it cannot be read. */
export function environmentOf(pid: number): Record<string, string> {
  const entries = (readText(`/proc/${pid}/environ`) ?? "").split("\0");
  return Object.fromEntries(
    entries.map((entry) => [entry.slice(0, entry.indexOf("=")), entry.slice(entry.indexOf("=") + 1)]),
  );
}

export const isMine = (pid: number): boolean =>
  statSync(`/proc/${pid}`, { throwIfNoEntry: false })?.uid === process.getuid?.();

/** A process has a rank when its launcher gave it one. Its own children, such as DataLoader workers, only inherit it. */
export function rankOf(pid: number, parentPid: number): number | null {
  const [own, inherited] = [environmentOf(pid), environmentOf(parentPid)];
  const name = RANK_VARIABLES.find((each) => /^\d+$/.test(own[each] ?? "") && own[each] !== inherited[each]);
  return name ? Number(own[name]) : null;
}

/** The launcher of the rank that this process is or belongs to, or else the process itself. */
export function launcherOf(pid: number): number {
  for (let at = pid, stat = processStat(at); stat && stat.parentPid > 1; stat = processStat(at)) {
    const { RANK, LOCAL_RANK, OMPI_COMM_WORLD_RANK, PMI_RANK } = environmentOf(at);
    if (!(RANK ?? LOCAL_RANK ?? OMPI_COMM_WORLD_RANK ?? PMI_RANK)) break;
    // A shell that was given a rank by hand may have any other children.
    if (rankOf(at, stat.parentPid) !== null)
      return /sh$|^tmux|^ssh/.test(processStat(stat.parentPid)?.name ?? "sh") ? at : stat.parentPid;
    at = stat.parentPid;
  }
  return pid;
}

export function waitOf(pid: number, state: string): Wait {
  const byState = ({ R: "running", T: "stopped", t: "stopped", D: "disk", U: "disk" } as const)[state];
  const channel = readLine(`/proc/${pid}/wchan`) ?? "";
  return byState ?? WAITS.find(([pattern]) => pattern.test(channel))?.[1] ?? "unknown";
}

/** No thread is left that could release a lock. CUDA's own threads always poll. */
export function allThreadsLocked(pid: number): boolean {
  const threads = listFolder(`/proc/${pid}/task`, /^\d+$/).map((id) => `/proc/${pid}/task/${id}`);
  const isLocked = (path: string): boolean =>
    /futex/.test(readLine(`${path}/wchan`) ?? "") || /^cuda/.test(readLine(`${path}/comm`) ?? "");
  return threads.length > 0 && threads.every(isLocked);
}

/** Through files, pipes and the disk. */
export function movedBytes(pid: number): number {
  const text = readText(`/proc/${pid}/io`);
  return ["rchar", "wchar", "read_bytes"].reduce((sum, key) => sum + (keyedNumber(text, key) ?? 0), 0);
}

/** Whether it has a TCP port open for others to connect to. */
export function listens(pid: number): boolean {
  const table = ["tcp", "tcp6"].map((name) => readText(`/proc/${pid}/net/${name}`) ?? "").join("");
  const listening = new Set(
    [...table.matchAll(/^ *\d+: \S+ \S+ 0A(?: +\S+){5} +(\d+)/gm)].map(([, inode]) => `socket:[${inode}]`),
  );
  return descriptorsOf("/", pid).some(({ target }) => listening.has(target ?? ""));
}
