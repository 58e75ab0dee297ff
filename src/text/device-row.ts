// The values in one line of the device list, for `snapshot` and the TUI alike.

import { shortName } from "../core/device.ts";
import type { Gpu, Host, Server } from "../core/reading.ts";
import { cpuPercent, hostMemory } from "../core/series.ts";
import { known } from "../core/strings.ts";
import { formatShare, formatWhole, UNKNOWN } from "../core/units.ts";
import { type Condition, gpuConditions } from "./gpu-state.ts";
import { servingWords } from "./server.ts";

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
  state: Pick<Condition, "words" | "tone">;
}

/** A quota that stops a cgroup this often is what limits its work. */
const THROTTLED_PERCENT = 5;

function percentOf(part: number | null, whole: number | null): number | null {
  return part === null || !whole ? null : (100 * part) / whole;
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

/** The same, with the speed of the card's server as its state. */
export function servedRow(gpu: Gpu, server: Server | undefined): DeviceRow {
  const row = gpuRow(gpu);
  if (server && gpuConditions(gpu)[0].code === "serving") row.state = { words: servingWords(server) };
  return row;
}

function hostState({ cpu, memory, power: supply }: Host): DeviceRow["state"] {
  if ((cpu.throttledPercent ?? 0) >= THROTTLED_PERCENT) return { words: "CPU quota", tone: "warn" };
  if (supply?.thermalPressure && !/nominal/i.test(supply.thermalPressure)) return { words: "too hot", tone: "bad" };
  if (supply?.lowPowerMode) return { words: "low power", tone: "warn" };
  return { words: cpu.limitCores !== null || memory.limitBytes !== null ? "own share" : "", tone: "muted" };
}

/** `64`, or `1.5 of 64` for a share. */
export function coreCount({ cpu: { count, limitCores } }: Host): string | null {
  return limitCores === null ? known(count, String) : `${Number(limitCores.toFixed(2))} of ${count ?? "?"}`;
}

export function hostRow(host: Host, stale: boolean): DeviceRow {
  const { name, temperatureCelsius } = host.cpu;
  const { usedBytes, totalBytes } = hostMemory(host);
  const cores = coreCount(host);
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
