import packageJson from "../../package.json" with { type: "json" };
import { deviceLabel, isVgpu } from "../core/device.ts";
import type { Job } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import { type Machine, type Result, resultSchema } from "../core/result.ts";
import { joined } from "../core/strings.ts";
import { referenceFor, withShares } from "../results/cards.ts";
import { machineOf } from "../telemetry/machine.ts";
import type { JobRecord } from "./job/job-process.ts";
import { peakBytesOf } from "./job/job-process.ts";
import type { RunWatch } from "./run-watch.ts";

function powerWarnings({ onBattery, lowPowerMode, thermalPressure }: Machine): string[] {
  const warnings: string[] = [];
  if (onBattery) warnings.push("The machine was on battery power. Plug it in for full speed.");
  if (lowPowerMode) warnings.push("Low Power Mode was on. Turn it off for full speed.");
  if (thermalPressure && !/nominal/i.test(thermalPressure))
    warnings.push(`Thermal pressure was ${thermalPressure}. Let the machine cool.`);
  return warnings;
}

/** Adds where and with what it ran. */
export function withMachine(result: Result, snapshot: Snapshot | null): Result {
  const gpu = snapshot?.gpus.find(({ id }) => id === result.device.id);
  const driver = gpu?.driverVersion;
  const slice = Boolean(gpu?.migInstances) && result.status === "ok";
  const machine = machineOf(snapshot);
  const partOfCard = slice || (gpu && isVgpu(gpu));
  const llm = result.llm && { ...result.llm, tokensPerJoule: result.itemsPerJoule ?? null };
  return {
    ...result,
    machine,
    llm: llm && gpu && !partOfCard ? withShares(llm, result, gpu) : llm,
    reference: partOfCard ? undefined : referenceFor(result, { eccEnabled: gpu?.ecc?.enabled }),
    notes: [...result.notes, ...(slice ? ["MIG is on, so this ran on one instance and not on the whole card."] : [])],
    versions: {
      gpubenchTui: packageJson.version,
      node: process.versions.node,
      ...(driver && { driver }),
      ...result.versions,
    },
    warnings: [...result.warnings, ...(result.status === "ok" ? powerWarnings(machine) : [])],
  };
}

/** Joins what a job's process said with what the machine did meanwhile. */
export function assemble(job: Job, record: JobRecord, watches: readonly RunWatch[]): Result {
  const { facts, startedAtMs } = record;
  const watched = watches.map((watch) => ({ device: watch.device, ...watch.conclude() }));
  const { energy, telemetry, gpuMemory, timeline } = watched[0] as (typeof watched)[number];
  const several = watched.length > 1;
  const warnings = watched.flatMap(({ device, warnings }) =>
    warnings.map((warning) => (several ? `${deviceLabel(device)}: ${warning}` : warning)),
  );
  const each = watched.map(({ device, telemetry, energy, gpuMemory }) => ({
    id: device.id,
    telemetry,
    energy,
    peakGpuBytes: gpuMemory.peakGpuBytes,
  }));
  const since = (atMs: number | null): number | null => (atMs === null ? null : (atMs - startedAtMs) / 1000);
  const software =
    job.device.kind === "software" ? ["This ran on the CPU, through a software adapter. It is not a GPU result."] : [];
  return resultSchema.parse({
    ...job,
    ...facts,
    reason: joined([facts.reason, record.advice], " ") || null,
    startedAt: new Date(startedAtMs).toISOString(),
    finishedAt: new Date().toISOString(),
    warnings: [...job.warnings, ...(facts.status === "ok" ? software : []), ...(facts.warnings ?? []), ...warnings],
    memory: {
      peakProcessBytes: peakBytesOf(record),
      ...gpuMemory,
    },
    energy,
    itemsPerJoule: facts.itemsPerSecond && energy?.joules ? facts.itemsPerSecond / energy.meanWatts : undefined,
    telemetry,
    deviceTelemetry: several ? each : undefined,
    detail: {
      // Only a right answer has a speed.
      samplesSeconds: facts.status === "ok" ? record.samplesSeconds : [],
      measuredFromSeconds: since(record.measuredFromMs),
      measuredToSeconds: since(record.measuredToMs),
      timeline,
      series: record.series,
      picture: facts.picture,
      outputs: facts.outputs,
    },
  });
}
