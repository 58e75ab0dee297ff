import { join, resolve } from "node:path";
import type { Gpu, GpuProcess } from "../../core/reading.ts";
import { queuedJobOf } from "../../system/keeper.ts";
import { type ProcessStat, TICKS_PER_SECOND } from "../../system/process-stat.ts";
import { decimal, keyedNumber, readLink, readText } from "../kernel-files.ts";
import { cached, trackGrowth } from "../rates.ts";
import type { SamplerOptions } from "../source.ts";
import { descriptorsOf } from "./descriptors.ts";
import { readPlace } from "./place.ts";
import { readProcessStat } from "./stat.ts";
import { openUserNames } from "./users.ts";

/** The kernel gives the initial PID namespace a fixed number, PROC_PID_INIT_INO. */
const INITIAL_NAMESPACE = "pid:[4026531836]";
/** WSL2 reaches the GPU through /dev/dxg. */
const NVIDIA_DEVICE = /^\/dev\/(nvidia|dxg$)/;
const MAX_COMMAND_BYTES = 512;
/** Workers retitle themselves, and a process can open or close the GPU at any time. */
const FACTS_MAX_AGE_MS = 10_000;
const STATUS_MAX_AGE_MS = 2500;

type Details = Pick<
  GpuProcess,
  | "user"
  | "command"
  | "cpuPercent"
  | "hostMemoryBytes"
  | "runSeconds"
  | "startTicks"
  | "parentPid"
  | "container"
  | "pod"
  | "slurmJob"
  | "queuedJob"
>;

export interface ProcessTable {
  /** Fills in the processes of these GPUs. Call it once a tick: it forgets those that are no longer listed. */
  describe(gpus: Gpu[]): void;
}

export function readCommand(folder: string): string | null {
  const text = readText(join(folder, "cmdline"), MAX_COMMAND_BYTES) ?? "";
  const cut = Buffer.byteLength(text) >= MAX_COMMAND_BYTES && !text.endsWith("\0");
  const command = text.replace(/\0+/g, " ").trim();
  return cut ? `${command.replace(/\uFFFD$/, "")}...` : command || null;
}

function follow(sysroot: string, pid: number, startTicks: number, userName: (uid: number) => string) {
  const folder = join(sysroot, "proc", String(pid));
  const [commandAt, ticksGrowth, msGrowth] = [
    cached(FACTS_MAX_AGE_MS, () => readCommand(folder)),
    trackGrowth(),
    trackGrowth(),
  ];
  const statusAt = cached(STATUS_MAX_AGE_MS, () => {
    const status = readText(join(folder, "status"));
    return { uid: decimal(/^Uid:\s+\d+\s+(\d+)\s/m.exec(status ?? "")?.[1]), bytes: keyedNumber(status, "VmRSS") };
  });
  const place = readPlace(sysroot, pid);
  const queuedJob = sysroot === "/" && queuedJobOf(pid);
  let last: { details: Details; atMs: number } | undefined;
  return {
    startTicks,
    holdsNvidiaDevice: cached(FACTS_MAX_AGE_MS, () =>
      descriptorsOf(sysroot, pid).some(({ target }) => NVIDIA_DEVICE.test(target ?? "")),
    ),
    details(stat: ProcessStat, uptimeSeconds: number | null, nowMs: number): Details {
      // A process on several GPUs is asked for once for each.
      if (last?.atMs === nowMs) return last.details;
      const { uid, bytes } = statusAt(nowMs);
      const [ticks, ms] = [ticksGrowth(stat.cpuTicks), msGrowth(nowMs)];
      const ageSeconds = uptimeSeconds === null ? null : Math.round(uptimeSeconds - startTicks / TICKS_PER_SECOND);
      const details = {
        user: uid === null ? null : userName(uid),
        command: commandAt(nowMs),
        cpuPercent: ticks === null || !ms ? null : Math.round((ticks / TICKS_PER_SECOND / (ms / 1000)) * 1000) / 10,
        hostMemoryBytes: bytes,
        // LXC can show a container's own uptime beside start times that count from the host's boot.
        runSeconds: ageSeconds === null || ageSeconds < 0 ? null : Math.abs(ageSeconds),
        startTicks,
        parentPid: stat.parentPid,
        ...place,
        ...(queuedJob && { queuedJob }),
      };
      last = { details, atMs: nowMs };
      return details;
    },
  };
}

export function openProcessTable(
  options: SamplerOptions,
  clockMs: () => number = () => performance.now(),
): ProcessTable {
  const sysroot = resolve(options.sysroot);
  const inInitialNamespace = readLink(join(sysroot, "proc/self/ns/pid")) === INITIAL_NAMESPACE;
  const userName = openUserNames(sysroot);
  let followed = new Map<number, ReturnType<typeof follow>>();

  function describe(gpus: Gpu[]): void {
    const before = followed;
    followed = new Map();
    if (!gpus.some((gpu) => gpu.processes?.length)) return;
    const nowMs = clockMs();
    const uptimeSeconds = decimal(readText(join(sysroot, "proc/uptime"))?.split(" ")[0]);
    const stats = new Map<number, ProcessStat | null>();
    for (const gpu of gpus) {
      // Other vendors' processes were found in this /proc. NVIDIA's come from the driver, which may count as the host does.
      const needsEvidence = gpu.vendor === "nvidia" && !inInitialNamespace;
      for (const row of gpu.processes ?? []) {
        const stat = stats.get(row.pid) ?? readProcessStat(sysroot, row.pid);
        stats.set(row.pid, stat);
        if (!stat) {
          row.foreign = needsEvidence;
          continue;
        }
        let entry = followed.get(row.pid) ?? before.get(row.pid);
        if (entry?.startTicks !== stat.startTicks) entry = follow(sysroot, row.pid, stat.startTicks, userName);
        followed.set(row.pid, entry);
        row.foreign = needsEvidence && !entry.holdsNvidiaDevice(nowMs);
        // NVML names a PID from the local /proc too, so its name is that of the wrong process.
        if (row.foreign) row.name = null;
        else Object.assign(row, entry.details(stat, uptimeSeconds, nowMs), { name: row.name ?? stat.name });
      }
    }
  }

  return { describe };
}
