// Which waiting jobs start now, and what the others wait for. Jobs are served in order: one that cannot start keeps the
// GPUs that it needs from those behind it, unless it also waits for something that may never happen.
import { availableParallelism } from "node:os";
import { dependenciesOf } from "../core/command.ts";
import { deviceLabel } from "../core/device.ts";
import { type Candidate, type CommandJob, type Device, isCommand, type Job, withDevices } from "../core/job.ts";
import type { Status } from "../core/result.ts";
import { joined, plural } from "../core/strings.ts";
import { formatBytes } from "../core/units.ts";
import type { Availability } from "../queue/free-watch.ts";
import { pickGpus } from "./pick-gpus.ts";

export const MOST_WITHOUT_GPU: number = Math.max(8, availableParallelism());
/** What may pass, such as a port that is in use, needs a moment to. */
const RETRY_AFTER_MS = 5000;

export interface Situation {
  /** In order, without those that are paused or being stopped. */
  waiting: readonly Job[];
  running: readonly Job[];
  /** Those among `running` that have ended, and whose GPUs are kept for the processes that they left. */
  ended?: ReadonlySet<string>;
  /** The check whose stages have begun. */
  checkId: string | undefined;
  availability(gpuId: string): Availability;
  /** In words, another queue that has this GPU or is before ours in line for it. */
  otherQueue?(device: Device): string | null;
  /** What is left of a GPU that these jobs share, or what else is on it. */
  roomBeside?(gpuId: string, sharers: readonly Job[]): number | string;
  failedCheck(gpuId: string): boolean;
  /** Of another job. Null when there is no trace of it. */
  statusOf(jobId: string): Status | "unfinished" | null;
}

export interface Schedule {
  /** With their GPUs, or with a reason to skip them. */
  commands: CommandJob[];
  /** The benchmarks that are next, once none runs. */
  group: Job[];
  heldBy: Map<string, string>;
  /** The GPUs that are kept for jobs which cannot start yet. */
  awaited: Device[];
}

/** `passing`: it will be free once queued jobs have ended. */
interface Obstacle {
  why: string;
  passing: boolean;
}

const gpusOf = ({ devices }: Job): Device[] => devices.filter(({ kind }) => kind === "gpu");
const named = ({ name, workload, id }: Job): string => `${name ?? workload} (${id})`;
const overlap = (a: Device, b: Device): boolean => a.id === b.id || a.cardId === b.id || b.cardId === a.id;
const askedBytes = ({ command }: Job): number => command?.gpuMemoryBytes ?? Number.POSITIVE_INFINITY;

class Scheduler {
  readonly commands: CommandJob[] = [];
  readonly heldBy = new Map<string, string>();
  readonly awaited = new Map<string, Device>();
  private readonly now: Situation;
  private readonly holders: { device: Device; job: Job }[] = [];
  /** For each GPU, the first job that waits for it. */
  private readonly keepers: { device: Device; job: Job }[] = [];
  private readonly skipped = new Set<string>();
  private withoutGpu: number;
  /** What the jobs of a sweep wait for, while nothing has changed since the first of them. */
  private blocked: { key: string; candidates: unknown; why: string } | undefined;

  constructor(now: Situation) {
    this.now = now;
    this.withoutGpu = now.running.filter(({ id, command }) => command?.gpus === 0 && !now.ended?.has(id)).length;
    // No command slips in between a check's stages.
    for (const job of now.waiting) if (job.checkId && job.checkId === now.checkId) this.keep(gpusOf(job), job);
    for (const job of now.running.toSorted((a, b) => Number(!!b.command) - Number(!!a.command))) this.hold(job);
  }

  private hold(job: Job): void {
    this.blocked = undefined;
    for (const device of gpusOf(job)) this.holders.push({ device, job });
  }

  private keep(devices: readonly Device[], job: Job): void {
    for (const device of devices.filter(({ id }) => this.keepers.every((kept) => kept.device.id !== id))) {
      this.blocked = undefined;
      this.keepers.push({ device, job });
    }
  }

