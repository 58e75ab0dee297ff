import { larger, plus } from "./nullable-math.ts";
import type { Gpu, GpuProcess, Snapshot } from "./reading.ts";

/** A process once, however many GPUs list it. */
export interface ListedProcess {
  /** It differs from that of any later process with the same PID. */
  key: string;
  /** As the first of its GPUs lists it. */
  process: GpuProcess;
  gpuIndexes: number[];
  /** On all its GPUs together. */
  memoryBytes: number | null;
  /** On the one that it keeps busiest. */
  utilizationPercent: number | null;
}

let last: { gpus: Gpu[]; listed: ListedProcess[] } | undefined;

/** The charts, the events and the recorder each ask of every reading, so the last answer is kept. */
export function listedProcesses({ gpus }: Snapshot): ListedProcess[] {
  if (last?.gpus === gpus) return last.listed;
  const byPid = new Map<number, ListedProcess>();
  for (const { index, processes } of gpus) {
    for (const process of processes ?? []) {
      const { pid, startTicks, memoryBytes, utilizationPercent } = process;
      const seen = byPid.get(pid);
      if (seen) {
        if (!seen.gpuIndexes.includes(index)) seen.gpuIndexes.push(index);
        seen.memoryBytes = plus(seen.memoryBytes, memoryBytes);
        seen.utilizationPercent = larger(seen.utilizationPercent, utilizationPercent);
      } else
        byPid.set(pid, { key: `${pid}@${startTicks}`, process, gpuIndexes: [index], memoryBytes, utilizationPercent });
    }
  }
  last = { gpus, listed: [...byPid.values()] };
  return last.listed;
}
