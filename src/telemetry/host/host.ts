import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Host } from "../../core/reading.ts";
import { hasLiveProc, readText } from "../kernel-files.ts";
import { settledWithin } from "../rates.ts";
import type { SamplerOptions } from "../source.ts";
import { openShare } from "./cgroup.ts";
import { openDisk } from "./disk.ts";
import { completeInventory, quickInventory } from "./inventory.ts";
import { type Counters, openPortableCounters } from "./portable.ts";
import { busyPercent, type CpuTimes, parseCpuTimes, parseLoadAverages, parseMeminfo } from "./proc.ts";
import { openCpuTemperature } from "./temperature.ts";
import { openTraffic } from "./traffic.ts";

const INVENTORY_WAIT_MS = 2000;

export interface HostSource {
  /** Rates cover the time since the call before, and are null on the first. */
  read(): Host | Promise<Host>;
  /** Resolves once the inventory is in, or has taken too long. Readings do not wait for it. */
  ready: Promise<void>;
}

function procCounters(sysroot: string): Counters {
  const proc = (file: string): string => readText(join(sysroot, "proc", file)) ?? "";
  return {
    times: parseCpuTimes(proc("stat")),
    loadAverages: parseLoadAverages(proc("loadavg")),
    memory: parseMeminfo(proc("meminfo")),
  };
}

export function openHost(options: SamplerOptions, clockMs: () => number = () => performance.now()): HostSource {
  const sysroot = resolve(options.sysroot);
  const local = sysroot === "/";
  const inventory = quickInventory(sysroot);
  const readCounters = local && !existsSync("/proc/stat") ? openPortableCounters() : () => procCounters(sysroot);
  // In a host's live /proc, `self` is still this process, whose limits are the container's and not that host's.
  const readShare = local || !hasLiveProc(sysroot) ? openShare(sysroot) : null;
  const readDisk = local ? openDisk(options.diskPath) : null;
  const readTemperature = openCpuTemperature(sysroot);
  const readTraffic = openTraffic(sysroot);
  let before: CpuTimes | undefined;

  async function read(): Promise<Host> {
    const nowMs = clockMs();
    const { times, loadAverages, memory } = await readCounters(nowMs);
    const corePercents = new Map<number, number | null>();
    for (const [core, time] of times.cores) corePercents.set(core, busyPercent(before?.cores.get(core), time));
    const share = readShare?.({ corePercents, totalBytes: memory.totalBytes }, nowMs);
    const { cpuName, ...identity } = inventory;
    const cpu = {
      name: cpuName,
      count: times.cores.size || null,
      limitCores: share?.limitCores ?? null,
      utilizationPercent: busyPercent(before?.all, times.all),
      limitUtilizationPercent: share?.limitUtilizationPercent ?? null,
      throttledPercent: share?.throttledPercent ?? null,
      corePercents: before && corePercents.size > 0 ? [...corePercents.values()] : null,
      loadAverages,
      temperatureCelsius: readTemperature(),
    };
    before = times;
    return {
      ...identity,
      cpu,
      memory: { ...memory, limitBytes: share?.limitBytes ?? null, limitUsedBytes: share?.limitUsedBytes ?? null },
      disk: (await readDisk?.()) ?? null,
      ...readTraffic(nowMs),
      power: null,
    };
  }

  return { read, ready: local ? settledWithin(INVENTORY_WAIT_MS, completeInventory(inventory)) : Promise.resolve() };
}
