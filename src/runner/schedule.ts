// Which waiting jobs start now, and what the others wait for. Jobs are served in order: one that cannot start keeps the
// GPUs that it needs from those behind it, unless it also waits for something that may never happen.
import { availableParallelism } from "node:os";
import type { Command } from "../core/command.ts";
import { deviceLabel } from "../core/device.ts";
import { type Device, type Job, withDevices } from "../core/job.ts";
import type { Status } from "../core/result.ts";
import { joined, plural } from "../core/strings.ts";
import type { Availability } from "../queue/free-watch.ts";
import { pickGpus } from "./pick-gpus.ts";

export const MOST_WITHOUT_GPU: number = Math.max(8, availableParallelism());

export interface Situation {
  /** In order, without those that are paused or being stopped. */
  waiting: readonly Job[];
  running: readonly Job[];
  /** The check whose stages have begun. */
  checkId: string | undefined;
  availability(gpuId: string): Availability;
  failedCheck(gpuId: string): boolean;
  /** Of another job. Null when there is no trace of it. */
  statusOf(jobId: string): Status | "unfinished" | null;
}

export interface Schedule {
  /** With their GPUs, or with a reason to skip them. */
  commands: Job[];
  /** The benchmarks that are next, once none runs. */
  group: Job[];
  heldBy: Map<string, string>;
}

const gpusOf = ({ devices }: Job): Device[] => devices.filter(({ kind }) => kind === "gpu");
const named = ({ workload, id }: Job): string => `${workload} (${id})`;

class Scheduler {
  readonly commands: Job[] = [];
  readonly heldBy = new Map<string, string>();
  private readonly now: Situation;
  /** By a GPU's id: the job that has it, and the first that waits for it. */
  private readonly holders = new Map<string, Job>();
  private readonly keepers = new Map<string, Job>();

  constructor(now: Situation) {
    this.now = now;
    // No command slips in between a check's stages.
    for (const job of now.waiting) if (job.checkId && job.checkId === now.checkId) this.keep(gpusOf(job), job);
    for (const job of now.running.toSorted((a, b) => Number(!!a.command) - Number(!!b.command))) this.hold(job);
  }

  private hold(job: Job): void {
    for (const { id } of gpusOf(job)) this.holders.set(id, job);
  }

  private keep(devices: readonly Device[], job: Job): void {
    for (const { id } of devices) if (!this.keepers.has(id)) this.keepers.set(id, job);
  }

  /** Whether no more than other benchmarks stand in its way. */
  benchmark(job: Job): boolean {
    if (job.skipReason !== null) return true;
    const obstacles = gpusOf(job).flatMap((device) => {
      const [holder, keeper] = [this.holders.get(device.id), this.keepers.get(device.id)];
      // A check leaves out a GPU that is in use, and does not wait for it.
      if (job.checkId) return [];
      if (holder?.command) return { device, why: `${named(holder)} has it`, ours: true };
      if (keeper?.command) return { device, why: `${named(keeper)} is waiting for it`, ours: true };
      const free = job.options.waitUntilFree && !holder ? this.now.availability(device.id) : null;
      // On a GPU that is gone it starts, and fails with that reason.
      return free?.state === "used" || free?.state === "settling"
        ? { device, why: free.why, ours: free.state === "settling" }
        : [];
    });
    if (obstacles.every(({ ours }) => ours)) this.keep(gpusOf(job), job);
    const [first] = obstacles;
    if (first)
      this.heldBy.set(job.id, job.devices.length > 1 ? `${deviceLabel(first.device)}: ${first.why}` : first.why);
    return !first;
  }

  /** `passing`: it will be free once our own jobs have ended. */
  private obstacle({ id }: Device, { named: chosen }: Command): { why: string; passing: boolean } | null {
    if (!chosen && this.now.failedCheck(id)) return { why: "it failed its check", passing: false };
    const [holder, keeper] = [this.holders.get(id), this.keepers.get(id)];
    if (holder) return { why: `${named(holder)} has it`, passing: true };
    const free = this.now.availability(id);
    if (free.state === "used" || free.state === "broken") return { why: free.why, passing: false };
    if (keeper) return { why: `${named(keeper)} is ahead`, passing: true };
    return free.state === "settling" ? { why: free.why, passing: true } : null;
  }

  command(job: Job, command: Command): void {
    const { after, gpus } = command;
    const before = after === null ? "ok" : this.now.statusOf(after);
    if (before === "unfinished") return void this.heldBy.set(job.id, `job ${after} to succeed`);
    if (before !== "ok") {
      const skipReason = `It waited for job ${after}, ${before ? `whose status is ${before}` : "which has no result"}.`;
      return void this.commands.push({ ...job, skipReason, problem: "after-failed" });
    }
    const withoutGpu = [...this.now.running, ...this.commands].filter((other) => other.command?.gpus === 0);
    if (gpus === 0 && withoutGpu.length >= MOST_WITHOUT_GPU)
      return void this.heldBy.set(job.id, `one of ${MOST_WITHOUT_GPU} commands without a GPU to end`);

    const all = (job.candidates ?? []).map((one) => ({ ...one, obstacle: this.obstacle(one.device, command) }));
    const free = all.filter(({ obstacle }) => !obstacle);
    if (free.length >= gpus) {
      const placed = withDevices(
        job,
        pickGpus(free, gpus).map(({ device }) => device),
      );
      this.hold(placed);
      return void this.commands.push(placed);
    }
    const inReach = all.flatMap(({ device, obstacle }) => (obstacle?.passing === false ? [] : device));
    if (inReach.length >= gpus) this.keep(inReach, job);
    const blocked = all.flatMap(({ device, obstacle }) => (obstacle ? { device, ...obstacle } : []));
    const worst = blocked.find(({ passing }) => !passing && inReach.length < gpus) ?? blocked[0];
    const count = gpus > 1 && `${free.length} free`;
    const example = worst && `${deviceLabel(worst.device)}: ${worst.why}`;
    this.heldBy.set(job.id, `${plural(gpus, "GPU")} (${joined([count, example], "; ")})`);
  }
}

export function schedule(now: Situation): Schedule {
  const scheduler = new Scheduler(now);
  const ready: Job[] = [];
  const heldGroups = new Set<string | null>();
  for (const job of now.waiting) {
    if (job.command) scheduler.command(job, job.command);
    else if (scheduler.benchmark(job)) ready.push(job);
    else if (job.group !== null) heldGroups.add(job.group);
  }
  const first = ready.find(({ group }) => !heldGroups.has(group));
  const group = ready.filter((job) => job === first || (job.group !== null && job.group === first?.group));
  return { commands: scheduler.commands, group, heldBy: scheduler.heldBy };
}
