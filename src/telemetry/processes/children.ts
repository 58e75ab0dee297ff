import { join } from "node:path";
import type { Child } from "../../core/child-process.ts";
import type { GpuProcess } from "../../core/reading.ts";
import { type ProcessStat, TICKS_PER_SECOND } from "../../system/process-stat.ts";
import { keyedNumber, listFolder, readText } from "../kernel-files.ts";
import { readCommand } from "./describe.ts";
import { readProcessStat } from "./stat.ts";

const MAX_CHILDREN = 256;

/**
 * Gives a function that lists all below a process, with their use of the CPU since its last call, or null when the process
 * cannot be seen. It reads the whole process table, so it is for a page that is open and not for every reading.
 */
export function followChildren({ pid, foreign, startTicks }: GpuProcess, sysroot: string): () => Child[] | null {
  let before = { atMs: 0, stats: new Map<number, ProcessStat>() };
  return () => {
    if (foreign || readProcessStat(sysroot, pid)?.startTicks !== startTicks) return null;
    const stats = new Map<number, ProcessStat>();
    for (const each of listFolder(join(sysroot, "proc"), /^\d+$/).map(Number)) {
      const stat = readProcessStat(sysroot, each);
      if (stat && !stat.zombie) stats.set(each, stat);
    }
    const atMs = performance.now();
    const children: Child[] = [];
    const addBelow = (parent: number, depth: number): void => {
      for (const [child, { parentPid, name, state, cpuTicks, startTicks: started }] of stats) {
        if (parentPid !== parent || children.length >= MAX_CHILDREN) continue;
        const [folder, earlier] = [join(sysroot, "proc", String(child)), before.stats.get(child)];
        const cpuSeconds = earlier?.startTicks === started ? (cpuTicks - earlier.cpuTicks) / TICKS_PER_SECOND : null;
        children.push({
          pid: child,
          depth,
          name,
          command: readCommand(folder),
          cpuPercent: cpuSeconds && (100_000 * cpuSeconds) / (atMs - before.atMs),
          hostMemoryBytes: keyedNumber(readText(join(folder, "status")), "VmRSS"),
          waitsForDisk: state === "D",
        });
        addBelow(child, depth + 1);
      }
    };
    addBelow(pid, 0);
    before = { atMs, stats };
    return children;
  };
}
