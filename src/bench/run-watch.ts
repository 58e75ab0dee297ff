// What the machine did while one job ran.

import { RESULT_READING_NAMES } from "../core/gpu-readings.ts";
import { HOST_RATE_NAMES } from "../core/host-rates.ts";
import { isWork } from "../core/in-use.ts";
import type { Device } from "../core/job.ts";
import { largest } from "../core/nullable-math.ts";
import type { Gpu, GpuProcess, Snapshot } from "../core/reading.ts";
import type { Result, TimelinePoint } from "../core/result.ts";
import { plural } from "../core/strings.ts";
import { Thinned } from "../core/thinning.ts";
import { explainThrottles } from "../core/throttle.ts";
import { energyOver, timeMean } from "../measure/energy.ts";
import { processStat } from "../system/process-stat.ts";
import { ownPids } from "./job/job-child.ts";
import type { JobRecord } from "./job/job-process.ts";

/** A longer run keeps every second reading, then every fourth, and so on. */
const MAX_READINGS = 1200;

interface Reading extends TimelinePoint {
  energyJoules: number | null;
  powerLimitWatts: number | null;
  pcie: Gpu["pcie"];
}

/** What is known of the job as it runs. `owns` tells the processes of one that has many. */
export type WatchedJob = Pick<JobRecord, "startedAtMs" | "measuredFromMs" | "measuredToMs" | "pid" | "helper"> & {
  owns?(pid: number): boolean;
};

type Watched = Pick<Result, "energy" | "telemetry" | "warnings"> & {
  gpuMemory: Pick<Result["memory"], "peakGpuBytes" | "gpuScope">;
  timeline: TimelinePoint[];
};

/** Those of `names` that are known. */
function pick<Name extends string>(
  names: readonly Name[],
  read: (name: Name) => number | null | undefined,
): Partial<Record<Name, number>> {
  return Object.fromEntries(
    names.map((name) => [name, read(name) ?? undefined]).filter(([, value]) => value !== undefined),
  );
}

function summarize(readings: Reading[], throttleReasons: string[] | null): Result["telemetry"] {
  if (readings.length === 0) return null;
  const link = (field: "generation" | "maxGeneration" | "width" | "maxWidth"): number | null =>
    largest(readings.map(({ pcie }) => pcie?.[field]));
  return {
    readings: readings.length,
    meanCpuPercent: timeMean(readings, (reading) => reading.cpuPercent),
    meanGpuPercent: timeMean(readings, (reading) => reading.gpuPercent),
    meanClockMhz: timeMean(readings, (reading) => reading.clockMhz),
    maxTemperatureCelsius: largest(readings.map((reading) => reading.temperatureCelsius)),
    maxPowerWatts: largest(readings.map((reading) => reading.powerWatts)),
    powerLimitWatts: readings.at(-1)?.powerLimitWatts ?? null,
    throttleReasons,
    means: pick([...RESULT_READING_NAMES, ...HOST_RATE_NAMES], (name) =>
      timeMean(readings, (reading) => reading[name] ?? null),
    ),
    pcie: readings.some(({ pcie }) => pcie)
      ? {
          generation: link("generation"),
          maxGeneration: link("maxGeneration"),
          width: link("width"),
          maxWidth: link("maxWidth"),
        }
      : null,
  };
}

export type SavedWatch = Record<string, unknown> & { throttleReasons: string[] | null };

export class RunWatch {
  readonly device: Device;
  private readonly record: WatchedJob;
  /** The work on the GPU is then the server's, and no neighbour's. */
  private readonly loadsServer: boolean;
  private readonly readings = new Thinned<Reading>(MAX_READINGS);
  private idleBytes: number | null = null;
  private peakOwnBytes: number | null = null;
  private peakDeviceBytes: number | null = null;
  private throttleReasons: Set<string> | null = null;
  /** Unknown until the driver has listed its processes. */
  private otherProcesses: number | undefined;

  /** `before` is a reading from before the job had put anything on the device, when there is one. */
  constructor(device: Device, record: WatchedJob, before: Snapshot | null, loadsServer = false) {
    this.loadsServer = loadsServer;
    this.device = device;
    this.record = record;
    this.idleBytes = (before && this.gpuIn(before)?.memoryUsedBytes) ?? null;
  }

  /** For another process to go on from. */
  save(): SavedWatch {
    const { readings, idleBytes, peakOwnBytes, peakDeviceBytes, otherProcesses } = this;
    const throttleReasons = this.throttleReasons && [...this.throttleReasons];
    return { readings, idleBytes, peakOwnBytes, peakDeviceBytes, otherProcesses, throttleReasons };
  }

  restore({ throttleReasons, readings, ...saved }: SavedWatch): this {
    Object.assign(this.readings, readings);
    return Object.assign(this, saved, { throttleReasons: throttleReasons && new Set(throttleReasons) });
  }

