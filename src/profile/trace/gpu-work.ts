// Sorts a trace's kernels and copies by what they do, and adds up each kernel's time.
import { type Events, MOST_NAMES, TINY_MICROS } from "./events.ts";
import { type KernelKind, kindOf } from "./kernel-names.ts";
import { addTo } from "./operators.ts";
import { Spans } from "./spans.ts";

export interface KernelTotal {
  name: string;
  count: number;
  seconds: number;
  /** How often each operator launched it. */
  launchers: Map<string, number>;
}

export interface GpuWork {
  spans: Record<KernelKind | "copy", Spans>;
  kernels: KernelTotal[];
  tinyKernelCount: number;
  pageableCopySeconds: number;
}

/** To save memory, the spans that compute take the place of the events' own. */
export function gpuWorkOf(events: Events, launcherOf: (launchId: number) => number | null, alone: boolean): GpuWork {
  const { gpu, gpuNames, gpuLaunchIds, names, copyNames } = events;
  const spans = { compute: gpu, communication: new Spans(), unknown: new Spans(), copy: new Spans() };
  const totals = new Map<number, KernelTotal>();
  const kinds = new Map<number, KernelKind>();
  let [computing, tinyKernelCount, pageableMicros] = [0, 0, 0];
  for (let at = 0; at < gpuNames.length; at++) {
    const [number, start, end] = [gpuNames.at(at), gpu.starts.at(at), gpu.ends.at(at)];
    const [name = "", timed] = [names[number], !Number.isNaN(start)];
    if (copyNames.has(number)) {
      if (timed) spans.copy.add(start, end);
      if (timed && name.includes("Pageable -> Device")) pageableMicros += end - start;
      continue;
    }
    const total = totals.get(number) ?? { name, count: 0, seconds: 0, launchers: new Map() };
    if (total.count++ === 0) totals.set(number, total);
    const launcher = launcherOf(gpuLaunchIds.at(at));
    if (launcher !== null) addTo(total.launchers, names[launcher], 1);
    if (!timed) continue;
    total.seconds += (end - start) / 1e6;
    if (end - start < TINY_MICROS) tinyKernelCount++;
    const pair = ((launcher ?? -1) + 1) * MOST_NAMES + number;
    const kind = kinds.get(pair) ?? kindOf(name, names[launcher ?? -1]);
    kinds.set(pair, kind);
    // A process that is the only rank has nobody to communicate with.
    if (kind === "compute" || (kind === "unknown" && alone)) {
      gpu.starts.set(computing, start);
      gpu.ends.set(computing++, end);
    } else spans[kind].add(start, end);
  }
  gpu.starts.length = gpu.ends.length = computing;
  return { spans, kernels: [...totals.values()], tinyKernelCount, pageableCopySeconds: pageableMicros / 1e6 };
}
