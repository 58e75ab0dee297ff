// Follows the descendants of a process.
import { sumKnown } from "../core/nullable-math.ts";
import type { ProcessDetail, ProcessRow, ProcessTable } from "./process-table.ts";
import type { TreePoint } from "./samples.ts";

export type TreeProcess = ProcessRow & ProcessDetail;

export interface TreeReading {
  point: Omit<TreePoint, "atSeconds">;
  /** Parents before their children. */
  alive: TreeProcess[];
  /** Of the processes that are still in the table, and the children that they have waited for. */
  uncollectedCpuSeconds: number;
}

/** Without `withRoot`, the root is only the command's parent, and what it has collected is the command's. */
export function followTree(rootPid: number, readTable: () => ProcessTable, withRoot = false): () => TreeReading {
  // Only birth makes a process ours, so each of the machine's others is read once.
  let strangers = new Set<number>();
  let members = new Map<number, TreeProcess>();
  let [cpuSeconds, departedCpuSeconds] = [0, 0];
  let readBytes: number | null = null;

  function currentMembers(table: ProcessTable): Map<number, TreeProcess> {
    const found = new Map<number, TreeProcess>();
    const add = (row: ProcessRow | null): unknown => row && found.set(row.pid, { ...row, ...table.detail(row.pid) });
    // Parents are read first: a child that is collected meanwhile is then missed once, and never counted twice.
    for (const pid of members.keys()) add(table.row(pid));
    if (withRoot && strangers.size === 0) add(table.row(rootPid));
    const unseen = table.pids.filter((pid) => !strangers.has(pid) && !members.has(pid) && pid !== process.pid);
    const newcomers = unseen.flatMap((pid) => table.row(pid) ?? []);
    for (let size = -1; size !== found.size; ) {
      size = found.size;
      for (const { pid, parentPid } of newcomers) {
        if (!found.has(pid) && (parentPid === rootPid || found.has(parentPid))) add(table.row(pid));
      }
    }
    strangers = new Set(table.pids.filter((pid) => !found.has(pid)));
    return found;
  }

  return () => {
    const table = readTable();
    const collectedSeconds = withRoot ? 0 : (table.row(rootPid)?.childCpuSeconds ?? 0);
    const before = members;
    members = currentMembers(table);
    const all = [...members.values()];
    const alive = all.filter(({ state }) => state !== "Z");
    const ownSeconds = sumKnown(all.map((member) => member.cpuSeconds)) ?? 0;
    const uncollectedCpuSeconds = ownSeconds + (sumKnown(all.map((member) => member.childCpuSeconds)) ?? 0);
    for (const member of before.values()) if (!members.has(member.pid)) departedCpuSeconds += member.cpuSeconds;
    // Both are lower bounds. The second holds where a parent's total is not shown, or it never waited for its children.
    cpuSeconds = Math.max(cpuSeconds, collectedSeconds + uncollectedCpuSeconds, departedCpuSeconds + ownSeconds);
    const read = sumKnown(all.map((member) => member.readBytes));
    if (read !== null) readBytes = Math.max(readBytes ?? 0, read);
    const point = {
      cpuSeconds,
      readBytes,
      processes: alive.length,
      runnable: alive.some(({ state }) => state === "R"),
      diskWait: alive.some(({ state }) => state === "D" || state === "U"),
      memoryBytes: sumKnown(alive.map((member) => member.residentBytes)),
      anonymousBytes: sumKnown(alive.map((member) => member.anonymousBytes)),
    };
    return { point, alive, uncollectedCpuSeconds };
  };
}
