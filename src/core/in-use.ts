import type { Gpu } from "./reading.ts";
import { formatBytes, formatWhole, GIB } from "./units.ts";

const NAMED_PROCESSES = 3;

export interface UseLimits {
  busyPercent: number;
  heldMemoryPercent: number;
}

export const USE_LIMITS: UseLimits = { busyPercent: 20, heldMemoryPercent: 10 };

/** The processes that compute on a GPU, in words, or null when it lists none. A desktop is not someone's work. */
export function listedUse({ processes }: Gpu): string | null {
  const names = (processes ?? [])
    .filter(({ kind }) => kind !== "graphics")
    .map(({ pid, name, foreign }) => `${name ?? "a process"} (${foreign ? "host " : ""}PID ${pid})`);
  const more = names.length > NAMED_PROCESSES ? ` and ${names.length - NAMED_PROCESSES} more` : "";
  return names.length === 0 ? null : names.slice(0, NAMED_PROCESSES).join(", ") + more;
}

/** In a container the driver may list no process at all, and then only the load and the memory show one. */
export function anyUse(gpu: Gpu, { busyPercent, heldMemoryPercent }: UseLimits = USE_LIMITS): string | null {
  const listed = listedUse(gpu);
  if (listed) return listed;
  const { utilizationPercent: percent, memoryUsedBytes: used, memoryTotalBytes: total } = gpu;
  if (percent !== null && percent >= busyPercent) return `${formatWhole(percent, "%")} busy with other work`;
  if (gpu.memoryShared || gpu.processes?.length || used === null || total === null) return null;
  const held = used > Math.max(GIB, (total * heldMemoryPercent) / 100);
  return held ? `${formatBytes(used)} of its memory held by a process that is not listed` : null;
}
