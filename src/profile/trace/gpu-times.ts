// Finds the GPU times in a trace that cannot be true, and the launches whose kernels are missing from it.
import { type Events, TINY_MICROS } from "./events.ts";
import { firstWhere, Spans } from "./spans.ts";

/** No queue of launches is this long, so a kernel that is further from the CPU's events has lost its clock. */
const FAR_MICROS = 600e6;
/** Kernels of one stream may overlap for a moment, as programmatic dependent launch lets them. */
const OVERLAP_MICROS = 500;
const OUTLIER_RATIO = 10;

export interface Doubts {
  /** Stretches in which a kernel whose time is lost may have run. */
  unknown: Spans;
  /** Kernels and copies with no time, and launches with no kernel. */
  lostCount: number;
  /** Those whose time was impossible. */
  overlongCount: number;
}

const [SOUND, LOST, OVERLONG] = [0, 1, 2];

function findLost({ gpu, gpuNames, cpuFrom, cpuTo }: Events): Uint8Array {
  const states = new Uint8Array(gpuNames.length);
  const longest = new Map<number, number>();
  const hasCpu = cpuFrom <= cpuTo;
  let latest = 0;
  for (let at = 0; at < states.length; at++) latest = Math.max(latest, gpu.starts.at(at));
  for (let at = 0; at < states.length; at++) {
    const [start, micros] = [gpu.starts.at(at), gpu.ends.at(at) - gpu.starts.at(at)];
    const far = hasCpu ? start < cpuFrom - FAR_MICROS || start > cpuTo + FAR_MICROS : start <= 0 && latest > FAR_MICROS;
    if (far || micros < 0) states[at] = LOST;
    else if (micros > (longest.get(gpuNames.at(at)) ?? 0)) longest.set(gpuNames.at(at), micros);
  }
  // Old traces count whole microseconds, so a kernel that is always tiny may truly have 0.
  for (let at = 0; at < states.length; at++)
    if (gpu.ends.at(at) === gpu.starts.at(at) && (longest.get(gpuNames.at(at)) ?? TINY_MICROS) >= TINY_MICROS)
      states[at] = LOST;
  return states;
}

/**
 * A stream runs its kernels in turn, so one cannot outlast the next, nor go on long after the trace has ended. Gives the
 * latest that each such kernel can have ended.
 */
function findOverlong(events: Events, states: Uint8Array, stepMicros: number | null): Map<number, number> {
  const { gpu, gpuNames, gpuStreams, gpuLaunchIds, cpuFrom, cpuTo } = events;
  const microsOf = (at: number): number => gpu.ends.at(at) - gpu.starts.at(at);
  const shortest = new Map<number, number>();
  let [from, to] = [cpuFrom, cpuTo];
  for (let at = 0; at < states.length; at++) {
    if (states[at] !== SOUND) continue;
    if (microsOf(at) < (shortest.get(gpuNames.at(at)) ?? Infinity)) shortest.set(gpuNames.at(at), microsOf(at));
    [from, to] = [Math.min(from, gpu.starts.at(at)), Math.max(to, gpu.starts.at(at))];
  }
  const isOdd = (at: number): boolean =>
    microsOf(at) > Math.min(OUTLIER_RATIO * (shortest.get(gpuNames.at(at)) ?? 0), stepMicros ?? to - from);
  const limits = new Map<number, number>();
  const latestOn = new Map<number, number>();
  const inTimeOrder = gpu.starts.order();
  for (let place = 0; place < states.length; place++) {
    const at = inTimeOrder(place);
    if (states[at] !== SOUND) continue;
    const before = latestOn.get(gpuStreams.at(at));
    latestOn.set(gpuStreams.at(at), at);
    if (before === undefined || gpuStreams.at(at) === 0) continue;
    // The branches of a CUDA graph share a launch, and may run side by side.
    const oneGraph = gpuLaunchIds.at(at) > 0 && gpuLaunchIds.at(at) === gpuLaunchIds.at(before);
    const outlasts = gpu.ends.at(before) > (oneGraph ? 2 * to - from : gpu.ends.at(at)) + OVERLAP_MICROS;
    if (outlasts && isOdd(before)) limits.set(before, gpu.starts.at(at));
  }
  for (const at of latestOn.values()) {
    const standsOut = stepMicros !== null || microsOf(at) > OUTLIER_RATIO * (shortest.get(gpuNames.at(at)) ?? 0);
    if (standsOut && gpu.ends.at(at) > 2 * to - from + OVERLAP_MICROS) limits.set(at, to);
  }
  return limits;
}

