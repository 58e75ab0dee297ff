// The readings that are followed over time: charted on the screen, and recorded.
import type { ListedProcess } from "./gpu-processes.ts";
import { formatReading, GPU_READINGS, READING_NAMES, type ReadingName, type Unit } from "./gpu-readings.ts";
import { HOST_RATE_NAMES } from "./host-rates.ts";
import type { Gpu, Host, Server } from "./reading.ts";
import { formatWhole } from "./units.ts";

/** A count has none. */
export type SeriesUnit = Unit | "tok/s" | "ms" | "";

export function formatSeries(value: number | null, unit: SeriesUnit): string {
  return unit === "tok/s" || unit === "ms" || unit === ""
    ? formatWhole(value, unit && ` ${unit}`)
    : formatReading(value, unit);
}

export interface Series<Of> {
  /** Recordings know it by this. */
  name: string;
  label: string;
  unit: SeriesUnit;
  read(of: Of): number | null;
  /** The top of its chart. Without one, that follows the values. */
  limit?(of: Of): number | null;
}

const hundred = (): number => 100;
const LIMITS: Partial<Record<ReadingName, ReadingName>> = {
  memoryUsedBytes: "memoryTotalBytes",
  powerWatts: "powerLimitWatts",
  clockMhz: "maxClockMhz",
};
/** The order in which people look. The rest follow as they are declared. */
const FIRST: readonly ReadingName[] = [
  "utilizationPercent",
  "memoryUsedBytes",
  "powerWatts",
  "temperatureCelsius",
  "clockMhz",
  "smActivePercent",
  "tensorActivePercent",
  "memoryActivePercent",
];

function declared(name: ReadingName): Series<Gpu> {
  const { label, unit } = GPU_READINGS[name];
  const most = LIMITS[name];
  const limit = most ? (gpu: Gpu): number | null => gpu[most] : unit === "%" || unit === "°C" ? hundred : undefined;
  return { name, label, unit, read: (gpu) => gpu[name], limit };
}

export const GPU_SERIES: readonly Series<Gpu>[] = [
  ...[...new Set([...FIRST, ...READING_NAMES])].filter((name) => !GPU_READINGS[name].fixed).map(declared),
  { name: "pcieRxBytesPerSecond", label: "PCIe in", unit: "B/s", read: ({ pcie }) => pcie?.rxBytesPerSecond ?? null },
  { name: "pcieTxBytesPerSecond", label: "PCIe out", unit: "B/s", read: ({ pcie }) => pcie?.txBytesPerSecond ?? null },
];

/** In a container or a Slurm job, use is of its own share. */
export function cpuPercent({ cpu }: Host): number | null {
  return cpu.limitCores === null ? cpu.utilizationPercent : cpu.limitUtilizationPercent;
}

export function hostMemory({ memory }: Host): { usedBytes: number | null; totalBytes: number | null } {
  return memory.limitBytes === null ? memory : { usedBytes: memory.limitUsedBytes, totalBytes: memory.limitBytes };
}

const RATE_LABELS = {
  diskReadBytesPerSecond: "Disk read",
  diskWriteBytesPerSecond: "Disk write",
  networkRxBytesPerSecond: "Network in",
  networkTxBytesPerSecond: "Network out",
};

export const HOST_SERIES: readonly Series<Host>[] = [
  { name: "utilizationPercent", label: "CPU", unit: "%", read: cpuPercent, limit: hundred },
  {
    name: "memoryUsedBytes",
    label: "Memory",
    unit: "B",
    read: (host) => hostMemory(host).usedBytes,
    limit: (host) => hostMemory(host).totalBytes,
  },
  ...HOST_RATE_NAMES.map(
    (name): Series<Host> => ({ name, label: RATE_LABELS[name], unit: "B/s", read: (host) => host[name] }),
  ),
  {
    name: "temperatureCelsius",
    label: "CPU temperature",
    unit: "°C",
    read: ({ cpu }) => cpu.temperatureCelsius,
    limit: hundred,
  },
];

export const PROCESS_SERIES: readonly Series<ListedProcess>[] = [
  { name: "utilizationPercent", label: "GPU use", unit: "%", read: (each) => each.utilizationPercent, limit: hundred },
  { name: "memoryBytes", label: "GPU memory", unit: "B", read: (each) => each.memoryBytes },
  { name: "cpuPercent", label: "CPU", unit: "%", read: ({ process }) => process.cpuPercent },
  { name: "hostMemoryBytes", label: "Host memory", unit: "B", read: ({ process }) => process.hostMemoryBytes },
];

const inMs = (seconds: number | null): number | null => seconds && 1000 * seconds;

export const SERVER_SERIES: readonly Series<Server>[] = [
  { name: "outputTokensPerSecond", label: "output", unit: "tok/s", read: (each) => each.outputTokensPerSecond },
  { name: "kvCachePercent", label: "KV cache", unit: "%", read: (each) => each.kvCachePercent, limit: hundred },
  { name: "runningRequests", label: "running", unit: "", read: (each) => each.runningRequests },
  { name: "waitingRequests", label: "waiting", unit: "", read: (each) => each.waitingRequests },
  { name: "firstTokenMs", label: "first token", unit: "ms", read: (each) => inMs(each.firstTokenSeconds) },
  { name: "tokenMs", label: "a token", unit: "ms", read: (each) => inMs(each.tokenSeconds) },
];