  gpuIn(snapshot: Snapshot): Gpu | undefined {
    return snapshot.gpus.find((gpu) => gpu.id === this.device.id);
  }

  add(snapshot: Snapshot): void {
    if (snapshot.stale || snapshot.time === null) return;
    const found = this.gpuIn(snapshot);
    const gpu = found?.status === "ok" ? found : undefined;
    if (gpu) this.note(gpu);
    const { cpu, memory } = snapshot.host;
    this.readings.add({
      atSeconds: (Date.parse(snapshot.time) - this.record.startedAtMs) / 1000,
      cpuPercent: cpu.limitUtilizationPercent ?? cpu.utilizationPercent,
      hostMemoryBytes: memory.limitUsedBytes ?? memory.usedBytes,
      gpuPercent: gpu?.utilizationPercent ?? null,
      gpuMemoryBytes: gpu?.memoryUsedBytes ?? null,
      powerWatts: gpu?.powerWatts ?? null,
      temperatureCelsius: gpu?.temperatureCelsius ?? null,
      clockMhz: gpu?.clockMhz ?? null,
      throttleReasons: gpu?.throttleReasons ?? null,
      energyJoules: gpu?.energyJoules ?? null,
      powerLimitWatts: gpu?.powerLimitWatts ?? null,
      pcie: gpu?.pcie ?? null,
      ...pick(RESULT_READING_NAMES, (name) => gpu?.[name]),
      ...pick(HOST_RATE_NAMES, (name) => snapshot.host[name]),
    });
  }

  /** What must not be lost when readings are thinned. */
  private note(gpu: Gpu): void {
    const computing = this.record.helper?.pid ?? this.record.pid;
    const own = (gpu.processes ?? []).filter(
      ({ pid, foreign }) => !foreign && (this.record.owns?.(pid) ?? pid === computing),
    );
    const held = own.flatMap(({ memoryBytes }) => memoryBytes ?? []);
    if (held.length > 0) this.peakOwnBytes = largest([this.peakOwnBytes, held.reduce((sum, bytes) => sum + bytes)]);
    this.peakDeviceBytes = largest([this.peakDeviceBytes, gpu.memoryUsedBytes]);
    if (this.record.measuredFromMs === null || this.record.measuredToMs !== null) return;
    if (gpu.throttleReasons) this.throttleReasons = new Set([...(this.throttleReasons ?? []), ...gpu.throttleReasons]);
    if (!gpu.processes || this.loadsServer) return;
    // The job's process leads a group, which holds whatever its engine has started.
    const ours = ({ pid, foreign }: GpuProcess): boolean =>
      ownPids.includes(pid) || (!foreign && processStat(pid)?.groupId === this.record.pid);
    const others = gpu.processes.filter((each) => !own.includes(each) && isWork(each) && !ours(each));
    // In a container the driver lists us under the host's PID, so one process that is not from here is taken to be us.
    const disguised =
      own.length === 0 && !gpu.processes.some(ours) && others.some((each) => each.foreign || each.startTicks === null);
    this.otherProcesses = Math.max(this.otherProcesses ?? 0, others.length - Number(disguised));
  }

  private gpuMemory(): Watched["gpuMemory"] {
    if (this.peakOwnBytes !== null) return { peakGpuBytes: this.peakOwnBytes, gpuScope: "process" };
    const rise = this.peakDeviceBytes === null || this.idleBytes === null ? 0 : this.peakDeviceBytes - this.idleBytes;
    // No rise means that the readings missed the job, not that it used nothing.
    return rise > 0 ? { peakGpuBytes: rise, gpuScope: "device" } : { peakGpuBytes: null, gpuScope: null };
  }

  conclude(): Watched {
    const { startedAtMs, measuredFromMs, measuredToMs } = this.record;
    const from = ((measuredFromMs ?? Number.POSITIVE_INFINITY) - startedAtMs) / 1000;
    const to = ((measuredToMs ?? Date.now()) - startedAtMs) / 1000;
    const measured = this.readings.values.filter(({ atSeconds }) => atSeconds >= from && atSeconds <= to);
    const reasons = this.throttleReasons && [...this.throttleReasons];
    const [throttle] = explainThrottles(reasons).filter(({ severity }) => severity === "fault");
    const warnings = throttle ? [`The GPU was held back while it ran (${throttle.words}). ${throttle.advice}`] : [];
    if (this.otherProcesses) {
      warnings.push(
        `${plural(this.otherProcesses, "other process", "other processes")} had the GPU too, so the figure may be low.`,
      );
    }
    const telemetry = summarize(measured, reasons);
    return {
      energy: energyOver(measured, to - from),
      telemetry: telemetry && { ...telemetry, otherProcesses: this.otherProcesses },
      warnings,
      gpuMemory: this.gpuMemory(),
      timeline: this.readings.values,
    };
  }
}
