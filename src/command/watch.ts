// What a command's processes and GPUs did, in a form that the next runner can go on from.
import { RunWatch, type SavedWatch, type WatchedJob } from "../bench/run-watch.ts";
import { gpuDevice } from "../core/device.ts";
import { isWork } from "../core/in-use.ts";
import type { CommandJob, Device } from "../core/job.ts";
import { withInstances } from "../core/mig.ts";
import { larger } from "../core/nullable-math.ts";
import type { Gpu, GpuProcess, Snapshot } from "../core/reading.ts";
import { type GpuRecorder, recordGpus } from "../profile/gpu-recorder.ts";
import { downsampling, type GpuSamples, type Samples, type TreePoint } from "../profile/samples.ts";
import type { TreeReading } from "../profile/tree.ts";

export interface SavedCommandWatch {
  savedAtMs: number;
  unwatchedSeconds: number;
  tree: TreePoint[];
  gpus: GpuSamples[];
  peakMemoryBytes: number | null;
  overusedBytes: number | null;
  devices: { device: Device; fromMs: number; given: boolean; watch: SavedWatch }[];
}

/** What a reading showed for the first time. */
export type Misuse = { kind: "other-gpu"; device: Device } | { kind: "over-memory"; device: Device; bytes: number };

function joinSamples(before: GpuSamples | undefined, after: GpuSamples): GpuSamples {
  if (!before) return after;
  const observed = Object.entries(after.observed).map(([name, seen]) => [
    name,
    seen || before.observed[name as keyof GpuSamples["observed"]],
  ]);
  const points: GpuSamples["points"] = [];
  [...before.points, ...after.points].forEach(downsampling(points));
  return {
    ...after,
    busyBefore: before.busyBefore,
    peakMemoryBytes: larger(before.peakMemoryBytes, after.peakMemoryBytes),
    peakOwnMemoryBytes: larger(before.peakOwnMemoryBytes, after.peakOwnMemoryBytes),
    observed: Object.fromEntries(observed),
    points,
  };
}

export class CommandWatch {
  peakMemoryBytes: number | null = null;
  /** The most that it held of one GPU, when that was more than its --gpu-memory. */
  overusedBytes: number | null = null;
  /** For which no runner was there. */
  unwatchedSeconds = 0;
  /** The GPUs that it was given, and those that it was seen on. Without any, the CPU. */
  readonly devices: { watch: RunWatch; record: WatchedJob; given: boolean }[] = [];
  private readonly job: CommandJob;
  private readonly startedAtMs: number;
  private readonly tree: TreePoint[] = [];
  private readonly keep = downsampling(this.tree);
  private readonly earlier: GpuSamples[] = [];
  private recorder: GpuRecorder | undefined;
  private pids = new Set<number>();

  /** `from` is the last reading before it started, or what an earlier runner saved. */
  constructor(job: CommandJob, startedAtMs: number, from: { before: Snapshot | null } | { saved?: SavedCommandWatch }) {
    this.job = job;
    this.startedAtMs = startedAtMs;
    const before = "before" in from && from.before ? withInstances(from.before) : null;
    const saved = "before" in from ? undefined : from.saved;
    if (!("before" in from)) this.unwatchedSeconds = (Date.now() - (saved?.savedAtMs ?? startedAtMs)) / 1000;
    if (saved) {
      this.unwatchedSeconds += saved.unwatchedSeconds;
      [this.peakMemoryBytes, this.overusedBytes, this.earlier] = [
        saved.peakMemoryBytes,
        saved.overusedBytes,
        saved.gpus,
      ];
      saved.tree.forEach(this.keep);
      for (const { device, fromMs, given, watch } of saved.devices)
        this.follow(device, fromMs, given, null).restore(watch);
    } else
      for (const device of job.devices.length > 0 ? job.devices : [job.device])
        this.follow(device, startedAtMs, true, before);
    if (before) this.recorder = recordGpus(this.narrowed(before));
  }

