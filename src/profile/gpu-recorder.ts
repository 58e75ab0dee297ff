// Turns the sampler's snapshots into samples for each GPU.

import { larger, sumIfAllKnown } from "../core/nullable-math.ts";
import { linkBytesPerSecond } from "../core/pcie.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import { spins } from "../core/spinning.ts";
import { MIB } from "../core/units.ts";
import { downsampling, type GpuPoint, type GpuSamples, type Samples } from "./samples.ts";

/** A CUDA context takes a hundred MiB or more, and an idle card's use drifts by a few. */
const MEMORY_RISE_BYTES = 32 * MIB;
/** A desktop keeps a card a few percent busy, which does not disturb a diagnosis. */
const BUSY_BEFORE_PERCENT = 10;

type IsOurs = (pid: number) => boolean;

/** What is known of a program that was running already. */
type Attached = { holdsGpuOpen: boolean } | null;

function followGpu(first: Gpu, before: Gpu | undefined, attached: Attached) {
  // Where the driver gives other PIDs than ours, a card's only work may be taken for that of a program that uses a GPU.
  const mayBeOurs = Boolean(attached?.holdsGpuOpen) && (before?.processes?.length ?? 0) <= 1;
  const samples: GpuSamples = {
    id: first.id,
    index: first.index,
    name: first.name,
    busyBefore: !mayBeOurs && (before?.utilizationPercent ?? 0) >= BUSY_BEFORE_PERCENT,
    hidden: false,
    linkBytesPerSecond: null,
    powerLimitLowered: false,
    peakMemoryBytes: null,
    peakOwnMemoryBytes: null,
    observed: { own: false, others: false, activity: false, unexplained: false, blind: before === undefined },
    points: [],
  };
  const keep = downsampling(samples.points);
  const earlier = new Set(before?.processes?.map(({ pid }) => pid));
  let lowestBytes = before?.memoryUsedBytes ?? Number.POSITIVE_INFINITY;
  let spinningSince: number | null = null;

  function add(gpu: Gpu | undefined, atSeconds: number, isOurs: IsOurs): void {
    const { observed } = samples;
    // A sleeping card has no readings, and does no work.
    if (gpu?.status !== "asleep") observed.blind ||= gpu?.status !== "ok" || gpu.utilizationPercent === null;
    const live = gpu?.status === "ok" ? gpu : undefined;
    const listed = live?.processes ?? [];
    const own = listed.filter(({ pid, foreign }) => !foreign && isOurs(pid));
    const others = listed.filter((process) => !own.includes(process));
    const ownBusy = own.length === 0 ? 0 : sumIfAllKnown(own.map((process) => process.utilizationPercent));
    const point: GpuPoint = {
      atSeconds,
      busyPercent: live?.utilizationPercent ?? null,
      memoryBytes: live?.memoryUsedBytes ?? null,
      powerWatts: live?.powerWatts ?? null,
      energyJoules: live?.energyJoules ?? null,
      toGpuBytesPerSecond: live?.pcie?.rxBytesPerSecond ?? null,
      fromGpuBytesPerSecond: live?.pcie?.txBytesPerSecond ?? null,
      temperatureCelsius: live?.temperatureCelsius ?? null,
      clockMhz: live?.clockMhz ?? null,
      throttleReasons: live?.throttleReasons ?? null,
      ownBusyPercent: live?.processes && ownBusy !== null ? Math.min(100, ownBusy) : null,
      ownMemoryBytes: sumIfAllKnown(own.map((process) => process.memoryBytes)),
    };
    keep(point);
    if (!live) return;

    spinningSince = spins(live) ? (spinningSince ?? atSeconds) : null;
    samples.longestSpinSeconds = Math.max(samples.longestSpinSeconds ?? 0, atSeconds - (spinningSince ?? atSeconds));

    const arrived = listed.some(({ pid }) => !earlier.has(pid));
    const rose = (point.memoryBytes ?? 0) - lowestBytes >= MEMORY_RISE_BYTES;
    const activity = arrived || rose || (point.busyPercent ?? 0) > 0;
    // In a container the driver gives the host's PIDs or none, and such a list cannot show that we are not on it.
    const identified = listed.length > 0 && listed.every(({ foreign, startTicks }) => !foreign && startTicks !== null);
    lowestBytes = Math.min(lowestBytes, point.memoryBytes ?? lowestBytes);
    observed.own ||= own.length > 0;
    if (attached && observed.own) samples.busyBefore = false;
    observed.others ||= others.some(({ kind }) => kind !== "graphics");
    observed.activity ||= activity;
    // A server that was idle until now, such as Ollama or Ray, may be working for the command.
    const woke = !attached && !samples.busyBefore && (point.busyPercent ?? 0) >= BUSY_BEFORE_PERCENT;
    observed.unexplained ||= activity && ((arrived && !attached) || woke || !identified);
    samples.linkBytesPerSecond = larger(
      samples.linkBytesPerSecond,
      linkBytesPerSecond(live.pcie?.generation, live.pcie?.width),
    );
    samples.powerLimitLowered ||= (live.powerLimitWatts ?? Number.NaN) < (live.powerDefaultLimitWatts ?? Number.NaN);
    samples.peakMemoryBytes = larger(samples.peakMemoryBytes, point.memoryBytes);
    samples.peakOwnMemoryBytes = larger(samples.peakOwnMemoryBytes, point.ownMemoryBytes);
  }
  return { samples, add };
}

export interface GpuRecorder {
  add(snapshot: Snapshot, atSeconds: number, isOurs: IsOurs): void;
  recorded(hiddenIds?: readonly string[]): Pick<Samples, "gpus" | "gpuFault">;
}

/** `before` is the last reading before the command started, or null when none came in time. */
export function recordGpus(before: Snapshot | null, attached: Attached = null): GpuRecorder {
  const followed = new Map(before?.gpus.map((gpu) => [gpu.id, followGpu(gpu, gpu, attached)]));
  const faultOf = ({ notices }: Snapshot): string | null =>
    notices.find(({ kind }) => kind === "fault")?.message ?? null;
  let gpuFault = before ? faultOf(before) : "No reading had arrived when the command started.";
  return {
    add(snapshot, atSeconds, isOurs) {
      gpuFault ??= faultOf(snapshot);
      for (const gpu of snapshot.gpus)
        if (!followed.has(gpu.id)) followed.set(gpu.id, followGpu(gpu, undefined, attached));
      for (const [id, { add }] of followed)
        add(
          snapshot.gpus.find((gpu) => gpu.id === id),
          atSeconds,
          isOurs,
        );
    },
    recorded: (hiddenIds = []) => ({
      gpus: [...followed.values()].map(({ samples }) => ({ ...samples, hidden: hiddenIds.includes(samples.id) })),
      gpuFault,
    }),
  };
}
