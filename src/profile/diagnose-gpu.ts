// What held back a command that did use a GPU.

import { explainThrottles } from "../core/throttle.ts";
import { formatRate, formatSeconds } from "../core/units.ts";
import { timeMean } from "../measure/energy.ts";
import { diagnoseHost } from "./diagnose-host.ts";
import { type Diagnosis, GPU_BOUND_SHARE, gainOf, percent, weightedMean } from "./diagnosis.ts";
import { busyOf, type GpuFigures, IDLE_PERCENT } from "./gpu-figures.ts";
import type { GpuPoint, GpuSamples, Samples } from "./samples.ts";
import { judgedSpan, type Span, startUpLimit } from "./start-up.ts";

/** Pinned copies reach about 80% of a link's rate, so at half of it they fill most of the time. */
const LINK_FULL_SHARE = 0.5;
/** Pageable copies reach about half as much, so this much explains a GPU that is not busy. */
const LINK_BUSY_SHARE = 0.25;
/** Less than this costs a few percent at most, even with the clocks halved. */
const THROTTLED_SHARE = 0.1;
/** The time before a GPU's first work and after its last is left out, unless that is most of the run after start-up. */
const MIN_WORKING_SHARE = 0.5;
/** After its imports, a program still has a model to load and a CUDA context to make. */
const LOADING_SECONDS = 10;
/** The driver averages over as much as a second. */
const MIN_GPU_SECONDS = 1;
/** One unbroken wait for this share of the time is what the run did. */
const SPINNING_SHARE = 0.3;

export type Gpu = GpuFigures & { samples: GpuSamples };

function throttled(gpu: Gpu): Diagnosis[] {
  const busy = gpu.samples.points.filter((point) => (busyOf(gpu.busyScope)(point) ?? 0) > IDLE_PERCENT);
  // Every healthy card runs into its default power limit under full load.
  const counts = (reason: string): boolean =>
    explainThrottles([reason])[0]?.severity === "fault" || (reason === "power-cap" && gpu.samples.powerLimitLowered);
  const held = busy.map((point) => point.throttleReasons?.filter(counts) ?? []).filter(({ length }) => length > 0);
  const reasons = [...new Set(held.flat())];
  const [worst] = explainThrottles(reasons);
  if (!worst || held.length < busy.length * THROTTLED_SHARE) return [];
  const evidence = `The driver gave ${reasons.join(", ")} in ${percent(held.length / busy.length)} of the readings in which it was busy.`;
  const message = `GPU ${gpu.index} was throttled: ${worst.words}.`;
  return [{ kind: "throttled", message, evidence: [evidence], advice: worst.advice }];
}

function workingSpan(gpus: readonly Gpu[], samples: Samples): Span {
  const { wallSeconds, attached, tree } = samples;
  const from = Math.min(...gpus.flatMap((gpu) => gpu.firstBusySeconds ?? []));
  const to = Math.max(...gpus.flatMap((gpu) => gpu.lastBusySeconds ?? []));
  const started = from <= startUpLimit(tree) + LOADING_SECONDS && to - from >= MIN_GPU_SECONDS ? from : 0;
  if (!attached && to - from >= (wallSeconds - started) * MIN_WORKING_SHARE) return [from, to];
  return judgedSpan(samples) ?? [0, wallSeconds];
}

