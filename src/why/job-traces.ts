// Notes, while a job runs, what will be gone once it has died: its PIDs, its cgroup, its /dev/shm and its Python.
import { tmpdir } from "node:os";
import { slotOf } from "../core/fault-record.ts";
import { isWork } from "../core/in-use.ts";
import type { Gpu } from "../core/reading.ts";
import { joined } from "../core/strings.ts";
import { pythonOfCommand } from "../doctor/find-python.ts";
import type { TreeProcess } from "../profile/tree.ts";
import { programOf } from "../text/program.ts";
import { quoted } from "./explain-log.ts";
import { loggedXids, type MemoryCgroup, memoryCgroupOf, memoryKills } from "./kernel-records.ts";
import { type MachineEvidence, type Space, spaceAt, XID_BEFORE_END_MS } from "./machine-evidence.ts";
import { argumentsOf, environmentOf } from "./processes.ts";

const MAX_PIDS = 4096;
/** A launcher takes up to half a minute to end the other ranks. The kernel's clock and ours differ a little. */
const KILL_MS = { beforeEnd: 60_000, drift: 5000 };
/** A script moves itself to another cgroup as it starts, if at all. */
const SETTLED_MS = 15_000;

export class JobTraces {
  /** The first that it ran, with its environment, which is never stored. */
  python: { path: string; env: NodeJS.ProcessEnv } | null = null;
  /** By a card's id: the largest process of another's that was on it together with the job's own. */
  readonly neighbours: Map<string, string> = new Map();
  private readonly startedAtMs: number;
  private readonly cwd: string;
  private readonly pids = new Set<number>();
  private cgroup: (MemoryCgroup & { seenKills: number | null }) | null;
  private killedAtMs = 0;
  private sharedMemory: Space | null = null;

  constructor(startedAtMs: number, cwd: string) {
    this.startedAtMs = startedAtMs;
    this.cwd = cwd;
    this.cgroup = null;
    this.locate(process.pid);
  }

  private locate(pid: number): void {
    const found = memoryCgroupOf(pid);
    if (found && found.folder !== this.cgroup?.folder) this.cgroup = { ...found, seenKills: found.kills() };
  }

  private countKills(): void {
    const kills = this.cgroup?.kills() ?? null;
    if (!this.cgroup || kills === null) return;
    if (kills > (this.cgroup.seenKills ?? kills)) this.killedAtMs = Date.now();
    this.cgroup.seenKills = kills;
  }

  add(alive: readonly TreeProcess[], cards: readonly Gpu[]): void {
    const last = alive.at(-1);
    if (!last) return;
    const isNew = !this.pids.has(last.pid) || Date.now() - this.startedAtMs < SETTLED_MS;
    if (this.pids.size > MAX_PIDS) this.pids.clear();
    for (const { pid } of alive) this.pids.add(pid);
    this.countKills();
    if (isNew) this.locate(last.pid);
    const shm = spaceAt(`/proc/${last.pid}/root/dev/shm`);
    if (
      shm &&
      (shm.freeBytes <= (this.sharedMemory?.freeBytes ?? Infinity) || shm.totalBytes !== this.sharedMemory?.totalBytes)
    )
      this.sharedMemory = { ...shm, path: "/dev/shm" };
    const python = this.python ? undefined : alive.find(({ program }) => /^python/.test(program));
    const env = python ? environmentOf(python.pid) : {};
    const path = python && pythonOfCommand(argumentsOf(python.pid), env, this.cwd);
    if (path) this.python = { path, env };
    for (const { id, processes } of cards) {
      const others = (processes ?? []).filter((each) => isWork(each) && !each.foreign && !this.pids.has(each.pid));
      const [largest] = others.sort((a, b) => (b.memoryBytes ?? 0) - (a.memoryBytes ?? 0));
      if (largest)
        this.neighbours.set(
          id,
          quoted(`${programOf(largest).name || "a process"} (${joined([`PID ${largest.pid}`, largest.user])})`),
        );
    }
  }

  /** `killedPid` is its own process, if that got SIGKILL. `named` are PIDs, and `paths` files, that its errors name. */
  evidence(ended: {
    atMs: number;
    aliveAtMs: number;
    killedPid: number | null;
    named: number[];
    paths: string[];
    cards: readonly Gpu[];
  }): MachineEvidence {
    const { atMs, killedPid, cards } = ended;
    this.countKills();
    const fromMs = Math.max(this.startedAtMs, atMs - KILL_MS.beforeEnd) - KILL_MS.drift;
    const kills = memoryKills()?.filter((kill) => kill.atMs >= fromMs);
    const own = new Set([...this.pids, ...ended.named, killedPid]);
    const kill = kills?.findLast(({ pid }) => own.has(pid)) ?? null;
    // Other jobs share its cgroup, so the count is believed only where the kernel's log does not speak against it.
    const isOthers = kills !== undefined && kills.length > 0 && (killedPid !== null || ended.named.length > 0);
    const xidsFromMs = Math.max(this.startedAtMs, Math.min(ended.aliveAtMs, atMs) - XID_BEFORE_END_MS);
    const logged = cards.length > 0 ? loggedXids() : [];
    const xids = cards.flatMap(({ index, pciAddress, xids: seen }) => {
      const all = [
        ...logged.filter(({ slot }) => slot !== null && slot === slotOf(pciAddress)),
        ...(seen ?? []).map(({ code, time }) => ({ code, atMs: Date.parse(time) })),
      ];
      return all.filter((xid) => xid.atMs >= xidsFromMs).map((xid) => ({ ...xid, gpuIndex: index }));
    });
    const folders = [...ended.paths, this.cwd, this.python?.env.TMPDIR ?? tmpdir()];
    return {
      kill,
      cgroupKill: !isOthers && this.killedAtMs >= fromMs,
      memoryLimitBytes: this.cgroup?.limitBytes ?? null,
      xids,
      lostGpus: cards.filter(({ status }) => status === "lost").map(({ index }) => index),
      disks: folders.flatMap((folder) => spaceAt(folder) ?? []),
      sharedMemory: this.sharedMemory,
    };
  }
}