  private holdersOf(device: Device): Job[] {
    return this.holders.flatMap((held) => (overlap(held.device, device) ? held.job : []));
  }

  private keeperOf(device: Device): Job | undefined {
    return this.keepers.find((kept) => overlap(kept.device, device))?.job;
  }

  private hasIt(job: Job): string {
    return this.now.ended?.has(job.id) ? `${named(job)} left processes that may use it` : `${named(job)} has it`;
  }

  /** Whether no more than other benchmarks stand in its way. */
  benchmark(job: Job): boolean {
    // A check leaves out a GPU that is in use, and does not wait for it.
    const obstacles = (job.skipReason !== null || job.checkId ? [] : gpusOf(job)).flatMap((device) => {
      const [[holder], keeper] = [this.holdersOf(device), this.keeperOf(device)];
      if (holder?.command) return { device, why: this.hasIt(holder), passing: true };
      if (keeper?.command) return { device, why: `${named(keeper)} is waiting for it`, passing: true };
      const other = this.now.otherQueue?.(device);
      if (other) return { device, why: other, passing: true };
      const free = job.options.waitUntilFree && !holder ? this.now.availability(device.id) : null;
      // On a GPU that is gone it starts, and fails with that reason.
      return free?.state === "used" || free?.state === "settling"
        ? { device, why: free.why, passing: free.state === "settling" }
        : [];
    });
    if (job.skipReason !== null) return true;
    const [first] = obstacles;
    if (obstacles.every(({ passing }) => passing)) {
      this.keep(gpusOf(job), job);
      if (first) for (const device of gpusOf(job)) this.awaited.set(device.id, device);
    }
    if (first)
      this.heldBy.set(job.id, job.devices.length > 1 ? `${deviceLabel(first.device)}: ${first.why}` : first.why);
    return !first;
  }

  /** Of a GPU whose jobs all gave --gpu-memory, as this one did. */
  private noRoom(device: Device, job: Job, sharers: readonly Job[]): Obstacle | null {
    const promised = (device.memoryBytes ?? 0) - sharers.reduce((sum, each) => sum + askedBytes(each), 0);
    const room = this.now.roomBeside?.(device.id, sharers) ?? promised;
    if (typeof room === "string") return { why: room, passing: false };
    const left = Math.max(0, Math.min(room, promised));
    const why = `${formatBytes(left)} is left beside ${plural(sharers.length, "job")}`;
    return left < askedBytes(job) ? { why, passing: true } : null;
  }

  private obstacle(device: Device, job: CommandJob): Obstacle | null {
    const { named: chosen, attempts } = job.command;
    if (attempts.some(({ faultyGpus }) => faultyGpus.includes(device.id)))
      return { why: "it failed an earlier attempt", passing: false };
    if (!chosen && this.now.failedCheck(device.cardId ?? device.id))
      return { why: "it failed its check", passing: false };
    const [holders, keeper] = [this.holdersOf(device), this.keeperOf(device)];
    const [holder] = holders;
    if (holder && ![job, ...holders].every((each) => Number.isFinite(askedBytes(each))))
      return { why: this.hasIt(holder), passing: true };
    const [free, other] = [this.now.availability(device.id), this.now.otherQueue?.(device)];
    if (free.state === "broken") return { why: free.why, passing: false };
    if (other && (holder || free.state !== "used")) return { why: other, passing: true };
    const noRoom = holder && this.noRoom(device, job, holders);
    if (noRoom) return noRoom;
    if (!holder && free.state === "used") return { why: free.why, passing: false };
    if (keeper) return { why: `${named(keeper)} is ahead`, passing: true };
    return !holder && free.state === "settling" ? { why: free.why, passing: true } : null;
  }