/** An impossible time becomes the mean of the kernel's other runs. With no other run, it is lost. */
function mend({ gpu, gpuNames }: Events, states: Uint8Array, limits: Map<number, number>): void {
  for (const at of limits.keys()) states[at] = OVERLONG;
  const others = new Map([...limits.keys()].map((at) => [gpuNames.at(at), { count: 0, micros: 0 }]));
  for (let at = 0; limits.size > 0 && at < states.length; at++) {
    const total = states[at] === SOUND && others.get(gpuNames.at(at));
    if (!total) continue;
    total.count++;
    total.micros += gpu.ends.at(at) - gpu.starts.at(at);
  }
  for (const [at, limit] of limits) {
    const { count = 0, micros = 0 } = others.get(gpuNames.at(at)) ?? {};
    states[at] = count > 0 ? SOUND : LOST;
    if (count > 0) gpu.ends.set(at, Math.min(limit, gpu.starts.at(at) + micros / count));
  }
}

/** A lost kernel ran after its launch, or the kernel before it, and before the one that was launched next. */
function placeLost({ gpu, gpuLaunchIds, threads, cpuFrom, cpuTo }: Events, states: Uint8Array): [Spans, number] {
  const inLaunchOrder = gpuLaunchIds.order((a, b) => gpuLaunchIds.at(a) - gpuLaunchIds.at(b) || a - b);
  const idAt = (place: number): number => gpuLaunchIds.at(inLaunchOrder(place));
  const nextStarts = new Float64Array(states.length + 1);
  const unknown = new Spans();
  // Filled only if it is needed, as untouched memory costs nothing.
  let filled = false;
  const nextStart = (place: number): number => {
    for (let from = states.length, next = cpuTo; !filled; filled = from-- === 0) {
      if (states[inLaunchOrder(from)] === SOUND) next = gpu.starts.at(inLaunchOrder(from));
      nextStarts[from] = next;
    }
    return nextStarts[place] as number;
  };
  const add = (from: number, place: number): void => {
    if (from < nextStart(place)) unknown.add(from, nextStart(place));
  };
  const placed = new Set<number>();
  let missing = 0;
  for (const { launchIds, launchTimes } of states.length > 0 ? threads.values() : [])
    for (let launch = 0; launch < launchIds.length; launch++) {
      const id = launchIds.at(launch);
      const place = firstWhere(states.length, (each) => idAt(each) >= id);
      const recorded = idAt(place) === id;
      if (id === 0 || (recorded && states[inLaunchOrder(place)] === SOUND)) continue;
      if (recorded) placed.add(place);
      else missing++;
      add(launchTimes.at(launch), place);
    }
  for (let place = 0, lastEnd = cpuFrom; place < states.length; place++) {
    const at = inLaunchOrder(place);
    if (states[at] === SOUND) lastEnd = gpu.ends.at(at);
    else if (!placed.has(place)) add(lastEnd, place);
  }
  return [unknown, missing];
}

/** Afterwards, each kernel or copy whose time is lost starts at NaN. */
export function mendGpuTimes(events: Events, stepMicros: number | null): Doubts {
  const states = findLost(events);
  const limits = findOverlong(events, states, stepMicros);
  let lostCount = states.reduce((count, state) => count + state, 0);
  mend(events, states, limits);
  const [unknown, missing] = placeLost(events, states);
  lostCount += missing;
  for (const [at, state] of states.entries()) if (state === LOST) events.gpu.starts.set(at, Number.NaN);
  return { unknown, lostCount, overlongCount: limits.size };
}
