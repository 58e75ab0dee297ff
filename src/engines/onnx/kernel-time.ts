// The time that a graph's kernels took.
import { isNodeRun, type TraceEvent, Traces } from "./trace.ts";

/** WebGPU gives the device's timestamps where the adapter has them. */
const IS_KERNEL: Record<string, (event: TraceEvent) => boolean> = {
  cpu: isNodeRun,
  webgpu: ({ cat }) => cat === "Api",
};

export interface Profiler {
  traces: Traces;
  /** Once the sessions have ended their profiles: the kernels' time in all runs but the first, if any were seen. */
  secondsAfterFirst(runs: number): number | undefined;
}

/** Null where the provider's kernels cannot be timed, or there is nowhere to write. */
export function profilerFor(provider: string): Profiler | null {
  const isKernel = IS_KERNEL[provider];
  if (!isKernel) return null;
  let traces: Traces;
  try {
    traces = new Traces();
  } catch {
    return null;
  }
  return {
    traces,
    secondsAfterFirst(runs) {
      let micros = 0;
      for (const events of traces.read() ?? []) {
        const kernels = events.filter(isKernel).sort((a, b) => a.ts - b.ts);
        for (const { dur } of kernels.slice(kernels.length / runs)) micros += dur;
      }
      return micros > 0 ? micros / 1e6 : undefined;
    },
  };
}
