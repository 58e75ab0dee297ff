// A trace's steps, and where their time went.
import { median, sum } from "simple-statistics";
import { NOTABLE_SHARE } from "../diagnosis.ts";
import type { Events } from "./events.ts";
import type { GpuWork } from "./gpu-work.ts";
import { Column, Spans, sweep } from "./spans.ts";

/** A longer gap is more than the Python and the dispatch between two launches, even under the profiler. */
const LAUNCH_GAP_MICROS = 1000;
/** The profiler opens one more step just before it stops. */
const STUB_SHARE = 0.1;

/** Each moment counts once, so these add up to the whole. */
export interface Split {
  /** Null when the trace shows no DataLoader. A wait for data is then part of idle. */
  dataWaitSeconds: number | null;
  computeSeconds: number;
  /** Null when none was seen, and much of the time is unknown. */
  communicationSeconds: number | null;
  copySeconds: number;
  /** In kernels that may compute or communicate. */
  unknownKernelSeconds: number;
  /** Where a kernel whose time is lost may have run. */
  lostSeconds: number;
  idleSeconds: number;
}

/** Where the time of a mean step, or of a whole trace, went. */
export interface Period {
  meanSeconds: number;
  /** In the DataLoader, whether or not the GPU still had work. */
  dataWaitSeconds: number | null;
  split: Split;
  /** The part of idle that lies in short gaps between kernels. Null without kernels. */
  launchGapSeconds: number | null;
}

export interface Steps extends Period {
  count: number;
  markedBy: "profiler" | "optimizer" | "data-loader";
  medianSeconds: number;
}

/** From the first kernel to the last, or without kernels from the first operator to the last. */
export type Span = Omit<Period, "meanSeconds"> & { seconds: number; idlePercent: number };

type Window = [start: number, end: number];

function between(moments: Column): Window[] {
  moments.sort();
  return Array.from({ length: Math.max(0, moments.length - 1) }, (_, at) => [moments.at(at), moments.at(at + 1)]);
}

function profilerWindows({ starts, ends }: Spans): Window[] {
  const all = Array.from({ length: starts.length }, (_, at): Window => [starts.at(at), ends.at(at)]).sort(
    ([a], [b]) => a - b,
  );
  const lengths = all.map(([start, end]) => end - start);
  const last = lengths.pop() ?? 0;
  return lengths.length > 0 && last < STUB_SHARE * median(lengths) ? all.slice(0, -1) : all;
}

/** DeepSpeed steps its optimizer once for each group of parameters. Only the last before a backward pass ends a step. */
function stepEnds(ends: Column, backwardStarts: Column): Column {
  if (backwardStarts.length === 0) return ends;
  const kept = new Column();
  ends.sort();
  backwardStarts.sort();
  for (let at = 0; at < ends.length; at++)
    if (backwardStarts.firstFrom(ends.at(at)) <= ends.at(at + 1)) kept.push(ends.at(at));
  return kept;
}

export interface Windows {
  markedBy: Steps["markedBy"] | null;
  windows: Window[];
  medianMicros: number | null;
}

export function windowsOf({ marks, profilerSteps, optimizerEnds, backwardStarts, loader }: Events): Windows {
  const ways: [Steps["markedBy"], Window[]][] = [
    ["profiler", between(marks)],
    ["profiler", profilerWindows(profilerSteps)],
    ...[...optimizerEnds.values()].map((ends): (typeof ways)[number] => [
      "optimizer",
      between(stepEnds(ends, backwardStarts)),
    ]),
    ["data-loader", between(loader.starts)],
  ];
  const [markedBy = null, windows = []] = ways.find(([, all]) => all.some(([start, end]) => end > start)) ?? [];
  return { markedBy, windows, medianMicros: markedBy && median(windows.map(([start, end]) => end - start)) };
}

function outermostOperators({ threads }: Events): Spans {
  const outermost = new Spans();
  for (const { operators } of threads.values())
    for (let at = 0, until = Number.NEGATIVE_INFINITY, from = until; at < operators.starts.length; at++) {
      if (operators.starts.at(at) >= from && operators.ends.at(at) <= until) continue;
      [from, until] = [operators.starts.at(at), operators.ends.at(at)];
      outermost.add(from, until);
    }
  return outermost;
}

