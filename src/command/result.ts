// A command's result, from how it ended and what the machine did meanwhile.
import { deviceLabel } from "../core/device.ts";
import { type CommandJob, withDevices } from "../core/job.ts";
import { larger, sumIfAllKnown } from "../core/nullable-math.ts";
import { type Result, resultSchema } from "../core/result.ts";
import { formatBytes, formatElapsed } from "../core/units.ts";
import type { Answer, Curve, JobOutput } from "../core/why.ts";
import { diagnose } from "../profile/diagnose.ts";
import { cannotRun, noFolder } from "./refusals.ts";
import type { Exit, Launched } from "./run-folder.ts";
import type { CommandWatch } from "./watch.ts";

/** Why we ended it. */
export type Cut = Pick<Result, "status" | "reason" | "problem">;

export interface Ending {
  startedAt: string;
  /** Each is undefined when nothing saw it. */
  launched: Launched | undefined;
  exit: Exit | undefined;
  cut: Cut | undefined;
  warnings: string[];
}

/** In a shorter run, slow imports look like a leak. */
const LEAK_AFTER_SECONDS = 120;
/** A shorter gap is that of a runner which is started again. */
const NOTABLE_GAP_SECONDS = 15;

export function verdictOf({ command }: CommandJob, { launched, exit, cut }: Ending): Cut {
  if (cut) return cut;
  const failed = (reason: string): Cut => ({ status: "failed", reason });
  if (launched?.refused === "no-folder") return failed(noFolder(command.cwd));
  if (launched?.refused) return failed(cannotRun(command.argv[0] ?? "", launched.refused));
  if (!launched && exit?.exitCode !== 0) {
    const reason =
      "It was not started: the process that starts it was killed or failed. runner.log in the state directory may say why.";
    return { ...failed(reason), problem: "runner-died" };
  }
  if (!exit || exit.exitCode === null) {
    const what = "The process that watched it was killed, or the machine restarted, so how it ended is unknown.";
    return {
      ...failed(`${what} If that was at logout, see KillUserProcesses in logind.conf.`),
      problem: "runner-died",
    };
  }
  if (exit.exitCode === 0) return { status: "ok", reason: null };
  return failed(exit.signal ? `It was ended by ${exit.signal}.` : `It ended with exit status ${exit.exitCode}.`);
}

/** Where the queue itself ended it, or saw nothing of its end. */
export function knownCause(
  { status, reason, problem }: Result,
  { cut, launched }: Ending,
): Pick<Answer, "cause" | "message"> | null {
  const message = reason ?? "";
  if (problem === "runner-died") return { cause: "unknown", message };
  if (launched?.refused) return { cause: "exception", message };
  if (!cut) return null;
  if (status === "stopped") return { cause: "interrupted", message };
  return { cause: problem === "stuck" ? "stuck" : problem === "deadline" ? "time-limit" : "unknown", message };
}

/** One that died or was stuck gets no advice on speed. */
export function withFindings(
  result: Result,
  ending: Ending,
  { output, answer, curve }: { output: JobOutput; answer: Answer | null; curve: Curve },
): Result {
  const died = result.status === "failed" || answer?.stacks.length;
  return {
    ...result,
    reason: result.status === "failed" && answer && !knownCause(result, ending) ? answer.message : result.reason,
    cause: answer?.cause ?? "none",
    answer: answer ?? undefined,
    output,
    diagnoses: result.diagnoses?.filter(
      ({ kind }) => !died || (kind === "leaking" && answer?.cause.endsWith("out-of-memory")),
    ),
    detail: { ...result.detail, curve },
  };
}

function totalEnergy(all: readonly Result["energy"][]): Result["energy"] {
  const meanWatts = sumIfAllKnown(all.map((energy) => energy?.meanWatts ?? null));
  const method = all.every((energy) => energy?.method === "counter") ? "counter" : "integrated";
  return meanWatts === null
    ? null
    : { meanWatts, joules: sumIfAllKnown(all.map((energy) => energy?.joules ?? null)), method };
}

/** The GPUs that its figures are of. Once it has been seen on one that it was not given, those that it was seen on. */
function figuresOf(watch: CommandWatch, endedAtMs: number) {
  const all = watch.devices.map(({ watch: each, record, given }) => {
    record.measuredToMs = Math.min(endedAtMs, Date.now());
    return { device: each.device, given, ...each.conclude() };
  });
  const strayed = all.filter(({ given }) => !given);
  const used =
    strayed.length > 0 ? all.filter(({ given, gpuMemory }) => !given || gpuMemory.gpuScope === "process") : all;
  return { used, strayed: strayed.map(({ device }) => device) };
}

