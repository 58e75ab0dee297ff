// Watches a program's processes and cards for a while, without pausing it.
import { setTimeout as delay } from "node:timers/promises";
import type { Gpu } from "../core/reading.ts";
import type { TreeProcess, TreeReading } from "../profile/tree.ts";
import type { Frame } from "./frames.ts";
import {
  allThreadsLocked,
  argumentsOf,
  environmentOf,
  isMine,
  listens,
  movedBytes,
  rankOf,
  type Wait,
  waitOf,
} from "./processes.ts";
import { findPySpy, NO_PY_SPY, readStack } from "./stacks.ts";

const LOOKS = 4;
const MAX_STACKS = 64;
const PYTHON = /^python/i;
/** They run beside any job, and say nothing of it. */
const BYSTANDERS =
  /multiprocessing\.resource_tracker|^wandb-service|-m wandb service|^(?:\S+ )?(?:\S*\/)?(?:wandb-core|gpu_stats|torch_shm_manager|tensorboard|nvidia-smi|py-spy)(?: |$)/;
/** They start the processes that do the work, or wait to be given some. */
const ATTENDANTS =
  /(?:^|\/)(?:(?:ba|da|z|k|fi)?sh|env|time|timeout|tee|uv|mpirun|mpiexec|orted|prterun)(?: |$)|^\S+ (?:-\w )*(?:\S*\/(?:torchrun|accelerate|deepspeed)|-m (?:torch\.distributed\.\w+|deepspeed\.launcher\.launch))(?: |$)|compile_worker|forkserver/;

export interface Observed {
  pid: number;
  command: string;
  rank: number | null;
  /** It runs the program itself, and is no launcher, shell or DataLoader worker. */
  isWorker: boolean;
  /** Of one core. */
  cpuShare: number;
  bytesPerSecond: number;
  /** At each look. */
  waits: Wait[];
  /** At each look at which it could be read. */
  stacks: Frame[][];
  deadlocked: boolean;
  listens: boolean;
}

export interface Observation {
  seconds: number;
  processes: Observed[];
  /** Of one core, by processes that began or ended meanwhile, such as compilers. */
  passingCpuShare: number;
  /** The program's own cards, at each look. */
  cards: Gpu[][];
  /** It has ranks on other machines, or several here. */
  distributed: boolean;
  /** Why there are no stacks, where Python runs. */
  stackProblem: string | null;
}

export interface Watching {
  seconds: number;
  /** The latest readings of the cards that these processes use. */
  cardsOf(pids: readonly number[]): Gpu[];
  /** Whether stacks are still needed, after the first look. They cost far more than /proc does. */
  needsStacks?(soFar: Observation): boolean;
}

function describe(members: readonly TreeProcess[]): Observed[] {
  const all = members.map(({ pid, parentPid, program }) => {
    const command = argumentsOf(pid).join(" ") || program;
    return { pid, parentPid, command, rank: rankOf(pid, parentPid) };
  });
  const byPid = new Map(all.map((each) => [each.pid, each]));
  for (const each of all) {
    const parent = byPid.get(each.parentPid);
    if (!parent || parent.rank === null || !ATTENDANTS.test(parent.command)) continue;
    // A wrapper script hands its rank on.
    [each.rank, parent.rank] = [each.rank ?? parent.rank, null];
  }
  // Lightning's rank 0 is the script as it was started, and starts the others.
  const first = byPid.get(all.find(({ rank }) => rank === 1)?.parentPid ?? 0);
  if (first && !ATTENDANTS.test(first.command) && !all.some(({ rank }) => rank === 0)) first.rank = 0;
  const hasRanks = all.some(({ rank }) => rank !== null);
  return all
    .filter(({ command }) => !BYSTANDERS.test(command))
    .map(({ pid, command, rank }) => {
      const isWorker = hasRanks ? rank !== null : !ATTENDANTS.test(command);
      return {
        pid,
        command,
        rank,
        isWorker,
        cpuShare: 0,
        bytesPerSecond: 0,
        waits: [],
        stacks: [],
        deadlocked: false,
        listens: false,
      };
    });
}

/** DataLoader workers, and the parent in torch.multiprocessing.spawn, show only in their stacks. */
const attends = (stack: readonly Frame[]): boolean =>
  stack.some(
    ({ name, file }) => name === "_worker_loop" || (name === "join" && file.endsWith("multiprocessing/spawn.py")),
  );

async function readStacks(seen: Observation, pythons: readonly Observed[]): Promise<void> {
  for (const each of pythons.filter(({ isWorker }) => isWorker).slice(0, MAX_STACKS)) {
    const own = isMine(each.pid) ? [argumentsOf(each.pid)[0], environmentOf(each.pid).PATH] : [];
    const pySpy = findPySpy(...own);
    const stack = pySpy ? await readStack(pySpy, each.pid) : NO_PY_SPY;
    if (typeof stack === "string") seen.stackProblem = stack;
    else if (attends(stack)) each.isWorker = false;
    else if (stack.length > 0) each.stacks.push(stack);
  }
}

/** Its processes are empty when the program is not there, or ended meanwhile. */
export async function observe(
  read: () => TreeReading,
  { seconds, cardsOf, needsStacks }: Watching,
): Promise<Observation> {
  const [first, startMs] = [read(), performance.now()];
  const before = new Map(first.alive.map((each) => [each.pid, { ...each, bytes: movedBytes(each.pid) }]));
  const processes = describe(first.alive);
  const pythons = processes.filter(({ pid }) => PYTHON.test(before.get(pid)?.program ?? ""));
  const workers = processes.filter(({ isWorker }) => isWorker);
  const distributed = workers.length > 1 || workers.some(({ pid }) => Number(environmentOf(pid).WORLD_SIZE) > 1);
  const seen: Observation = { seconds: 0, processes, passingCpuShare: 0, cards: [], distributed, stackProblem: null };
  for (let look = 1; look <= LOOKS && seen.processes.length > 0; look++) {
    await delay(Math.max(0, startMs + (look * seconds * 1000) / LOOKS - performance.now()));
    const { alive, point } = read();
    seen.seconds = (performance.now() - startMs) / 1000;
    seen.cards.push(cardsOf(alive.map(({ pid }) => pid)));
    let stayingSeconds = 0;
    for (const now of alive) {
      const then = before.get(now.pid);
      const each = processes.find(({ pid }) => pid === now.pid);
      if (then) stayingSeconds += now.cpuSeconds - then.cpuSeconds;
      if (!then || !each) continue;
      each.cpuShare = (now.cpuSeconds - then.cpuSeconds) / seen.seconds;
      each.bytesPerSecond = (movedBytes(now.pid) - then.bytes) / seen.seconds;
      each.waits.push(waitOf(now.pid, now.state));
    }
    seen.passingCpuShare = (point.cpuSeconds - first.point.cpuSeconds - stayingSeconds) / seen.seconds;
    seen.processes = processes.filter(({ waits }) => waits.length === look);
    if (needsStacks?.(seen) === false) return seen;
    await readStacks(
      seen,
      pythons.filter((each) => seen.processes.includes(each)),
    );
  }
  for (const each of seen.processes)
    Object.assign(each, { deadlocked: allThreadsLocked(each.pid), listens: listens(each.pid) });
  if (pythons.some(({ stacks }) => stacks.length > 0)) seen.stackProblem = null;
  return seen;
}
