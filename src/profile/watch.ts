// Gathers the samples of a process tree and the GPUs. The caller brings the readings and the clock's ticks.

import { larger } from "../core/nullable-math.ts";
import type { Snapshot } from "../core/reading.ts";
import { recordGpus } from "./gpu-recorder.ts";
import { type ProcessTable, systemTable } from "./process-table.ts";
import { followReach, holdsGpuOpen } from "./reach.ts";
import { downsampling, type Samples, type TreePoint } from "./samples.ts";
import { followTree, type TreeReading } from "./tree.ts";

export interface WatchOptions {
  rootPid: number;
  /** It was running already. Its totals count from now, and the load on its GPUs may well be its own. */
  attached?: boolean;
  /** The last reading before the command started, or null when none came in time. */
  before: Snapshot | null;
  readTable?: () => ProcessTable;
}

export interface Watched {
  wallSeconds: number;
  samples: Samples;
  cpuSeconds: number | null;
  peakMemoryBytes: number | null;
  /** The latest reading of the machine. */
  snapshot: Snapshot | null;
}

export interface Watch {
  /** Reads the processes. */
  tick(): TreeReading;
  add(snapshot: Snapshot): void;
  finish(wallSeconds?: number): Watched & { last: TreeReading };
}

export function startWatch(options: WatchOptions): Watch {
  const { rootPid, attached = false, before, readTable = systemTable } = options;
  const startedMs = performance.now();
  const now = (): number => Math.round(performance.now() - startedMs) / 1000;
  const readTree = followTree(rootPid, readTable, attached);
  const reach = followReach(attached ? {} : process.env);
  const first = attached ? readTree() : null;
  const gpus = recordGpus(before, first ? { holdsGpuOpen: holdsGpuOpen(first.alive) } : null);
  const tree: TreePoint[] = [];
  const keep = downsampling(tree);
  let snapshot = before;
  let peakMemoryBytes: number | null = null;
  let recent: TreeReading[] = [];

  function look(): TreeReading {
    const reading = readTree();
    const { point, alive } = reading;
    // The driver lists a process for a moment after it has ended.
    recent = [reading, ...recent.slice(0, 4)];
    // The kernel's own peak is over a process's whole life.
    const peaks = attached ? [] : alive.map((member) => member.peakResidentBytes);
    peakMemoryBytes = [point.memoryBytes, ...peaks].reduce(larger, peakMemoryBytes);
    reach.consider(alive);
    point.cpuSeconds -= first?.point.cpuSeconds ?? 0;
    point.readBytes &&= point.readBytes - (first?.point.readBytes ?? 0);
    return reading;
  }

  const owns = (pid: number): boolean => recent.some(({ alive }) => alive.some((member) => member.pid === pid));

  return {
    tick() {
      const reading = look();
      keep({ atSeconds: now(), ...reading.point });
      return reading;
    },
    add(reading) {
      if (!reading.stale) snapshot = reading;
      if (reading.gpus.some((gpu) => gpu.processes?.length)) look();
      gpus.add(reading, now(), owns);
    },
    finish(wallSeconds = now()) {
      const last = look();
      const all = snapshot?.gpus ?? [];
      const hidden = all.filter((gpu) => reach.hides(gpu, all));
      const samples = { wallSeconds, attached, tree, ...gpus.recorded(hidden.map(({ id }) => id)) };
      const cpuSeconds = attached ? last.point.cpuSeconds : last.point.cpuSeconds || null;
      return { wallSeconds, samples, cpuSeconds, peakMemoryBytes, snapshot, last };
    },
  };
}
