// The kernel's records of kills for memory and of Xids, with their times.
import { join } from "node:path";
import { KIB } from "../core/units.ts";
import { readJournal, readKernelLog, readKmsg } from "../telemetry/faults/kernel-log.ts";
import { locateCgroups } from "../telemetry/host/cgroup-paths.ts";
import { decimal, keyedNumber, readLine, readLink, readText } from "../telemetry/kernel-files.ts";

/** The kernel's log has the PIDs of this namespace. */
const FIRST_PID_NAMESPACE = "pid:[4026531836]";
/** Version 1 writes "no limit" as a number near 2^63. */
const NO_LIMIT_BYTES = 2 ** 60;

export interface MemoryKill {
  atMs: number;
  pid: number;
  residentBytes: number | null;
  /** It was a cgroup's limit that was reached, and not the machine's memory. */
  byCgroup: boolean;
  line: string;
}

export interface XidRecord {
  atMs: number;
  code: number;
  line?: string;
}

/** The kernel counts from boot, on the clock that `hrtime` reads. */
const wallMs = (seconds: number): number => Date.now() - Number(process.hrtime.bigint()) / 1e6 + seconds * 1000;

function kernelText(sysroot: string): string | null {
  try {
    return readKmsg(join(sysroot, "dev/kmsg"));
  } catch {
    return sysroot === "/" ? readJournal() : null;
  }
}

/** Null when the log cannot be read, or its PIDs are not ours, as in a container. */
export function memoryKills(sysroot = "/"): MemoryKill[] | null {
  const text = sysroot !== "/" || readLink("/proc/self/ns/pid") === FIRST_PID_NAMESPACE ? kernelText(sysroot) : null;
  if (text === null) return null;
  const kills =
    /^(?:\d+,\d+,(\d+),[^;]*;|\[ *([\d.]+)\].*?)((?:Memory cgroup o|O)ut of memory.*: Killed process (\d+) .*)$/gm;
  return [...text.matchAll(kills)].map(([, micros, seconds, line = "", pid]) => {
    const kib = decimal(/anon-rss:(\d+)kB/.exec(line)?.[1]);
    return {
      atMs: wallMs(Number(seconds ?? Number(micros) / 1e6)),
      pid: Number(pid),
      residentBytes: kib === null ? null : kib * KIB,
      byCgroup: line.startsWith("Memory cgroup"),
      line,
    };
  });
}

/** With each one's PCI slot. */
export function loggedXids(sysroot = "/"): (XidRecord & { slot: string | null })[] {
  return (readKernelLog(sysroot).log ?? []).flatMap(({ kind, code, address, line }) => {
    const seconds = decimal(/^\[ *([\d.]+)\]/.exec(line)?.[1]);
    return kind === "xid" && code !== null && seconds !== null
      ? { atMs: wallMs(seconds), code, line, slot: address }
      : [];
  });
}

export interface MemoryCgroup {
  folder: string;
  /** The lowest of its own and those above it. */
  limitBytes: number | null;
  /** How many of its processes the kernel has killed for memory so far. */
  kills(): number | null;
}

export function memoryCgroupOf(pid: number): MemoryCgroup | null {
  const groups = locateCgroups("/", pid)("memory");
  const { folder, version } = groups.at(-1) ?? {};
  if (!folder) return null;
  const [events, limit] =
    version === 1 ? ["memory.oom_control", "memory.limit_in_bytes"] : ["memory.events", "memory.max"];
  const lowest = Math.min(...groups.flatMap((group) => decimal(readLine(join(group.folder, limit))) ?? []));
  return {
    folder,
    limitBytes: lowest < NO_LIMIT_BYTES ? lowest : null,
    kills: () => keyedNumber(readText(join(folder, events)), "oom_kill"),
  };
}
