// A trace's steps, and where their time went.
import { median, sum } from "simple-statistics";
import type { Events } from "./events.ts";
import { type Column, Spans, sweep } from "./spans.ts";

/** A longer gap is more than the Python and the dispatch between two launches, even under the profiler. */
const LAUNCH_GAP_MICROS = 1000;
/** The profiler opens one more step just before it stops. */
const STUB_SHARE = 0.1;

/** Each moment counts once, so these add up to the mean step. */
export interface Split {
  /** Null when the trace shows no DataLoader. A wait for data is then part of idle. */
  dataWaitSeconds: number | null;
  computeSeconds: number;
  communicationSeconds: number;
  copySeconds: number;
  idleSeconds: number;
}

/** All but the median are means for one step. */
export interface Steps {
  count: number;
  markedBy: "profiler" | "optimizer" | "data-loader";
  medianSeconds: number;
  meanSeconds: number;
  /** In the DataLoader, whether or not the GPU still had work. */
  dataWaitSeconds: number | null;
  split: Split;
  /** The part of idle that lies in short gaps between kernels. Null without kernels. */
  launchGapSeconds: number | null;
}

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

function windowsOf({ marks, profilerSteps, optimizerEnds, loader }: Events): [Steps["markedBy"], Window[]] | undefined {
  const ways: [Steps["markedBy"], Window[]][] = [
    ["profiler", between(marks)],
    ["profiler", profilerWindows(profilerSteps)],
    ...[...optimizerEnds.values()].map((ends): (typeof ways)[number] => ["optimizer", between(ends)]),
    ["data-loader", between(loader.starts)],
  ];
  return ways.find(([, windows]) => windows.some(([start, end]) => end > start));
}

const [STEP, LOADER, COMMUNICATION, HOST_COMMUNICATION, COPY] = [1, 2, 4, 8, 16];
const COMPUTE = 32;

/** It leaves the events' spans fit for nothing else. */
export function timeOf(events: Events): { steps: Steps | null; gpuBusySeconds: number | null } {
  const onGpu = events.kernels.size > 0;
  const [markedBy, windows = []] = windowsOf(events) ?? [];
  const [inSteps, operators] = [new Spans(), new Spans()];
  for (const [start, end] of windows) inSteps.add(start, end);
  for (const {
    operators: { starts, ends },
  } of onGpu ? [] : events.threads.values())
    for (let at = 0, until = Number.NEGATIVE_INFINITY, from = until; at < starts.length; at++) {
      if (starts.at(at) >= from && ends.at(at) <= until) continue;
      [from, until] = [starts.at(at), ends.at(at)];
      operators.add(from, until);
    }
  const micros = { gpu: 0, loader: 0, data: 0, compute: 0, communication: 0, copy: 0, idle: 0, gaps: 0 };
  const partOf = (open: number): keyof typeof micros => {
    // A GPU that computes is not waiting. On the CPU, the operators within a DataLoader are the loading.
    if (open & COMPUTE && (onGpu || !(open & LOADER))) return "compute";
    if (open & COMMUNICATION) return "communication";
    if (open & COPY) return "copy";
    if (open & LOADER) return "data";
    return open & HOST_COMMUNICATION ? "communication" : "idle";
  };
  const { loader, communication, hostCommunication, copies, compute } = events;
  sweep([inSteps, loader, communication, hostCommunication, copies, onGpu ? compute : operators], (length, open) => {
    if (open & (COMMUNICATION | COPY | (onGpu ? COMPUTE : 0))) micros.gpu += length;
    if (!(open & STEP)) return;
    micros[partOf(open)] += length;
    if (open & LOADER) micros.loader += length;
    if (open === STEP && length < LAUNCH_GAP_MICROS) micros.gaps += length;
  });
  const gpuBusySeconds = onGpu || copies.starts.length > 0 ? micros.gpu / 1e6 : null;
  if (!markedBy) return { steps: null, gpuBusySeconds };
  const each = (total: number): number => total / windows.length / 1e6;
  const lengths = windows.map(([start, end]) => end - start);
  const loads = loader.starts.length > 0;
  const steps = {
    count: windows.length,
    markedBy,
    medianSeconds: median(lengths) / 1e6,
    meanSeconds: each(sum(lengths)),
    dataWaitSeconds: loads ? each(micros.loader) : null,
    split: {
      dataWaitSeconds: loads ? each(micros.data) : null,
      computeSeconds: each(micros.compute),
      communicationSeconds: each(micros.communication),
      copySeconds: each(micros.copy),
      idleSeconds: each(micros.idle),
    },
    launchGapSeconds: onGpu ? each(micros.gaps) : null,
  };
  return { steps, gpuBusySeconds };
}
