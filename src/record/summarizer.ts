// Folds readings, or shorter summaries, into one summary.

import { listedProcesses } from "../core/gpu-processes.ts";
import { isWork } from "../core/in-use.ts";
import { plus } from "../core/nullable-math.ts";
import type { Occupancy } from "../core/occupancy.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import { GPU_SERIES, HOST_SERIES, PROCESS_SERIES, SERVER_SERIES, type Series } from "../core/series.ts";
import { serverKey } from "../core/server.ts";
import {
  type Figure,
  type GpuSummary,
  gpuSecondsOf,
  type Measured,
  meanOf,
  type ProcessSummary,
  peakOf,
  type ServerSummary,
  type Summary,
  TOTALS,
  type UserSummary,
} from "../core/summary.ts";
import { programOf } from "../text/program.ts";

/** Those with the most memory. Their users' time is counted however many there are. */
const MAX_PROCESSES = 32;
const MAX_PROGRAM_LENGTH = 60;
/** Clocks that someone has set are a choice, and are in force on an idle card too. */
const CHOSEN_CLOCKS = ["app-clocks", "display-clock", "sync-boost"];

const namesOf = (series: readonly { name: string }[]): string[] => series.map(({ name }) => name);
const NAMES: Summary["names"] = {
  gpu: namesOf(GPU_SERIES),
  host: namesOf(HOST_SERIES),
  process: namesOf(PROCESS_SERIES),
};

const SERVER_NAMES = namesOf(SERVER_SERIES);

const short = (value: number): number => (Math.abs(value) < 1000 ? Math.round(value * 10) / 10 : Math.round(value));
const thousandths = (value: number): number => Math.round(value * 1000) / 1000;

/** The means and peaks of one thing's readings. */
class Tally<Facts> {
  readonly facts: Facts;
  private seconds = 0;
  private readonly names: string[];
  /** For each reading: its sum over time, that time, and its peak. */
  private readonly cells: Float64Array;

  constructor(names: string[], facts: Facts) {
    this.facts = facts;
    this.names = names;
    this.cells = new Float64Array(3 * names.length);
  }

  private add(place: number, mean: number | null, peak: number | null, seconds: number): void {
    if (mean === null || peak === null) return;
    const { cells } = this;
    const at = 3 * place;
    if (cells[at + 1] === 0 || peak > (cells[at + 2] as number)) cells[at + 2] = peak;
    (cells[at] as number) += mean * seconds;
    (cells[at + 1] as number) += seconds;
  }

  read<Of>(series: readonly Series<Of>[], of: Of, seconds: number): void {
    this.seconds += seconds;
    for (let place = 0; place < series.length; place++) {
      const value = (series[place] as Series<Of>).read(of);
      this.add(place, value, value, seconds);
    }
  }

  merge({ figures, seconds }: Measured, names: readonly string[]): void {
    this.seconds += seconds;
    for (const [place, name] of this.names.entries()) {
      const figure = figures[names.indexOf(name)];
      this.add(place, meanOf(figure), peakOf(figure), seconds);
    }
  }

  result(): Facts & Measured {
    const figures = this.names.map((_, place): Figure => {
      const seconds = this.cells[3 * place + 1];
      if (!seconds) return null;
      const mean = short((this.cells[3 * place] as number) / seconds);
      const peak = short(this.cells[3 * place + 2] as number);
      return mean === peak ? mean : [mean, peak];
    });
    return { ...this.facts, seconds: thousandths(this.seconds), figures };
  }
}

type Without<T> = Omit<T, keyof Measured>;

type Presence = Required<Pick<ProcessSummary, "gpuIndexes" | "gpuSeconds" | "fromMs" | "toMs">>;

function addPresence(sum: Without<ProcessSummary>, { gpuIndexes, gpuSeconds, fromMs, toMs }: Presence): void {
  if (gpuIndexes.some((index) => !sum.gpuIndexes.includes(index)))
    sum.gpuIndexes = [...new Set([...sum.gpuIndexes, ...gpuIndexes])];
  sum.gpuSeconds = (sum.gpuSeconds ?? 0) + gpuSeconds;
  sum.fromMs = Math.min(sum.fromMs ?? fromMs, fromMs);
  sum.toMs = Math.max(sum.toMs ?? toMs, toMs);
}

/** Most processes are there throughout, on the same GPUs. */
function withoutTheObvious(
  { gpuSeconds = 0, fromMs, toMs, ...rest }: ProcessSummary,
  startMs: number,
  endMs: number,
): ProcessSummary {
  return {
    ...rest,
    ...(Math.abs(gpuSeconds - gpuSecondsOf(rest)) > 0.05 && { gpuSeconds: thousandths(gpuSeconds) }),
    ...(fromMs !== startMs && { fromMs }),
    ...(toMs !== endMs && { toMs }),
  };
}