function bottleneck(gpus: readonly Gpu[], samples: Samples): Diagnosis {
  const [from, to] = workingSpan(gpus, samples);
  const within = ({ atSeconds }: { atSeconds: number }): boolean => atSeconds >= from && atSeconds <= to;
  const mean = (gpu: Gpu, read: (point: GpuPoint) => number | null): number =>
    timeMean(gpu.samples.points.filter(within), read) ?? 0;
  const busy = (gpu: Gpu): number => mean(gpu, busyOf(gpu.busyScope)) / 100;
  const traffic = (gpu: Gpu): number =>
    Math.max(
      mean(gpu, (point) => point.toGpuBytesPerSecond),
      mean(gpu, (point) => point.fromGpuBytesPerSecond),
    );
  const linkShare = (gpu: Gpu): number => traffic(gpu) / (gpu.samples.linkBytesPerSecond ?? Number.POSITIVE_INFINITY);
  const most = (read: (gpu: Gpu) => number): Gpu => gpus.reduce((a, b) => (read(b) > read(a) ? b : a));

  const span =
    from > 0
      ? `the time from ${formatSeconds(from)} to ${formatSeconds(to)}`
      : samples.attached
        ? "the time"
        : "the run";
  const evidence = gpus.map((gpu) => {
    const whose = gpu.busyScope === "process" ? "this command's share" : "whole GPU";
    return `GPU ${gpu.index} was busy for ${percent(busy(gpu))} of ${span} (${whose}).`;
  });
  if (gpus.some(({ used }) => used === "maybe")) {
    evidence.push(
      `The driver does not tie this work to the command, as in a container. ${samples.attached ? "It has a GPU open, and no second program is listed." : "It began after the command did."}`,
    );
  }
  // The busiest GPU sets the pace, and the others wait for it.
  const [busiest, fullest] = [most(busy), most(linkShare)];
  const gpuBound = busy(busiest) >= GPU_BOUND_SHARE;
  if (linkShare(fullest) >= (gpuBound ? LINK_FULL_SHARE : LINK_BUSY_SHARE)) {
    const link = `PCIe of GPU ${fullest.index} carried ${formatRate(traffic(fullest), "B/s")} in one direction, ${percent(linkShare(fullest))} of the link's rate (whole GPU).`;
    const advice =
      "Keep data on the GPU, send smaller types, or use pin_memory=True with .to(device, non_blocking=True).";
    return { kind: "transfer-bound", message: "Bound by transfers over PCIe.", evidence: [link, ...evidence], advice };
  }
  const spun = ({ samples: { longestSpinSeconds = 0 } }: Gpu): boolean =>
    longestSpinSeconds >= SPINNING_SHARE * (to - from);
  if (gpuBound && gpus.every((gpu) => spun(gpu) || busy(gpu) < GPU_BOUND_SHARE)) {
    const power = `GPU ${busiest.index} drew little power for ${formatSeconds(busiest.samples.longestSpinSeconds ?? null)} on end, as a card does that waits in a collective.`;
    const message = "The GPU was busy at little power: it was only waiting, or its kernels are very small.";
    return {
      kind: "unclear",
      message,
      evidence: [...evidence, power],
      advice: "While it runs, `gpubench-tui why --pid PID` says whether it is stuck.",
    };
  }
  if (gpuBound) {
    const advice =
      "Busy means that a kernel was running, not that it filled the card. Try torch.autocast, a larger batch size or torch.compile.";
    return { kind: "gpu-bound", message: "Bound by the GPU.", evidence, advice };
  }
  const { points } = busiest.samples;
  const idleAt = (atSeconds: number): number => {
    const point = points.find((each) => each.atSeconds >= atSeconds) ?? points.at(-1);
    const busyPercent = point && busyOf(busiest.busyScope)(point);
    return within({ atSeconds }) && busyPercent != null ? 1 - busyPercent / 100 : 0;
  };
  const others = weightedMean(points.filter(within).map((point) => [(point.busyPercent ?? 0) / 100, 1])) ?? 0;
  if (busiest.busyScope === "process" && others >= GPU_BOUND_SHARE) {
    evidence.push(`The whole of GPU ${busiest.index} was busy for ${percent(others)}.`);
    const message = "Bound by a GPU that it shares with other work.";
    return { kind: "gpu-bound", message, evidence, advice: "Run it on a free GPU." };
  }
  const host = diagnoseHost(samples.tree, idleAt, [from, to]);
  return { ...host, evidence: [...evidence, ...host.evidence], ...gainOf(1 - busy(busiest)) };
}

/** `gpus` is not empty, and each has a known busy time. */
export function diagnoseGpus(gpus: readonly Gpu[], samples: Samples): Diagnosis[] {
  return [...gpus.flatMap(throttled), bottleneck(gpus, samples)];
}
