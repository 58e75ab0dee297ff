import { join } from "node:path";
import { decimal, keyedNumber, readLine, readNumber, readText } from "../kernel-files.ts";
import { boundedPercent, cached, trackGrowth } from "../rates.ts";
import { type Cgroup, locateCgroups } from "./cgroup-paths.ts";

/** `docker update`, a pod resize and `taskset -p` change the limits of a process that is running. */
const LIMITS_MAX_AGE_MS = 15_000;

interface Limit {
  amount: number;
  group: Cgroup;
}

export interface Share {
  limitCores: number | null;
  limitUtilizationPercent: number | null;
  throttledPercent: number | null;
  limitBytes: number | null;
  limitUsedBytes: number | null;
}

export interface Machine {
  /** Use of each core that is online, by its number. */
  corePercents: Map<number, number | null>;
  totalBytes: number | null;
}

/** Reads `0-3,8`. */
function parseCpuList(list: string | null | undefined): [number, number][] | null {
  if (!list || !/^\d+(-\d+)?(,\d+(-\d+)?)*$/.test(list)) return null;
  return list.split(",").map((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return [first, last];
  });
}

const sizeOf = (ranges: [number, number][] | null): number | null =>
  ranges?.reduce((count, [first, last]) => count + last - first + 1, 0) ?? null;

function quotaCores({ folder, version }: Cgroup): number | null {
  const [quota, period] =
    version === 2
      ? (readLine(join(folder, "cpu.max")) ?? "").split(" ").map(decimal)
      : [readNumber(join(folder, "cpu.cfs_quota_us")), readNumber(join(folder, "cpu.cfs_period_us"))];
  return quota && period ? quota / period : null;
}

function cpusetCores({ folder, version }: Cgroup): number | null {
  const effective = readLine(join(folder, version === 2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus"));
  return sizeOf(parseCpuList(effective ?? readLine(join(folder, "cpuset.cpus"))));
}

function memoryBytes({ folder, version }: Cgroup): number | null {
  const bytes = readNumber(join(folder, version === 2 ? "memory.max" : "memory.limit_in_bytes"));
  // v1 spells "unlimited" as a number near 2^63.
  return bytes !== null && Number.isSafeInteger(bytes) ? bytes : null;
}

/** Of equal limits the outermost binds first, as more processes count against it. */
function tightest(groups: Cgroup[], amountOf: (group: Cgroup) => number | null): Limit | null {
  let limit: Limit | null = null;
  for (const group of groups) {
    const amount = amountOf(group);
    if (amount !== null && amount > 0 && (!limit || amount < limit.amount)) limit = { amount, group };
  }
  return limit;
}

function findLimits(sysroot: string) {
  const groupsOf = locateCgroups(sysroot);
  const status = readText(join(sysroot, "proc/self/status")) ?? "";
  return {
    quota: tightest(groupsOf("cpu"), quotaCores),
    cpuset: tightest(groupsOf("cpuset"), cpusetCores),
    memory: tightest(groupsOf("memory"), memoryBytes),
    affinity: parseCpuList(/^Cpus_allowed_list:\s*(\S+)\n/m.exec(status)?.[1]),
    accounts: groupsOf("cpuacct"),
  };
}

function usedCpuMs(account: Cgroup): number | null {
  if (account.version === 1) return readNumber(join(account.folder, "cpuacct.usage"), 1e6);
  const microseconds = keyedNumber(readText(join(account.folder, "cpu.stat")), "usage_usec");
  return microseconds === null ? null : microseconds / 1000;
}

/** Use less the file cache that the kernel would drop first, as Docker and Kubernetes count it. */
function workingSetBytes({ folder, version }: Cgroup): number | null {
  const used = readNumber(join(folder, version === 2 ? "memory.current" : "memory.usage_in_bytes"));
  const stat = readText(join(folder, "memory.stat"));
  const droppable = keyedNumber(stat, "total_inactive_file") ?? keyedNumber(stat, "inactive_file") ?? 0;
  return used === null ? null : Math.max(0, used - droppable);
}

function meanPercent(cores: Machine["corePercents"], ranges: [number, number][]): number | null {
  const percents = [...cores].flatMap(([core, percent]) =>
    percent !== null && ranges.some(([first, last]) => core >= first && core <= last) ? [percent] : [],
  );
  return boundedPercent(
    percents.reduce((sum, percent) => sum + percent, 0),
    percents.length * 100,
  );
}

/** The part of the machine that this process may use, and how much of that is in use. */
export function openShare(sysroot: string): (machine: Machine, nowMs: number) => Share {
  const limitsAt = cached(LIMITS_MAX_AGE_MS, () => findLimits(sysroot));
  const track = (of: string) => ({
    of,
    ms: trackGrowth(),
    cpuMs: trackGrowth(),
    periods: trackGrowth(),
    stops: trackGrowth(),
  });
  let growth = track("");

  return (machine, nowMs) => {
    const { quota, cpuset, memory, affinity, accounts } = limitsAt(nowMs);
    const machineCores = machine.corePercents.size || Infinity;
    const cores = Math.min(quota?.amount ?? Infinity, cpuset?.amount ?? Infinity, sizeOf(affinity) ?? Infinity);
    const limitCores = cores < machineCores ? cores : null;
    const binding = [quota, cpuset].find((limit) => limit?.amount === limitCores);
    const account = accounts.find((group) => group.path === binding?.group.path);

    // One group's counters say nothing about another's.
    const counted = `${account?.folder}\n${quota?.group.folder}`;
    if (growth.of !== counted) growth = track(counted);
    const [elapsedMs, cpuMs] = [growth.ms(nowMs), growth.cpuMs(account ? usedCpuMs(account) : null)];
    const stat = quota ? readText(join(quota.group.folder, "cpu.stat")) : null;
    const periods = growth.periods(keyedNumber(stat, "nr_periods"));
    const stops = growth.stops(keyedNumber(stat, "nr_throttled"));

    let limitUtilizationPercent = elapsedMs === null ? null : boundedPercent(cpuMs, elapsedMs * cores);
    // Cores that are pinned without a group to count their use are as full as /proc/stat says.
    if (!account && affinity && sizeOf(affinity) === limitCores && quota?.amount !== limitCores) {
      limitUtilizationPercent = meanPercent(machine.corePercents, affinity);
    }
    const memoryLimit = memory && memory.amount < (machine.totalBytes ?? Infinity) ? memory : null;
    return {
      limitCores,
      limitUtilizationPercent,
      throttledPercent: periods === 0 ? 0 : boundedPercent(stops, periods),
      limitBytes: memoryLimit?.amount ?? null,
      limitUsedBytes: memoryLimit ? workingSetBytes(memoryLimit.group) : null,
    };
  };
}