export function commandResult(job: CommandJob, ending: Ending, watch: CommandWatch): Result {
  const { startedAt, exit, launched } = ending;
  const verdict = verdictOf(job, ending);
  const { gpuMemoryBytes } = job.command;
  const wall = exit?.exitCode === null || launched?.refused ? null : (exit?.wallSeconds ?? null);
  const endedAtMs = exit ? (launched?.atMs ?? Date.parse(startedAt)) + 1000 * exit.wallSeconds : Date.now();
  const { used, strayed } = figuresOf(watch, endedAtMs);
  const shared = gpuMemoryBytes !== null && used.some(({ telemetry }) => telemetry?.otherProcesses);
  const ownBytes = used.map(({ gpuMemory }) =>
    shared && gpuMemory.gpuScope === "device" ? null : gpuMemory.peakGpuBytes,
  );
  const peakGpuBytes = sumIfAllKnown(ownBytes);
  const samples = watch.samples(wall ?? 0);
  const hasGpus = used.some(({ device }) => device.kind === "gpu");
  const diagnoses =
    wall === null
      ? []
      : diagnose({ ...samples, gpus: samples.gpus.filter(({ id }) => used.some(({ device }) => device.id === id)) });
  const warnings = [
    strayed.length > 0 &&
      `It used ${strayed.map(deviceLabel).join(", ")}, which it was not given, and these figures are of the GPUs that it used. \`deepspeed --num_gpus\`, accelerate's gpu_ids and \`docker --gpus\` all override CUDA_VISIBLE_DEVICES.`,
    watch.overusedBytes !== null &&
      `It held ${formatBytes(watch.overusedBytes)} of a GPU, and its --gpu-memory was ${formatBytes(gpuMemoryBytes)}.`,
    launched?.lacks.length &&
      `It ran with ${launched.lacks.join("; ")}, as the runner could not give it its submitter's.`,
    watch.unwatchedSeconds > NOTABLE_GAP_SECONDS &&
      `Its runner died, and the readings of up to ${formatElapsed(watch.unwatchedSeconds)} are missing from its figures.`,
  ];
  return resultSchema.parse({
    ...(strayed.length > 0
      ? withDevices(
          job,
          used.map(({ device }) => device),
        )
      : job),
    ...verdict,
    command: {
      ...job.command,
      givenGpus: strayed.length > 0 ? job.devices.map(({ id }) => id) : undefined,
      exitCode: exit?.exitCode,
      signal: exit?.signal,
      cpuSeconds: larger(exit?.cpuSeconds ?? null, samples.tree.at(-1)?.cpuSeconds ?? null),
    },
    startedAt,
    finishedAt: new Date(Math.min(endedAtMs, Date.now())).toISOString(),
    measuredSeconds: wall,
    // Only a run that succeeded has a time to compare.
    ...(verdict.status === "ok" && {
      seconds: { median: wall, min: wall, p95: wall, max: wall, mean: wall },
      sampleCount: 1,
    }),
    notes: shared ? ["It shared its GPU, whose energy cannot be split between jobs."] : [],
    warnings: [
      ...job.warnings,
      ...new Set(used.flatMap((each) => each.warnings).filter((each) => !shared || !each.includes("had the GPU too"))),
      ...warnings.filter(Boolean),
      ...ending.warnings,
    ],
    memory: {
      peakProcessBytes: watch.peakMemoryBytes,
      peakGpuBytes,
      gpuScope:
        peakGpuBytes === null
          ? null
          : used.some(({ gpuMemory }) => gpuMemory.gpuScope === "device")
            ? "device"
            : "process",
    },
    energy: shared ? null : totalEnergy(used.map(({ energy }) => energy)),
    telemetry: used[0]?.telemetry,
    deviceTelemetry:
      used.length > 1
        ? used.map(({ device, gpuMemory, ...each }) => ({ id: device.id, ...each, ...gpuMemory }))
        : undefined,
    // One that asked for no GPU is not told that it used none.
    diagnoses: diagnoses.filter(
      ({ kind }) => (hasGpus || kind !== "gpu-unused") && (kind !== "leaking" || (wall ?? 0) > LEAK_AFTER_SECONDS),
    ),
    detail: { measuredFromSeconds: 0, measuredToSeconds: wall, timeline: used[0]?.timeline },
  });
}