export class Summarizer {
  private fromMs = Number.POSITIVE_INFINITY;
  private toMs = Number.NEGATIVE_INFINITY;
  private host = new Tally(NAMES.host, {});
  private readonly gpus = new Map<string, Tally<Without<GpuSummary>>>();
  private readonly processes = new Map<string, Tally<Without<ProcessSummary>>>();
  private readonly servers = new Map<string, Tally<Without<ServerSummary>>>();
  private readonly users = new Map<string | null, UserSummary>();
  /** Each GPU's energy counter at the reading before. */
  private readonly joules = new Map<string, number | null>();

  /** Whether it holds anything from another step of the clock than the one that this time is in. */
  endsBefore(timeMs: number, stepMs: number): boolean {
    return this.toMs > this.fromMs && Math.ceil(timeMs / stepMs) !== Math.ceil(this.toMs / stepMs);
  }

  /** `occupancy` has already been given this reading. */
  add(snapshot: Snapshot, occupancy: Occupancy): void {
    const { timeMs, coveredMs } = occupancy;
    const seconds = coveredMs / 1000;
    for (const gpu of snapshot.gpus) {
      if (seconds > 0 && gpu.status === "ok") this.addGpu(gpu, occupancy, seconds);
      this.joules.set(gpu.id, gpu.status === "ok" ? gpu.energyJoules : null);
    }
    if (seconds === 0) return;
    this.cover(timeMs - coveredMs, timeMs);
    this.host.read(HOST_SERIES, snapshot.host, seconds);
    for (const server of snapshot.servers ?? [])
      this.server({ ...server, key: serverKey(server) }).read(SERVER_SERIES, server, seconds);
    for (const listed of listedProcesses(snapshot)) {
      const { key, process, gpuIndexes } = listed;
      if (!isWork(process)) continue;
      const tally =
        this.processes.get(key) ??
        this.newProcess({
          key,
          pid: process.pid,
          user: process.user,
          program: programOf(process).name.slice(0, MAX_PROGRAM_LENGTH),
          gpuIndexes,
        });
      tally.read(PROCESS_SERIES, listed, seconds);
      addPresence(tally.facts, {
        gpuIndexes,
        gpuSeconds: seconds * gpuIndexes.length,
        fromMs: timeMs - coveredMs,
        toMs: timeMs,
      });
    }
  }

  merge({ fromMs, toMs, names, host, gpus, processes, users, servers = [] }: Summary): void {
    this.cover(fromMs, toMs);
    this.host.merge(host, names.host);
    for (const gpu of gpus) {
      const tally = this.gpu(gpu);
      tally.merge(gpu, names.gpu);
      tally.facts.idleSinceMs = gpu.idleSinceMs;
      for (const total of TOTALS) tally.facts[total] = plus(tally.facts[total], gpu[total]);
    }
    for (const each of processes) {
      const tally = this.processes.get(each.key) ?? this.newProcess(each);
      tally.merge(each, names.process);
      addPresence(tally.facts, { fromMs, toMs, ...each, gpuSeconds: gpuSecondsOf(each) });
    }
    for (const each of servers) this.server(each).merge(each, names.server ?? []);
    for (const { user, gpuSeconds, heldIdleSeconds } of users) this.addUser(user, gpuSeconds, heldIdleSeconds);
  }

  /** What it holds, after which it starts over. Null when it has covered no time. */
  take(): Summary | null {
    if (this.toMs <= this.fromMs) return null;
    const results = <Facts>(tallies: Map<string, Tally<Facts>>): (Facts & Measured)[] =>
      [...tallies.values()].map((tally) => tally.result());
    const memoryAt = NAMES.process.indexOf("memoryBytes");
    const weight = ({ figures, seconds }: Measured): number => (meanOf(figures[memoryAt]) ?? 0) * seconds;
    const gpus = results(this.gpus);
    for (const gpu of gpus) for (const total of TOTALS) gpu[total] &&= thousandths(gpu[total]);
    const summary: Summary = {
      schema: 1,
      fromMs: this.fromMs,
      toMs: this.toMs,
      names: NAMES,
      host: this.host.result(),
      gpus,
      processes: results(this.processes)
        .sort((a, b) => weight(b) - weight(a))
        .slice(0, MAX_PROCESSES)
        .map((each) => withoutTheObvious(each, this.fromMs, this.toMs)),
      users: [...this.users.values()].map(({ user, gpuSeconds, heldIdleSeconds }) => ({
        user,
        gpuSeconds: thousandths(gpuSeconds),
        heldIdleSeconds: thousandths(heldIdleSeconds),
      })),
      ...(this.servers.size > 0 && { names: { ...NAMES, server: SERVER_NAMES }, servers: results(this.servers) }),
    };
    [this.fromMs, this.toMs, this.host] = [
      Number.POSITIVE_INFINITY,
      Number.NEGATIVE_INFINITY,
      new Tally(NAMES.host, {}),
    ];
    for (const map of [this.gpus, this.processes, this.users, this.servers]) map.clear();
    return summary;
  }

