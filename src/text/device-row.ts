// The values in one line of the device list, for `snapshot` and the TUI alike.
import { shortName } from "../core/device.ts";
import type { Gpu, Host } from "../core/reading.ts";
import { formatShare, formatWhole, UNKNOWN } from "../core/units.ts";
import { type Condition, gpuConditions } from "./gpu-state.ts";

export interface DeviceRow {
  id: string;
  index: string;
  name: string;
  busyPercent: number | null;
  memoryPercent: number | null;
  memory: string;
  temperature: string;
  power: string;
  clock: string;
  state: Omit<Condition, "advice">;
}

/** A quota that stops a cgroup this often is what limits its work. */
const THROTTLED_PERCENT = 5;

export function percentOf(part: number | null, whole: number | null): number | null {
  return part === null || !whole ? null : (100 * part) / whole;
}

/** In a container or a Slurm job, use is of its own share. */
export function cpuPercent({ cpu }: Host): number | null {
  return cpu.limitCores === null ? cpu.utilizationPercent : cpu.limitUtilizationPercent;
}

export function hostMemory({ memory }: Host): { usedBytes: number | null; totalBytes: number | null } {
  return memory.limitBytes === null ? memory : { usedBytes: memory.limitUsedBytes, totalBytes: memory.limitBytes };
}

function power({ powerWatts, powerLimitWatts }: Gpu): string {
  if (powerWatts === null) return UNKNOWN;
  const draw = powerWatts.toFixed(powerWatts < 9.95 ? 1 : 0);
  return powerLimitWatts === null ? `${draw} W` : `${draw}/${Math.round(powerLimitWatts)} W`;
}

export function gpuRow(gpu: Gpu): DeviceRow {
  const memory = formatShare(gpu.memoryUsedBytes, gpu.memoryTotalBytes);
  return {
    id: gpu.id,
    index: String(gpu.index),
    name: gpu.name === null ? `${gpu.vendor.toUpperCase()} GPU` : shortName(gpu.name),
    busyPercent: gpu.utilizationPercent,
    memoryPercent: percentOf(gpu.memoryUsedBytes, gpu.memoryTotalBytes),
    memory: gpu.memoryShared ? `${memory} shared` : memory,
    temperature: formatWhole(gpu.temperatureCelsius, "°C"),
    power: power(gpu),
    clock: formatWhole(gpu.clockMhz, " MHz"),
    state: gpuConditions(gpu)[0],
  };
}

function hostState({ cpu, memory, power: supply }: Host): DeviceRow["state"] {
  if ((cpu.throttledPercent ?? 0) >= THROTTLED_PERCENT) return { words: "CPU quota", tone: "warn" };
  if (supply?.thermalPressure && !/nominal/i.test(supply.thermalPressure)) return { words: "too hot", tone: "bad" };
  if (supply?.lowPowerMode) return { words: "low power", tone: "warn" };
  return { words: cpu.limitCores !== null || memory.limitBytes !== null ? "own share" : "", tone: "muted" };
}

export function hostRow(host: Host, stale: boolean): DeviceRow {
  const { name, count, limitCores, temperatureCelsius } = host.cpu;
  const { usedBytes, totalBytes } = hostMemory(host);
  const cores = limitCores === null ? count : `${Number(limitCores.toFixed(2))} of ${count ?? "?"}`;
  return {
    id: "cpu",
    index: "CPU",
    name: [name && shortName(name), cores && `×${cores}`].filter(Boolean).join(" ") || UNKNOWN,
    busyPercent: cpuPercent(host),
    memoryPercent: percentOf(usedBytes, totalBytes),
    memory: formatShare(usedBytes, totalBytes),
    temperature: formatWhole(temperatureCelsius, "°C"),
    power: "",
    clock: "",
    state: stale ? { words: "stale", tone: "warn" } : hostState(host),
  };
}
