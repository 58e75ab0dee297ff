// The machine's processes, from /proc or, with less detail, from `ps`.
import { spawnSync } from "node:child_process";
import { basename } from "node:path";
import { KIB } from "../core/units.ts";
import { TICKS_PER_SECOND } from "../system/process-stat.ts";
import { hasLiveProc, keyedNumber, listFolder, readLink, readText } from "../telemetry/kernel-files.ts";
import { readProcessStat } from "../telemetry/processes/stat.ts";

export interface ProcessRow {
  pid: number;
  parentPid: number;
  groupId: number;
  /** R wants a CPU, D (U on macOS) waits for a disk, Z has ended. */
  state: string;
  cpuSeconds: number;
  /** Of the children that it has waited for. */
  childCpuSeconds: number;
}

export interface ProcessDetail {
  program: string;
  residentBytes: number | null;
  peakResidentBytes: number | null;
  /** Without mapped files, which fill as a data set is read and are no leak. */
  anonymousBytes: number | null;
  /** From storage, its collected children included. */
  readBytes: number | null;
}

/** The table at one moment. A row is null once its process is gone. */
export interface ProcessTable {
  pids: number[];
  row(pid: number): ProcessRow | null;
  detail(pid: number): ProcessDetail;
}

function procRow(pid: number): ProcessRow | null {
  const stat = readProcessStat("/", pid);
  if (!stat) return null;
  const { parentPid, groupId, state, cpuTicks, childCpuTicks } = stat;
  return {
    pid,
    parentPid,
    groupId,
    state,
    cpuSeconds: cpuTicks / TICKS_PER_SECOND,
    childCpuSeconds: childCpuTicks / TICKS_PER_SECOND,
  };
}

function procDetail(pid: number): ProcessDetail {
  const status = readText(`/proc/${pid}/status`);
  return {
    program: basename(readLink(`/proc/${pid}/exe`) ?? ""),
    residentBytes: keyedNumber(status, "VmRSS"),
    peakResidentBytes: keyedNumber(status, "VmHWM"),
    anonymousBytes: keyedNumber(status, "RssAnon"),
    readBytes: keyedNumber(readText(`/proc/${pid}/io`), "read_bytes"),
  };
}

function procTable(): ProcessTable {
  return { pids: listFolder("/proc", /^\d+$/).map(Number), row: procRow, detail: procDetail };
}

/** `1-02:03:04` from procps, `123:04.56` from macOS. */
function clockSeconds(text: string): number {
  const [clock = "", days = "0"] = text.split("-").reverse();
  return Number(days) * 86_400 + clock.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
}

export function parsePs(text: string): ProcessTable {
  const lines = [...text.matchAll(/^ *(\d+) +(\d+) +(\d+) +(\d+) +([\d:.-]+) +(\S)\S* +(.*)$/gm)];
  const byPid = new Map(lines.map((line) => [Number(line[1]), line]));
  return {
    pids: [...byPid.keys()],
    row(pid) {
      const [, , parent, group, , time, state] = byPid.get(pid) ?? [];
      if (time === undefined || state === undefined) return null;
      const cpuSeconds = clockSeconds(time);
      return { pid, parentPid: Number(parent), groupId: Number(group), state, cpuSeconds, childCpuSeconds: 0 };
    },
    detail(pid) {
      const [, , , , kib, , , program = ""] = byPid.get(pid) ?? [];
      const residentBytes = kib === undefined ? null : Number(kib) * KIB;
      const unknown = { peakResidentBytes: null, anonymousBytes: null, readBytes: null };
      return { program: basename(program), residentBytes, ...unknown };
    },
  };
}

export function psTable(): ProcessTable {
  const columns = ["pid", "ppid", "pgid", "rss", "time", "state", "comm"].flatMap((name) => ["-o", `${name}=`]);
  const env = { PATH: "/bin:/usr/bin", LC_ALL: "C" };
  return parsePs(spawnSync("ps", ["-A", ...columns], { encoding: "utf8", env, maxBuffer: 1e8 }).stdout ?? "");
}

export const systemTable = (): ProcessTable => (hasLiveProc("/") ? procTable() : psTable());
