import { arch, hostname, release } from "node:os";
import type { Snapshot } from "../core/reading.ts";
import type { Machine } from "../core/result.ts";

export function machineOf(snapshot: Snapshot | null): Machine {
  const host = snapshot?.host;
  return {
    name: host?.name ?? hostname(),
    os: host?.os ?? null,
    kernel: host?.kernel ?? release(),
    arch: host?.arch ?? arch(),
    cpu: host?.cpu.name ?? null,
    cpuCount: host?.cpu.count ?? null,
    limitCores: host?.cpu.limitCores ?? null,
    memoryBytes: host?.memory.totalBytes ?? null,
    gpus: snapshot?.gpus.map((gpu) => gpu.name ?? "unknown") ?? [],
    onBattery: host?.power?.onBattery ?? null,
    lowPowerMode: host?.power?.lowPowerMode ?? null,
    thermalPressure: host?.power?.thermalPressure ?? null,
  };
}
