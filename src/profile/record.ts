// Runs the command and records the machine until it ends.

import type { Snapshot } from "../core/reading.ts";
import { watchSampler } from "../telemetry/feed.ts";
import { hasLiveProc } from "../telemetry/kernel-files.ts";
import { recordGpus } from "./gpu-recorder.ts";
import { launch } from "./launch.ts";
import { larger } from "./nullable-math.ts";
import { type ProcessTable, procTable, psTable } from "./process-table.ts";
import type { CommandExit } from "./protocol.ts";
import { type PythonProfile, startPySpy } from "./py-spy.ts";
import { downsampling, type Samples, type TreePoint } from "./samples.ts";
import { followTree, type TreeReading } from "./tree.ts";

/** A driver that does not answer must not keep the user's command from starting. */
const FIRST_READING_MS = 10_000;

export interface RecordOptions {
  intervalMs: number;
  outputToStderr: boolean;
  pySpy: boolean;
  readTable?: () => ProcessTable;
}

export interface Recorded extends Omit<CommandExit, "collectedCpuSeconds"> {
  command: string[];
  samples: Samples;
  cpuSeconds: number | null;
  /** Which processes the CPU time is sure to include. */
  cpuCovers: "all" | "waited-for" | "sampled";
  peakMemoryBytes: number | null;
  leftRunning: number;
  python: PythonProfile | null;
}

export async function record(command: string[], options: RecordOptions): Promise<Recorded> {
  const { intervalMs, outputToStderr, readTable = hasLiveProc("/") ? procTable : psTable } = options;
  let before: Snapshot | null = null;
  let onSnapshot: (snapshot: Snapshot) => void;
  const firstReading = new Promise<void>((resolve) => {
    setTimeout(resolve, FIRST_READING_MS).unref();
    onSnapshot = (snapshot) => {
      before = snapshot;
      resolve();
    };
  });
  const feed = watchSampler({ intervalMs, sysroot: "/", diskPath: "/" }, (snapshot) => onSnapshot(snapshot));
  let leftOurGroup = (): boolean => false;
  let ticker: NodeJS.Timeout | undefined;
  try {
    const child = await launch(command, { outputToStderr, after: firstReading, leftOurGroup: () => leftOurGroup() });
    const startedMs = performance.now();
    const now = (): number => Math.round(performance.now() - startedMs) / 1000;
    leftOurGroup = () => {
      const table = readTable();
      return table.row(child.pid)?.groupId !== table.row(child.subreaperPid)?.groupId;
    };

    const [readTree, gpus] = [followTree(child.subreaperPid, readTable), recordGpus(before)];
    const spy = options.pySpy ? startPySpy() : null;
    const tree: TreePoint[] = [];
    const keep = downsampling(tree);
    let peakMemoryBytes: number | null = null;
    let recent: TreeReading[] = [];
    const look = (): TreeReading => {
      const reading = readTree();
      // The driver lists a process for a moment after it has ended.
      recent = [reading, ...recent.slice(0, 4)];
      const peaks = reading.alive.map((member) => member.peakResidentBytes);
      peakMemoryBytes = [reading.point.memoryBytes, ...peaks].reduce(larger, peakMemoryBytes);
      return reading;
    };
    ticker = setInterval(() => {
      const { point, alive } = look();
      keep({ atSeconds: now(), ...point });
      spy?.consider(alive);
    }, intervalMs);
    onSnapshot = (snapshot) => {
      if (snapshot.gpus.some((gpu) => gpu.processes?.length)) look();
      gpus.add(snapshot, now(), (pid) => recent.some(({ alive }) => alive.some((member) => member.pid === pid)));
    };

    const { collectedCpuSeconds: collected, exitCode, signal, wallSeconds } = await child.ended;
    clearInterval(ticker);
    feed.stop();
    const last = look();
    child.release();
    const sampled = last.point.cpuSeconds || null;
    return {
      command,
      exitCode,
      signal,
      wallSeconds,
      samples: { wallSeconds, tree, ...gpus.recorded() },
      cpuSeconds: larger(collected === null ? null : collected + last.uncollectedCpuSeconds, sampled),
      cpuCovers: child.adoptsOrphans ? "all" : collected !== null || readTable === procTable ? "waited-for" : "sampled",
      peakMemoryBytes,
      leftRunning: last.alive.length,
      python: (await spy?.finish()) ?? null,
    };
  } finally {
    clearInterval(ticker);
    feed.stop();
  }
}