  /** What it waits for, other than GPUs. It is skipped here if a job before it did not succeed. */
  private notReady(job: CommandJob): string | null {
    const { gpus, attempts } = job.command;
    const statuses = dependenciesOf(job.command).map((id) => ({
      id,
      status: this.skipped.has(id) ? "skipped" : this.now.statusOf(id),
    }));
    const failed = statuses.find(({ status }) => status !== "ok" && status !== "unfinished");
    if (failed) {
      const skipReason = `It waited for job ${failed.id}, ${failed.status ? `whose status is ${failed.status}` : "which has no result"}.`;
      this.commands.push({ ...job, skipReason, problem: "after-failed" });
      this.skipped.add(job.id);
      return "";
    }
    const unfinished = statuses.flatMap(({ id, status }) => (status === "unfinished" ? id : []));
    if (unfinished.length > 0)
      return `job ${unfinished[0]}${unfinished.length > 1 ? ` and ${unfinished.length - 1} more` : ""} to succeed`;
    const last = attempts.at(-1);
    if (last && Math.abs(Date.now() - Date.parse(last.finishedAt)) < RETRY_AFTER_MS)
      return `its next attempt, after ${last.cause}`;
    return gpus === 0 && this.withoutGpu >= MOST_WITHOUT_GPU
      ? `one of ${MOST_WITHOUT_GPU} commands without a GPU to end`
      : null;
  }

  /** Jobs that share go to the cards that are shared already, which leaves whole ones for the rest. */
  private pick(free: readonly Candidate[], count: number): Device[] {
    const shared = free.filter(({ device }) => this.holdersOf(device).length > 0);
    return pickGpus(shared.length >= count ? shared : free, count).map(({ device }) => device);
  }

  command(job: CommandJob): void {
    const waitsFor = this.notReady(job);
    if (waitsFor) this.heldBy.set(job.id, waitsFor);
    if (waitsFor !== null) return;
    const { gpus, gpuMemoryBytes, attempts } = job.command;
    const key = `${gpus} ${gpuMemoryBytes} ${attempts.length > 0 && job.id}`;
    if (this.blocked?.key === key && this.blocked.candidates === job.candidates)
      return void this.heldBy.set(job.id, this.blocked.why);

    const all = (gpus > 0 ? (job.candidates ?? []) : []).map((one) => ({
      ...one,
      obstacle: this.obstacle(one.device, job),
    }));
    const free = all.filter(({ obstacle }) => !obstacle);
    if (free.length >= gpus) {
      const placed = { ...withDevices(job, this.pick(free, gpus)), command: job.command };
      this.hold(placed);
      if (gpus === 0) this.withoutGpu++;
      return void this.commands.push(placed);
    }
    const inReach = all.flatMap(({ device, obstacle }) => (obstacle?.passing === false ? [] : device));
    const blocked = all.flatMap(({ device, obstacle }) => (obstacle ? { device, ...obstacle } : []));
    const worst = blocked.find(({ passing }) => !passing && inReach.length < gpus) ?? blocked[0];
    const count = gpus > 1 && `${free.length} free`;
    const example = worst && `${deviceLabel(worst.device)}: ${worst.why}`;
    const why = `${plural(gpus, "GPU")} (${joined([count, example], "; ")})`;
    this.heldBy.set(job.id, why);
    this.blocked = { key, candidates: job.candidates, why };
    if (inReach.length < gpus) return;
    this.keep(inReach, job);
    for (const device of inReach) this.awaited.set(device.id, device);
  }
}

export function schedule(now: Situation): Schedule {
  const scheduler = new Scheduler(now);
  const ready: Job[] = [];
  const heldGroups = new Set<string | null>();
  for (const job of now.waiting) {
    if (isCommand(job)) scheduler.command(job);
    else if (scheduler.benchmark(job)) ready.push(job);
    else if (job.group !== null) heldGroups.add(job.group);
  }
  const first = ready.find(({ group }) => !heldGroups.has(group));
  const group = ready.filter((job) => job === first || (job.group !== null && job.group === first?.group));
  return { commands: scheduler.commands, group, heldBy: scheduler.heldBy, awaited: [...scheduler.awaited.values()] };
}
