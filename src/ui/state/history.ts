import type { Snapshot } from "../../core/reading.ts";
import { cpuPercent, hostMemory, percentOf } from "../../text/device-row.ts";

/** Two readings to a cell: enough for a chart 512 columns wide. */
export const HISTORY_LENGTH = 1024;

/** A slot of a device's ring holds these, in this order. */
const METRICS = ["busy", "memory", "power", "temperature", "clock"] as const;

export type Metric = (typeof METRICS)[number];

/** The latest readings of each device, one slot for each interval. A reading that is missing is NaN, and a gap. */
export class History {
  readonly intervalMs: number;
  /** When the newest slot was read. */
  latestMs: number | null = null;
  private slots = 0;
  private readonly devices = new Map<string, Float32Array>();

  constructor(intervalMs: number) {
    this.intervalMs = intervalMs;
  }

  add(snapshot: Snapshot, timeMs: number | null): void {
    const elapsed =
      timeMs === null || this.latestMs === null ? 1 : Math.round((timeMs - this.latestMs) / this.intervalMs);
    for (let step = 0; step < Math.min(HISTORY_LENGTH, Math.max(1, elapsed)); step++) this.advance();
    this.latestMs = timeMs;
    if (snapshot.stale) return;
    const { usedBytes, totalBytes } = hostMemory(snapshot.host);
    this.set("cpu", [cpuPercent(snapshot.host), percentOf(usedBytes, totalBytes)]);
    for (const gpu of snapshot.gpus) {
      if (gpu.status !== "ok") continue;
      // A GPU that shares the host's memory may not say how much it could have.
      const memory = percentOf(
        gpu.memoryUsedBytes,
        gpu.memoryTotalBytes ?? (gpu.memoryShared ? snapshot.host.memory.totalBytes : null),
      );
      this.set(gpu.id, [gpu.utilizationPercent, memory, gpu.powerWatts, gpu.temperatureCelsius, gpu.clockMhz]);
    }
    if (this.devices.size <= snapshot.gpus.length + 1) return;
    for (const id of this.devices.keys())
      if (id !== "cpu" && !snapshot.gpus.some((gpu) => gpu.id === id)) this.devices.delete(id);
  }

  /** The last `count` slots, oldest first. */
  last(deviceId: string, metric: Metric, count: number): number[] {
    const ring = this.devices.get(deviceId);
    const values = new Array<number>(count).fill(Number.NaN);
    const [offset, known] = [METRICS.indexOf(metric), Math.min(count, this.slots, HISTORY_LENGTH)];
    for (let age = 0; ring && age < known; age++) values[count - 1 - age] = ring[this.startOf(age) + offset] as number;
    return values;
  }

  /** Where in a ring the slot of that age begins. */
  private startOf(age: number): number {
    return ((this.slots - 1 - age) % HISTORY_LENGTH) * METRICS.length;
  }

  private advance(): void {
    this.slots++;
    const start = this.startOf(0);
    for (const ring of this.devices.values()) ring.fill(Number.NaN, start, start + METRICS.length);
  }

  private set(deviceId: string, values: readonly (number | null)[]): void {
    const ring = this.devices.get(deviceId) ?? new Float32Array(HISTORY_LENGTH * METRICS.length).fill(Number.NaN);
    this.devices.set(deviceId, ring);
    const start = this.startOf(0);
    for (let offset = 0; offset < values.length; offset++) ring[start + offset] = values[offset] ?? Number.NaN;
  }
}
