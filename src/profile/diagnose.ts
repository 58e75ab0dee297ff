import { grouped } from "../core/pairing.ts";
import { plural } from "../core/strings.ts";
import { formatBytes, formatSeconds } from "../core/units.ts";
import { diagnoseGpus, type Gpu } from "./diagnose-gpu.ts";
import { diagnoseHost } from "./diagnose-host.ts";
import type { Diagnosis } from "./diagnosis.ts";
import { attributedGpus, gpuFigures } from "./gpu-figures.ts";
import { type Growth, hostGrowth } from "./growth.ts";
import type { Samples } from "./samples.ts";
import { judgedSpan } from "./start-up.ts";

/** The driver averages over as much as a second, and a program's first second is mostly start-up. */
const MIN_SECONDS = 2;
const MIN_READINGS = 4;

function leak(what: string, growth: Growth | null): Diagnosis[] {
  if (!growth?.leaking) return [];
  const { fromBytes, toBytes, bytesPerSecond } = growth;
  const evidence = `After warm-up it rose steadily from ${formatBytes(fromBytes)} to ${formatBytes(toBytes)}, at ${formatBytes(bytesPerSecond)}/s.`;
  const advice =
    "Unless it was still loading data, look for lists and caches that only grow, and for tensors kept with their graph.";
  return [{ kind: "leaking", message: `${what} looks like it is leaking.`, evidence: [evidence], advice }];
}

const USE_THE_GPU =
  "Look for a forgotten .to(device) on the model and its inputs. `gpubench-tui doctor`, in its environment, finds a CPU-only build or hidden GPUs.";

function unused(gpus: readonly Gpu[]): Diagnosis {
  const byOthers = gpus.some(({ samples }) => samples.observed.activity);
  const message = `The GPU was never used${byOthers ? " by this command" : ""}.`;
  if (gpus.length === 0) return { kind: "gpu-unused", message, evidence: ["This machine shows no GPU."], advice: null };
  const why = ({ samples: { hidden, observed } }: Gpu): string => {
    if (hidden) return "not among those that the command was given, as by CUDA_VISIBLE_DEVICES.";
    return observed.activity
      ? "in use only by other processes, which the driver names."
      : "idle in every reading, with no rise in memory and no new process (whole GPU).";
  };
  const evidence = [...grouped(gpus, why)].map(
    ([words, all]) => `GPU ${all.map(({ index }) => index).join(", ")}: ${words}`,
  );
  return { kind: "gpu-unused", message, evidence, advice: USE_THE_GPU };
}

function heldOnly(gpus: readonly Gpu[], { attached }: Samples): Diagnosis {
  const evidence = gpus.map(
    ({ index, peakMemoryBytes, memoryScope }) =>
      `GPU ${index} was 0% busy in every reading, with ${formatBytes(peakMemoryBytes)} of memory held (${memoryScope === "process" ? "this command" : "whole GPU"}).`,
  );
  const advice = attached ? `It may be idle, stuck, or between two phases of its work. ${USE_THE_GPU}` : USE_THE_GPU;
  return { kind: "gpu-unused", message: "The GPU was held, but no kernel was seen to run on it.", evidence, advice };
}

function hostAlone(samples: Samples): Diagnosis {
  const span = judgedSpan(samples);
  if (span) return diagnoseHost(samples.tree, null, span);
  const evidence = [`Loading its libraries and ending took nearly all of its ${formatSeconds(samples.wallSeconds)}.`];
  const advice = "Give it more steps, or use `profile --torch`, which looks at steps alone.";
  return { kind: "too-short", message: "The run was nearly all start-up, such as imports.", evidence, advice };
}

function cannotTell(gpus: readonly Gpu[], gpuFault: string | null): Diagnosis {
  const evidence = gpus.map(({ index, mixedWithOthers }) =>
    mixedWithOthers
      ? `GPU ${index} had other work on it, and the driver does not say whose work was whose.`
      : `GPU ${index} did not report how busy it was for all of the run.`,
  );
  const message = "What the command did on the GPU cannot be told.";
  const advice = gpus.some((gpu) => gpu.mixedWithOthers) ? "Run it on a GPU that is otherwise idle." : null;
  return { kind: "unclear", message, evidence: gpuFault ? [gpuFault, ...evidence] : evidence, advice };
}

/** The main finding comes first. */
export function diagnose(samples: Samples): Diagnosis[] {
  const { wallSeconds, tree, gpuFault } = samples;
  if (wallSeconds < MIN_SECONDS || tree.length < MIN_READINGS) {
    const evidence = [
      `It ${samples.attached ? "was watched" : "ran"} for ${formatSeconds(wallSeconds)}, which gave ${plural(tree.length, "reading")}.`,
    ];
    const advice = `${samples.attached ? "Watch" : "Run"} it for at least ${MIN_SECONDS} s and ${MIN_READINGS} times --interval. A minute is better.`;
    return [{ kind: "too-short", message: "The run was too short to judge.", evidence, advice }];
  }
  const gpus = samples.gpus.map((gpu): Gpu => ({ ...gpuFigures(gpu, samples), samples: gpu }));
  const charged = attributedGpus(gpus);
  const active = charged.filter(({ samples: { observed } }) => observed.activity || observed.own);
  const leaks = [
    ...leak("The command's memory", hostGrowth(tree)),
    ...active.flatMap(({ index, memoryScope, mixedWithOthers, memoryGrowth }) => {
      if (memoryScope === "process") return leak(`The command's memory on GPU ${index}`, memoryGrowth);
      return mixedWithOthers ? [] : leak(`The memory of the whole of GPU ${index}`, memoryGrowth);
    }),
  ];
  const judged = active.filter((gpu) => !gpu.mixedWithOthers && gpu.busyPercent !== null);
  if (judged.some(({ busyPercent }) => busyPercent !== 0)) return [...diagnoseGpus(judged, samples), ...leaks];
  const host = hostAlone(samples);
  if (judged.length > 0 && judged.length === charged.length) return [heldOnly(judged, samples), host, ...leaks];
  if (charged.length > 0 || gpuFault) return [cannotTell(charged, gpuFault), ...leaks];
  return gpus.length > 0 ? [unused(gpus), host, ...leaks] : [host, ...leaks, unused(gpus)];
}