  private follow(device: Device, fromMs: number, given: boolean, before: Snapshot | null): RunWatch {
    const { startedAtMs } = this;
    const owns = (pid: number): boolean => this.pids.has(pid);
    const record: WatchedJob = { startedAtMs, measuredFromMs: fromMs, measuredToMs: null, pid: null, owns };
    const watch = new RunWatch(device, record, before);
    this.devices.push({ watch, record, given });
    return watch;
  }

  private isFollowed(id: string): boolean {
    return this.devices.some(({ watch: { device } }) => device.id === id || device.cardId === id);
  }

  private narrowed(snapshot: Snapshot): Snapshot {
    const ids = this.devices.map(({ watch }) => watch.device.id);
    return {
      ...snapshot,
      gpus: snapshot.gpus.filter(({ id }) => ids.includes(id)),
      notices: this.job.devices.length > 0 ? snapshot.notices : [],
    };
  }

  /** Its own, among those that the driver lists on a GPU. */
  ownOn({ processes }: Gpu): GpuProcess[] {
    return (
      processes?.filter(
        ({ pid, foreign, queuedJob }) => !foreign && (queuedJob === this.job.id || this.pids.has(pid)),
      ) ?? []
    );
  }

  addTree({ point, alive }: TreeReading): void {
    this.pids = new Set(alive.map(({ pid }) => pid));
    // The kernel's own peak is over a process's whole life.
    const peaks = alive.map(({ peakResidentBytes }) => peakResidentBytes);
    this.peakMemoryBytes = [point.memoryBytes, ...peaks].reduce(larger, this.peakMemoryBytes);
    const cpuSeconds = Math.max(point.cpuSeconds, this.tree.at(-1)?.cpuSeconds ?? 0);
    if (alive.length > 0) this.keep({ ...point, cpuSeconds, atSeconds: (Date.now() - this.startedAtMs) / 1000 });
  }

  add(reading: Snapshot): Misuse[] {
    const snapshot = withInstances(reading);
    const found: Misuse[] = [];
    for (const gpu of snapshot.gpus) {
      const own = gpu.migInstances ? [] : this.ownOn(gpu);
      if (own.length === 0) continue;
      for (const { pid } of own) this.pids.add(pid);
      if (!this.isFollowed(gpu.id) && own.some(isWork)) {
        this.follow(gpuDevice(gpu), Date.now(), false, null);
        found.push({ kind: "other-gpu", device: gpuDevice(gpu) });
      }
      const bytes = own.reduce((sum, { memoryBytes }) => sum + (memoryBytes ?? 0), 0);
      if (bytes <= (this.job.command.gpuMemoryBytes ?? Number.POSITIVE_INFINITY)) continue;
      if (this.overusedBytes === null) found.push({ kind: "over-memory", device: gpuDevice(gpu), bytes });
      this.overusedBytes = larger(this.overusedBytes, bytes);
    }
    for (const { watch } of this.devices) watch.add(snapshot);
    const own = this.narrowed(snapshot);
    this.recorder ??= recordGpus(own, { holdsGpuOpen: true });
    this.recorder.add(own, (Date.now() - this.startedAtMs) / 1000, (pid) => this.pids.has(pid));
    return found;
  }

  samples(wallSeconds: number): Samples {
    const { gpus = [], gpuFault = null } = this.recorder?.recorded() ?? {};
    const joined = gpus.map((gpu) =>
      joinSamples(
        this.earlier.find(({ id }) => id === gpu.id),
        gpu,
      ),
    );
    return { wallSeconds, tree: this.tree, gpus: joined.length > 0 ? joined : this.earlier, gpuFault };
  }

  save(): SavedCommandWatch {
    const { peakMemoryBytes, overusedBytes, unwatchedSeconds, tree } = this;
    const devices = this.devices.map(({ watch, record, given }) => ({
      device: watch.device,
      fromMs: record.measuredFromMs ?? this.startedAtMs,
      given,
      watch: watch.save(),
    }));
    const { gpus } = this.samples(0);
    return { savedAtMs: Date.now(), unwatchedSeconds, peakMemoryBytes, overusedBytes, tree, gpus, devices };
  }
}
