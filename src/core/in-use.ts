import type { Gpu, GpuProcess } from "./reading.ts";
import { formatBytes, formatWhole, GIB, MIB } from "./units.ts";

const NAMED_PROCESSES = 3;

export interface UseLimits {
  busyPercent: number;
  heldMemoryPercent: number;
}

export const USE_LIMITS: UseLimits = { busyPercent: 20, heldMemoryPercent: 10 };

/** A CUDA context alone takes some hundreds of MiB. A monitor, MPS's server or a file manager holds less than this. */
const TOKEN_BYTES = 64 * MIB;
/** Browsers and compositors are listed as computing too, and hold up to about this. */
const DESKTOP_BYTES = GIB;

/** A superchip, whose GPU is joined to its Grace CPU by NVLink-C2C. */
export const isGrace = ({ name }: Pick<Gpu, "name">): boolean => /\bG[HB]\d00\b/.test(name ?? "");

/** Linux takes shared memory and a superchip's for its own, and keeps cached files there. They count as used, and have no owner. */
export const holdsPageCache = (gpu: Gpu): boolean => Boolean(gpu.memoryShared) || isGrace(gpu);

/** Whether a listed process is someone's work, and not a desktop or a bystander. */
export function isWork({ kind, memoryBytes, utilizationPercent }: GpuProcess): boolean {
  if (kind === "graphics") return false;
  if ((utilizationPercent ?? 0) >= USE_LIMITS.busyPercent) return true;
  return memoryBytes === null ? kind !== "both" : memoryBytes > (kind === "both" ? DESKTOP_BYTES : TOKEN_BYTES);
}

/** The processes that work on a GPU, in words, or null when it lists none. `ownPids` are ours, and on their way out. */
export function listedUse({ processes }: Gpu, ownPids: readonly number[] = []): string | null {
  const names = (processes ?? [])
    .filter((process) => isWork(process) && !ownPids.includes(process.pid))
    .map(({ pid, name, foreign }) => `${name ?? "a process"} (${foreign ? "host " : ""}PID ${pid})`);
  const more = names.length > NAMED_PROCESSES ? ` and ${names.length - NAMED_PROCESSES} more` : "";
  return names.length === 0 ? null : names.slice(0, NAMED_PROCESSES).join(", ") + more;
}

/** In a container the driver may list no process at all, and then only the load and the memory show one. */
export function anyUse(
  gpu: Gpu,
  { busyPercent, heldMemoryPercent }: UseLimits = USE_LIMITS,
  ownPids: readonly number[] = [],
): string | null {
  const listed = listedUse(gpu, ownPids);
  if (listed) return listed;
  const { utilizationPercent: percent, memoryUsedBytes: used, memoryTotalBytes: total } = gpu;
  const processes = gpu.processes ?? [];
  if (processes.some(({ pid }) => ownPids.includes(pid))) return null;
  if (percent !== null && percent >= busyPercent) return `${formatWhole(percent, "%")} busy with other work`;
  if (holdsPageCache(gpu) || used === null || total === null) return null;
  const unlisted = processes.reduce((left, { memoryBytes }) => left - (memoryBytes ?? used), used);
  const held = unlisted > Math.max(GIB, (total * heldMemoryPercent) / 100);
  return held ? `${formatBytes(unlisted)} of its memory held by a process that is not listed` : null;
}
