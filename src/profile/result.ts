// A report as a result, for the history.

import packageJson from "../../package.json" with { type: "json" };
import { commandSchema } from "../core/command.ts";
import { cpuDevice, gpuDevice } from "../core/device.ts";
import { newId } from "../core/ids.ts";
import { sumIfAllKnown } from "../core/nullable-math.ts";
import type { Snapshot } from "../core/reading.ts";
import { type Result, resultSchema, type TimelinePoint } from "../core/result.ts";
import { unknownHost } from "../core/unknown.ts";
import { energyOver } from "../measure/energy.ts";
import { machineOf } from "../telemetry/machine.ts";
import { reportFacts, shortLine } from "./describe.ts";
import type { Diagnosis } from "./diagnosis.ts";
import { attributedGpus } from "./gpu-figures.ts";
import type { Report } from "./report.ts";
import { traceFacts } from "./trace/describe.ts";
import type { Trace } from "./trace/trace.ts";

const MOST_STORED_POINTS = 600;

/** Of the first GPU that it used. Its CPU use is a share of all the machine's cores. */
function timelineOf({ timeline, gpus }: Report, cores: number | null): TimelinePoint[] {
  const points = attributedGpus(gpus)[0]?.timeline ?? [];
  const stride = Math.ceil(timeline.length / MOST_STORED_POINTS);
  const kept = timeline.filter((_, at) => (at + 1) % stride === 0);
  return kept.map(({ atSeconds, cpuSeconds, memoryBytes }, at) => {
    const earlier = kept[at - 1] ?? { atSeconds: 0, cpuSeconds: 0 };
    const used = (cpuSeconds - earlier.cpuSeconds) / (atSeconds - earlier.atSeconds);
    const gpu = points.findLast((point) => point.atSeconds <= atSeconds);
    return {
      atSeconds,
      cpuPercent: cores && Number.isFinite(used) ? Math.min(100, (100 * used) / cores) : null,
      hostMemoryBytes: memoryBytes,
      gpuPercent: gpu?.busyPercent ?? null,
      gpuMemoryBytes: gpu?.memoryBytes ?? null,
      powerWatts: gpu?.powerWatts ?? null,
      temperatureCelsius: gpu?.temperatureCelsius ?? null,
      clockMhz: gpu?.clockMhz ?? null,
      throttleReasons: gpu?.throttleReasons ?? null,
    };
  });
}

/** What a result has from a watched command. Memory and energy are summed over the GPUs that it used. */
function resultFields(report: Report, snapshot: Snapshot | null): Partial<Result> {
  const { command: argv, exitCode, signal, diagnoses, wallSeconds, loop } = report;
  const gpus = attributedGpus(report.gpus);
  const meanWatts = sumIfAllKnown(gpus.map((gpu) => gpu.meanWatts));
  const method = energyOver(gpus[0]?.timeline ?? [], wallSeconds)?.method;
  const machine = machineOf(snapshot);
  const own = gpus.length > 0 && gpus.every(({ memoryScope }) => memoryScope === "process");
  return {
    command: commandSchema.parse({ argv, exitCode, signal, cpuSeconds: report.cpuSeconds }),
    diagnoses,
    measuredSeconds: wallSeconds,
    sampleCount: loop?.seconds.length ?? null,
    stepsPerSample: loop?.stepsPerSample ?? null,
    memory: {
      peakProcessBytes: report.peakMemoryBytes,
      peakGpuBytes: sumIfAllKnown(gpus.map((gpu) => gpu.peakMemoryBytes)),
      gpuScope: own ? "process" : gpus.length > 0 ? "device" : null,
    },
    energy: meanWatts !== null && method ? { meanWatts, joules: report.gpuEnergyJoules, method } : null,
    machine,
    detail: {
      samplesSeconds: loop?.seconds ?? [],
      measuredFromSeconds: 0,
      measuredToSeconds: wallSeconds,
      timeline: timelineOf(report, machine.cpuCount),
      series: [],
    },
  };
}

/** `subject` is what the history lists it by. */
function profileResult(subject: readonly string[], fields: Partial<Result>): Result {
  const nowMs = Date.now();
  const startedAt = new Date(nowMs - 1000 * (fields.measuredSeconds ?? 0)).toISOString();
  return resultSchema.parse({
    id: newId(),
    kind: "profile",
    workload: "profile",
    params: { command: shortLine(subject) },
    device: cpuDevice(unknownHost()),
    engine: "profile",
    status: "ok",
    queuedAt: startedAt,
    startedAt,
    finishedAt: new Date(nowMs).toISOString(),
    versions: { gpubenchTui: packageJson.version },
    ...fields,
  });
}

export function resultOf(report: Report, snapshot: Snapshot | null): Result {
  const used = attributedGpus(report.gpus).flatMap(({ id }) => snapshot?.gpus.find((gpu) => gpu.id === id) ?? []);
  const [device = cpuDevice(snapshot?.host ?? unknownHost()), ...others] = used.map(gpuDevice);
  return profileResult(report.command, {
    ...resultFields(report, snapshot),
    ...(report.exitCode ? { status: "failed", reason: `The command ended with status ${report.exitCode}.` } : {}),
    device,
    devices: [device, ...others],
    report: reportFacts(report),
  });
}

/** A trace may be from any machine, so this one's is not recorded. */
export function traceResult(paths: readonly string[], trace: Trace, diagnoses: Diagnosis[]): Result {
  const { gpu, kernelCount } = trace;
  const host = cpuDevice(unknownHost());
  const card = {
    id: "traced",
    kind: "gpu",
    name: gpu?.name ?? "unknown",
    index: gpu?.index ?? null,
    memoryShared: false,
  } as const;
  const subject = ["--trace", ...paths];
  return profileResult(subject, {
    device: kernelCount > 0 ? { ...host, ...card } : host,
    diagnoses,
    report: [{ label: "Read", value: shortLine(paths) }, ...traceFacts(trace)],
  });
}