function extentOf(layers: readonly Spans[]): Window[] {
  let [from, to] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (const { starts, ends } of layers)
    for (let at = 0; at < starts.length; at++) [from, to] = [Math.min(from, starts.at(at)), Math.max(to, ends.at(at))];
  return from < to ? [[from, to]] : [];
}

const [STEP, LOADER, COMMUNICATION, HOST_COMMUNICATION, COPY, COMPUTE, UNKNOWN, LOST] = [1, 2, 4, 8, 16, 32, 64, 128];

export interface Times {
  steps: Steps | null;
  /** Only where there are no steps. */
  span: Span | null;
  gpuBusySeconds: number | null;
}

/** It leaves the spans fit for nothing else. */
export function timeOf(events: Events, stepping: Windows, { spans, kernels }: GpuWork, lost: Spans): Times {
  const onGpu = kernels.length > 0;
  const { loader, hostCommunication } = events;
  const { communication, copy, unknown } = spans;
  const compute = onGpu ? spans.compute : outermostOperators(events);
  const { markedBy, medianMicros } = stepping;
  const windows = markedBy ? stepping.windows : extentOf([compute, communication, unknown, lost]);
  const inSteps = new Spans();
  for (const [start, end] of windows) inSteps.add(start, end);
  const micros = {
    gpu: 0,
    loader: 0,
    data: 0,
    compute: 0,
    communication: 0,
    copy: 0,
    idle: 0,
    gaps: 0,
    unknown: 0,
    lost: 0,
  };
  const partOf = (open: number): keyof typeof micros => {
    // A GPU that computes is not waiting. On the CPU, the operators within a DataLoader are the loading.
    if (open & COMPUTE && (onGpu || !(open & LOADER))) return "compute";
    if (open & UNKNOWN) return "unknown";
    if (open & COMMUNICATION) return "communication";
    if (open & COPY) return "copy";
    if (open & LOST) return "lost";
    if (open & LOADER) return "data";
    return open & HOST_COMMUNICATION ? "communication" : "idle";
  };
  sweep([inSteps, loader, communication, hostCommunication, copy, compute, unknown, lost], (length, open) => {
    if (open & (COMMUNICATION | COPY | UNKNOWN | (onGpu ? COMPUTE : 0))) micros.gpu += length;
    if (!(open & STEP)) return;
    micros[partOf(open)] += length;
    if (open & LOADER) micros.loader += length;
    if (open === STEP && length < LAUNCH_GAP_MICROS) micros.gaps += length;
  });
  const total = sum(windows.map(([start, end]) => end - start));
  const busyIsKnown = micros.gpu > 0 && micros.lost <= NOTABLE_SHARE * total;
  const gpuBusySeconds = busyIsKnown ? micros.gpu / 1e6 : null;
  if (windows.length === 0) return { steps: null, span: null, gpuBusySeconds };
  const each = (part: number): number => part / windows.length / 1e6;
  const loads = loader.starts.length > 0;
  const mayHide = micros.communication === 0 && micros.unknown + micros.lost >= NOTABLE_SHARE * total;
  const parts = {
    dataWaitSeconds: loads ? each(micros.loader) : null,
    split: {
      dataWaitSeconds: loads ? each(micros.data) : null,
      computeSeconds: each(micros.compute),
      communicationSeconds: mayHide ? null : each(micros.communication),
      copySeconds: each(micros.copy),
      unknownKernelSeconds: each(micros.unknown),
      lostSeconds: each(micros.lost),
      idleSeconds: each(micros.idle),
    },
    launchGapSeconds: onGpu ? each(micros.gaps) : null,
  };
  if (markedBy === null || medianMicros === null)
    return {
      steps: null,
      span: { seconds: each(total), idlePercent: (100 * micros.idle) / total, ...parts },
      gpuBusySeconds,
    };
  const steps = {
    count: windows.length,
    markedBy,
    medianSeconds: medianMicros / 1e6,
    meanSeconds: each(total),
    ...parts,
  };
  return { steps, span: null, gpuBusySeconds };
}
