// Every plain number that is read of a GPU, declared once. Its schema, its unknown value, its possible range, its place
// in a device's details, its Prometheus metric and its charts all follow from its row here.
import { formatBytes, formatRate, formatWhole } from "./units.ts";

export type Unit = "%" | "B" | "B/s" | "°C" | "W" | "J" | "MHz" | "rpm";

export interface GpuReading {
  /** What a chart of it is called. */
  label: string;
  unit: Unit;
  help: string;
  /** The line of a device's details that shows it, and the words before it there. */
  fact?: readonly [line: string, words?: string];
  /** After `gpubench_gpu_`, in Prometheus's base units. */
  metric?: string;
  /** A setting or a property of the card, or a counter: nothing to chart. */
  fixed?: true;
  /** A result's timeline has it under this name, and its telemetry has the mean. */
  inResults?: true;
}

/** What can be true of any card. A value outside is a driver's or a file's mistake. */
export const POSSIBLE: Record<Unit, readonly [least: number, most: number]> = {
  "%": [0, 100],
  B: [0, 2 ** 44],
  "B/s": [0, 1e14],
  "°C": [-40, 150],
  W: [0, 5000],
  J: [0, Number.MAX_SAFE_INTEGER],
  MHz: [0, 30_000],
  rpm: [0, 50_000],
};

const TABLE = {
  utilizationPercent: {
    label: "busy",
    unit: "%",
    help: "The share of time in which the GPU was busy.",
    fact: ["Busy"],
    metric: "utilization_ratio",
  },
  memoryBusyPercent: {
    label: "memory bus",
    unit: "%",
    help: "The share of time in which the memory bus was busy.",
    fact: ["Busy", "memory bus"],
    metric: "memory_busy_ratio",
  },
  encoderPercent: {
    label: "encoder",
    unit: "%",
    help: "Use of the video encoder.",
    fact: ["Busy", "encoder"],
    metric: "encoder_ratio",
  },
  decoderPercent: {
    label: "decoder",
    unit: "%",
    help: "Use of the video decoder.",
    fact: ["Busy", "decoder"],
    metric: "decoder_ratio",
  },
  smActivePercent: {
    label: "SM activity",
    unit: "%",
    help: "The share of SMs that had work.",
    fact: ["Activity", "SMs"],
    metric: "sm_active_ratio",
    inResults: true,
  },
  tensorActivePercent: {
    label: "tensor activity",
    unit: "%",
    help: "The share of time in which the tensor cores worked.",
    fact: ["Activity", "tensor cores"],
    metric: "tensor_active_ratio",
    inResults: true,
  },
  memoryActivePercent: {
    label: "memory bandwidth",
    unit: "%",
    help: "Memory traffic as a share of the peak bandwidth.",
    fact: ["Activity", "memory bandwidth"],
    metric: "memory_active_ratio",
    inResults: true,
  },
  memoryUsedBytes: { label: "memory", unit: "B", help: "GPU memory in use.", metric: "memory_used_bytes" },
  memoryTotalBytes: {
    label: "total memory",
    unit: "B",
    help: "GPU memory in all.",
    metric: "memory_total_bytes",
    fixed: true,
  },
  memoryReservedBytes: { label: "reserved memory", unit: "B", help: "GPU memory that the driver keeps.", fixed: true },
  temperatureCelsius: {
    label: "temperature",
    unit: "°C",
    help: "The temperature of the chip.",
    fact: ["Temperature"],
    metric: "temperature_celsius",
  },
  memoryTemperatureCelsius: {
    label: "memory temperature",
    unit: "°C",
    help: "The temperature of the memory.",
    fact: ["Temperature", "memory"],
    metric: "memory_temperature_celsius",
    inResults: true,
  },
  slowdownTemperatureCelsius: {
    label: "slowdown temperature",
    unit: "°C",
    help: "Where the card slows itself down.",
    fact: ["Temperature", "slows down at"],
    metric: "slowdown_temperature_celsius",
    fixed: true,
  },
  powerWatts: { label: "power", unit: "W", help: "Power drawn.", fact: ["Power"], metric: "power_watts" },
  powerLimitWatts: {
    label: "power limit",
    unit: "W",
    help: "The power limit in force.",
    fact: ["Power", "limit"],
    metric: "power_limit_watts",
    fixed: true,
  },
  powerDefaultLimitWatts: {
    label: "default power limit",
    unit: "W",
    help: "The power limit that the card came with.",
    fact: ["Power", "default limit"],
    fixed: true,
  },
  energyJoules: {
    label: "energy",
    unit: "J",
    help: "Energy used since an arbitrary start.",
    metric: "energy_joules_total",
    fixed: true,
  },
  clockMhz: { label: "clock", unit: "MHz", help: "The core clock.", fact: ["Clock"], metric: "clock_hertz" },
  maxClockMhz: {
    label: "highest clock",
    unit: "MHz",
    help: "The highest core clock.",
    fact: ["Clock", "at most"],
    metric: "max_clock_hertz",
    fixed: true,
  },
  memoryClockMhz: {
    label: "memory clock",
    unit: "MHz",
    help: "The memory clock.",
    fact: ["Clock", "memory"],
    metric: "memory_clock_hertz",
  },
  fanPercent: {
    label: "fan",
    unit: "%",
    help: "Fan speed as a share of its maximum.",
    fact: ["Fan"],
    metric: "fan_ratio",
  },
  fanRpm: { label: "fan speed", unit: "rpm", help: "Fan speed.", fact: ["Fan"] },
  nvlinkRxBytesPerSecond: {
    label: "NVLink in",
    unit: "B/s",
    help: "NVLink traffic to the GPU.",
    fact: ["NVLink traffic", "in"],
    metric: "nvlink_receive_bytes_per_second",
    inResults: true,
  },
  nvlinkTxBytesPerSecond: {
    label: "NVLink out",
    unit: "B/s",
    help: "NVLink traffic from the GPU.",
    fact: ["NVLink traffic", "out"],
    metric: "nvlink_transmit_bytes_per_second",
    inResults: true,
  },
} as const satisfies Record<string, GpuReading>;

export type ReadingName = keyof typeof TABLE;
export type ResultReadingName = {
  [Name in ReadingName]: (typeof TABLE)[Name] extends { inResults: true } ? Name : never;
}[ReadingName];

export const GPU_READINGS: Record<ReadingName, GpuReading> = TABLE;
export const READING_NAMES = Object.keys(TABLE) as ReadingName[];
export const RESULT_READING_NAMES = READING_NAMES.filter((name) => GPU_READINGS[name].inResults) as ResultReadingName[];

/** An object with the same value under each of these names. */
export function each<Name extends string, Value>(names: readonly Name[], value: Value): Record<Name, Value> {
  return Object.fromEntries(names.map((name) => [name, value])) as Record<Name, Value>;
}

export function formatReading(value: number | null, unit: Unit): string {
  if (unit === "B") return formatBytes(value);
  if (unit === "B/s") return formatRate(value, unit);
  return formatWhole(value, unit === "%" || unit === "°C" ? unit : ` ${unit}`);
}
