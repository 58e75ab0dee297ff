// A command's result, from how it ended and what the machine did meanwhile.
import type { RunWatch } from "../bench/run-watch.ts";
import type { Job } from "../core/job.ts";
import { type Result, resultSchema } from "../core/result.ts";
import { joined, plural } from "../core/strings.ts";
import { sumIfAllKnown } from "../profile/nullable-math.ts";
import type { Report } from "../profile/report.ts";

export type Cut = Pick<Result, "status" | "reason" | "problem">;

function ownEnd({ exitCode, signal }: Report, id: string): Cut {
  if (exitCode === 0) return { status: "ok", reason: null };
  const log = `\`gpubench-tui queue log ${id}\` has what it printed.`;
  if (!signal) return { status: "failed", reason: `It ended with exit status ${exitCode}. ${log}` };
  const cause = signal === "SIGKILL" && "If nobody sent that, memory may have run out: see `sudo dmesg`.";
  return { status: "failed", reason: joined([`It was ended by ${signal}.`, cause, log], " ") };
}

function totalEnergy(all: readonly Result["energy"][]): Result["energy"] {
  const meanWatts = sumIfAllKnown(all.map((energy) => energy?.meanWatts ?? null));
  const method = all.every((energy) => energy?.method === "counter") ? "counter" : "integrated";
  return meanWatts === null
    ? null
    : { meanWatts, joules: sumIfAllKnown(all.map((energy) => energy?.joules ?? null)), method };
}

/** `cut` is why we ended it, if we did. */
export function commandResult(
  job: Job,
  report: Report,
  watches: readonly RunWatch[],
  startedAt: string,
  cut?: Cut,
): Result {
  const { wallSeconds: wall, exitCode, signal, cpuSeconds, leftRunning } = report;
  const end = cut ?? ownEnd(report, job.id);
  const watched = watches.map((watch) => ({ id: watch.device.id, ...watch.conclude() }));
  const scopes = watched.map(({ gpuMemory }) => gpuMemory.gpuScope);
  const peakGpuBytes = sumIfAllKnown(watched.map(({ gpuMemory }) => gpuMemory.peakGpuBytes));
  const left = `It left ${plural(leftRunning, "process", "processes")} running, whose later output is not kept.`;
  return resultSchema.parse({
    ...job,
    ...end,
    command: { ...job.command, exitCode, signal, cpuSeconds },
    startedAt,
    finishedAt: new Date().toISOString(),
    measuredSeconds: wall,
    // Only a run that succeeded has a time to compare.
    ...(end.status === "ok" && {
      seconds: { median: wall, min: wall, p95: wall, max: wall, mean: wall },
      sampleCount: 1,
    }),
    warnings: [
      ...job.warnings,
      ...new Set(watched.flatMap(({ warnings }) => warnings)),
      ...(leftRunning > 0 ? [left] : []),
    ],
    memory: {
      peakProcessBytes: report.peakMemoryBytes,
      peakGpuBytes,
      gpuScope: peakGpuBytes === null ? null : scopes.includes("device") ? "device" : "process",
    },
    energy: totalEnergy(watched.map(({ energy }) => energy)),
    telemetry: watched[0]?.telemetry,
    deviceTelemetry:
      watched.length > 1 ? watched.map(({ gpuMemory, ...each }) => ({ ...each, ...gpuMemory })) : undefined,
    diagnoses: report.diagnoses,
    detail: { measuredFromSeconds: 0, measuredToSeconds: wall, timeline: watched[0]?.timeline },
  });
}
