// The processes of a queued command: all below its keeper, but the keeper's own shells.
import { type ProcessRow, type ProcessTable, systemTable } from "../profile/process-table.ts";
import { followTree, type TreeProcess, type TreeReading } from "../profile/tree.ts";
import { isAlive } from "../system/process-identity.ts";

export interface KnownProcess {
  pid: number;
  identity: string;
}

/** Commands look at the same moments, and share one listing of the machine's processes. */
const TABLE_LIFE_MS = 20;
const NO_DETAIL = { program: "", residentBytes: null, peakResidentBytes: null, anonymousBytes: null, readBytes: null };
let listed: { table: ProcessTable; atMs: number } | undefined;

function sharedTable(): ProcessTable {
  if (!listed || performance.now() - listed.atMs > TABLE_LIFE_MS)
    listed = { table: systemTable(), atMs: performance.now() };
  return listed.table;
}

export const lives = (known: KnownProcess | undefined): boolean =>
  known !== undefined && isAlive(known.pid, known.identity);

export class CommandProcesses {
  /** As of the last look. */
  alive: TreeProcess[] = [];
  keeperLives = true;
  /** The command's own process, by which the rest are found when the keeper has been killed. */
  main: KnownProcess | undefined;
  private readonly keeper: KnownProcess;
  private readonly read: () => TreeReading;

  constructor(keeper: KnownProcess) {
    this.keeper = keeper;
    this.read = followTree(keeper.pid, () => this.table());
  }

  private table(): ProcessTable {
    const { pids, row, detail } = sharedTable();
    const { keeper, main, keeperLives } = this;
    const shells = new Set<number>();
    const seen = (found: ProcessRow): ProcessRow => {
      // A keeper that has died may have left its PID to a stranger.
      if (!keeperLives && found.parentPid === keeper.pid) return { ...found, parentPid: 0 };
      if (found.pid === main?.pid && !keeperLives && lives(main)) return { ...found, parentPid: keeper.pid };
      if (found.groupId !== keeper.pid) return found;
      shells.add(found.pid);
      // The keeper's total is that of the orphans which it has collected.
      const childCpuSeconds = found.pid === keeper.pid && keeperLives ? found.childCpuSeconds : 0;
      return { ...found, state: "Z", cpuSeconds: 0, childCpuSeconds };
    };
    return {
      pids,
      row(pid) {
        const found = row(pid);
        return found && seen(found);
      },
      detail: (pid) => (shells.has(pid) ? NO_DETAIL : detail(pid)),
    };
  }

  look(): TreeReading {
    this.keeperLives &&= lives(this.keeper);
    const reading = this.read();
    this.alive = reading.alive;
    return reading;
  }
}