  private cover(fromMs: number, toMs: number): void {
    this.fromMs = Math.min(this.fromMs, fromMs);
    this.toMs = Math.max(this.toMs, toMs);
  }

  private gpu({ id, index, name }: Pick<Gpu, "id" | "index" | "name">): Tally<Without<GpuSummary>> {
    let tally = this.gpus.get(id);
    if (!tally) {
      const totals = { energyJoules: null, throttledSeconds: null, powerCappedSeconds: null, heldIdleSeconds: null };
      tally = new Tally<Without<GpuSummary>>(NAMES.gpu, { id, index, name, ...totals, idleSinceMs: undefined });
      this.gpus.set(id, tally);
    }
    return tally;
  }

  private server({ key, engine, model }: Without<ServerSummary>): Tally<Without<ServerSummary>> {
    const tally = this.servers.get(key) ?? new Tally(SERVER_NAMES, { key, engine, model });
    // One that was named by its URL says what it is only once it has answered.
    tally.facts.engine ??= engine;
    tally.facts.model ??= model;
    this.servers.set(key, tally);
    return tally;
  }

  private newProcess({ key, pid, user, program, gpuIndexes }: Without<ProcessSummary>): Tally<Without<ProcessSummary>> {
    const tally = new Tally(NAMES.process, { key, pid, user, program, gpuIndexes });
    this.processes.set(key, tally);
    return tally;
  }

  private addGpu(gpu: Gpu, occupancy: Occupancy, seconds: number): void {
    const tally = this.gpu(gpu);
    const { facts } = tally;
    const { energyJoules, powerWatts, throttleReasons: reasons, processes } = gpu;
    tally.read(GPU_SERIES, gpu, seconds);
    const before = this.joules.get(gpu.id) ?? null;
    // The counter starts over when the driver is loaded again.
    const counted = energyJoules !== null && before !== null && energyJoules > before;
    facts.energyJoules = plus(facts.energyJoules, counted ? energyJoules - before : null);
    if (energyJoules === null || before === null || energyJoules < before)
      facts.energyJoules = plus(facts.energyJoules, powerWatts && powerWatts * seconds);
    if (reasons) {
      const throttled = reasons.some((reason) => !CHOSEN_CLOCKS.includes(reason));
      facts.throttledSeconds = (facts.throttledSeconds ?? 0) + (throttled ? seconds : 0);
      facts.powerCappedSeconds = (facts.powerCappedSeconds ?? 0) + (reasons.includes("power-cap") ? seconds : 0);
    }
    const use = occupancy.gpus.get(gpu.id);
    const heldSeconds = (use?.heldMs ?? 0) / 1000;
    const tells = use?.state !== "unknown" && (gpu.memoryUsedBytes !== null || processes !== null);
    if (tells) facts.heldIdleSeconds = (facts.heldIdleSeconds ?? 0) + heldSeconds;
    facts.idleSinceMs = use?.state === "idle" || use?.state === "held" ? use.sinceMs : undefined;
    // Users who share a card share its time, so that their hours add up to no more than the card's.
    const users: (string | null)[] = [];
    for (const process of processes ?? [])
      if (isWork(process) && !users.includes(process.user)) users.push(process.user);
    for (const user of users) this.addUser(user, seconds / users.length, heldSeconds / users.length);
  }

  private addUser(user: string | null, gpuSeconds: number, heldIdleSeconds: number): void {
    const sums = this.users.get(user);
    if (sums) {
      sums.gpuSeconds += gpuSeconds;
      sums.heldIdleSeconds += heldIdleSeconds;
    } else this.users.set(user, { user, gpuSeconds, heldIdleSeconds });
  }
}

/** One summary for each step of the clock that these reach. */
export function thinned(summaries: Iterable<Summary>, stepMs: number): Summary[] {
  const summarizer = new Summarizer();
  const fewer: (Summary | null)[] = [];
  for (const summary of summaries) {
    if (summarizer.endsBefore(summary.toMs, stepMs)) fewer.push(summarizer.take());
    summarizer.merge(summary);
  }
  return [...fewer, summarizer.take()].filter((summary) => summary !== null);
}
