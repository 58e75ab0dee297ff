// Parsers for the machine-wide files of /proc. A line without its end is cut short, and is not read.
import type { Host } from "../../core/reading.ts";
import { keyedNumber } from "../kernel-files.ts";
import { boundedPercent } from "../rates.ts";

export interface CpuTime {
  busy: number;
  total: number;
}

export interface CpuTimes {
  all: CpuTime | null;
  /** By the kernel's number for each core that is online. */
  cores: Map<number, CpuTime>;
}

export function parseCpuTimes(stat: string): CpuTimes {
  const times: CpuTimes = { all: null, cores: new Map() };
  for (const [, core, fields = ""] of stat.matchAll(/^cpu(\d*) +(\d+(?: \d+){3,}) *\n/gm)) {
    // The two guest times that follow these eight are already counted in user and nice.
    const ticks = fields.split(" ", 8).map(Number);
    const total = ticks.reduce((sum, value) => sum + value);
    const time = { busy: total - (ticks[3] ?? 0) - (ticks[4] ?? 0), total };
    if (core) times.cores.set(Number(core), time);
    else times.all = time;
  }
  return times;
}

export function busyPercent(before: CpuTime | null | undefined, now: CpuTime | null | undefined): number | null {
  return before && now ? boundedPercent(now.busy - before.busy, now.total - before.total) : null;
}

export type MachineMemory = Omit<Host["memory"], "limitBytes" | "limitUsedBytes">;

export function parseMeminfo(meminfo: string): MachineMemory {
  const bytes = (key: string): number | null => keyedNumber(meminfo, key);
  const less = (total: number | null, ...parts: (number | null)[]): number | null =>
    parts.reduce((rest, part) => (rest === null || part === null || part > rest ? null : rest - part), total);
  const [totalBytes, available, swapTotalBytes] = [bytes("MemTotal"), bytes("MemAvailable"), bytes("SwapTotal")];
  return {
    totalBytes,
    // Kernels before 3.14 do not estimate what is available.
    usedBytes:
      available === null
        ? less(totalBytes, bytes("MemFree"), bytes("Buffers"), bytes("Cached"))
        : less(totalBytes, available),
    swapTotalBytes,
    swapUsedBytes: less(swapTotalBytes, bytes("SwapFree")),
  };
}

export function parseLoadAverages(loadavg: string): number[] | null {
  return /^(\d+\.\d+) (\d+\.\d+) (\d+\.\d+) /.exec(loadavg)?.slice(1).map(Number) ?? null;
}

/** Many arm64 kernels give no name. */
export function parseCpuName(cpuinfo: string): string | null {
  return /^(?:model name|cpu)[ \t]*: *(\S.*)\n/m.exec(cpuinfo)?.[1]?.replace(/\s+/g, " ").trim() ?? null;
}
