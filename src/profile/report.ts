// The document that `profile --json` prints.

import { sumIfAllKnown } from "../core/nullable-math.ts";
import { diagnose } from "./diagnose.ts";
import type { Diagnosis } from "./diagnosis.ts";
import { attributedGpus, type GpuFigures, gpuFigures, type Scope } from "./gpu-figures.ts";
import { type Growth, hostGrowth } from "./growth.ts";
import type { Recorded } from "./record.ts";
import type { GpuPoint, TreePoint } from "./samples.ts";
import type { Traced } from "./trace/torch.ts";

/** Tracing takes half a minute at most, and the first quarter of a run is left out of its growth. */
const LEAK_AFTER_SECONDS = 120;

export interface Report extends Omit<Recorded, "samples" | "snapshot"> {
  /** The mean over the GPUs that it used or may have used. */
  gpuBusySeconds: number | null;
  gpuBusyScope: Scope | null;
  /** The sum over those GPUs, each as a whole. */
  gpuEnergyJoules: number | null;
  memoryGrowth: Growth | null;
  diagnoses: Diagnosis[];
  gpus: (GpuFigures & { timeline: GpuPoint[] })[];
  timeline: TreePoint[];
  trace?: Traced["trace"];
  loop?: Traced["loop"];
}

export function reportOf({ samples, snapshot: _, ...recorded }: Recorded): Report {
  const gpus = samples.gpus.map((gpu) => ({ ...gpuFigures(gpu, samples), timeline: gpu.points }));
  const charged = attributedGpus(gpus);
  const busySeconds = sumIfAllKnown(charged.map((gpu) => gpu.busySeconds));
  const ruledOut = gpus.length > 0 && charged.length === 0 && samples.gpuFault === null;
  const gpuBusySeconds = ruledOut ? 0 : busySeconds && busySeconds / charged.length;
  const scope = charged.some(({ busyScope }) => busyScope === "device") ? "device" : "process";
  return {
    ...recorded,
    gpuBusySeconds,
    gpuBusyScope: gpuBusySeconds === null ? null : scope,
    gpuEnergyJoules: sumIfAllKnown(charged.map((gpu) => gpu.energyJoules)),
    memoryGrowth: hostGrowth(samples.tree),
    // A command that died is not told how to go faster. Ctrl-C and SIGTERM are how people end a profile.
    diagnoses: diagnose(samples).map((each) =>
      each.kind.endsWith("-bound") && ![null, 0, 130, 143].includes(recorded.exitCode)
        ? { ...each, advice: null }
        : each,
    ),
    gpus,
    timeline: samples.tree,
  };
}

/** A trace knows better what a step waits for. Heat shows only in the readings, and the profiler's own buffers look like a leak. */
export function withTrace(report: Report, { trace, loop, diagnoses }: Traced): Report {
  const kept = report.diagnoses.filter(({ kind }) =>
    kind === "leaking" && loop ? report.wallSeconds > LEAK_AFTER_SECONDS : !trace || kind === "throttled",
  );
  return { ...report, trace, loop, diagnoses: [...diagnoses, ...kept] };
}
