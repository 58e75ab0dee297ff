// Adds summaries up over a period.
import { larger, plus } from "./nullable-math.ts";
import {
  gpuSecondsOf,
  meanOf,
  type ProcessSummary,
  peakOf,
  type Summary,
  TOTALS,
  type Totals,
  type UserSummary,
} from "./summary.ts";

const LISTED_PROGRAMS = 20;

export interface GpuUsage extends Totals {
  id: string;
  index: number;
  name: string | null;
  coveredSeconds: number;
  meanUtilizationPercent: number | null;
  peakMemoryBytes: number | null;
  peakTemperatureCelsius: number | null;
}

export interface ProgramUsage {
  user: string | null;
  program: string;
  gpuIndexes: number[];
  gpuSeconds: number;
  firstSeen: string;
  lastSeen: string;
  /** How far those two may be off. */
  roundedSeconds: number;
}

export interface Usage {
  since: string;
  until: string;
  periodSeconds: number;
  coveredSeconds: number;
  gpus: GpuUsage[];
  /** These two by their GPU time, the most first. */
  users: UserSummary[];
  programs: ProgramUsage[];
}

type GpuSums = GpuUsage & { busy: number; busySeconds: number };
type ProgramSums = Omit<ProgramUsage, "firstSeen" | "lastSeen"> & { fromMs: number; toMs: number };

const iso = (ms: number): string => new Date(ms).toISOString();
const tenths = (value: number): number => Math.round(value * 10) / 10;
const NO_TOTALS: Totals = {
  energyJoules: null,
  throttledSeconds: null,
  powerCappedSeconds: null,
  heldIdleSeconds: null,
};

export class UsageSum {
  private readonly fromMs: number;
  private readonly toMs: number;
  private seconds = 0;
  private readonly gpus = new Map<string, GpuSums>();
  private readonly users = new Map<string | null, UserSummary>();
  private readonly programs = new Map<string, ProgramSums>();

  constructor(fromMs: number, toMs: number) {
    this.fromMs = fromMs;
    this.toMs = toMs;
  }

  /** One that lies across an end of the period counts by the part that is inside. */
  add(summary: Summary): void {
    const [fromMs, toMs] = [Math.max(summary.fromMs, this.fromMs), Math.min(summary.toMs, this.toMs)];
    const share = (toMs - fromMs) / (summary.toMs - summary.fromMs);
    if (share <= 0) return;
    this.seconds += share * summary.host.seconds;
    this.addGpus(summary, share);
    for (const { user, gpuSeconds, heldIdleSeconds } of summary.users) {
      const sums = this.users.get(user) ?? { user, gpuSeconds: 0, heldIdleSeconds: 0 };
      this.users.set(user, sums);
      sums.gpuSeconds += share * gpuSeconds;
      sums.heldIdleSeconds += share * heldIdleSeconds;
    }
    for (const each of summary.processes) this.addProgram(each, summary);
  }

  private addProgram(process: ProcessSummary, summary: Summary): void {
    const { user, program, gpuIndexes, seconds } = process;
    const [ownFromMs, ownToMs] = [process.fromMs ?? summary.fromMs, process.toMs ?? summary.toMs];
    const [fromMs, toMs] = [Math.max(ownFromMs, this.fromMs), Math.min(ownToMs, this.toMs)];
    if (toMs <= fromMs) return;
    const key = `${user} ${program}`;
    const sums = this.programs.get(key) ?? {
      user,
      program,
      gpuIndexes: [],
      gpuSeconds: 0,
      roundedSeconds: 0,
      fromMs,
      toMs,
    };
    this.programs.set(key, sums);
    for (const index of gpuIndexes) if (!sums.gpuIndexes.includes(index)) sums.gpuIndexes.push(index);
    sums.gpuSeconds += (gpuSecondsOf(process) * (toMs - fromMs)) / (ownToMs - ownFromMs);
    // An earlier version did not note when in a summary's time a process was there.
    if (process.fromMs === undefined && process.toMs === undefined)
      sums.roundedSeconds = Math.max(sums.roundedSeconds, Math.round(summary.host.seconds - seconds));
    sums.fromMs = Math.min(sums.fromMs, fromMs);
    sums.toMs = Math.max(sums.toMs, toMs);
  }

  private addGpus({ names, gpus }: Summary, share: number): void {
    const place = (name: string): number => names.gpu.indexOf(name);
    const [busyAt, memoryAt, heatAt] = [
      place("utilizationPercent"),
      place("memoryUsedBytes"),
      place("temperatureCelsius"),
    ];
    for (const gpu of gpus) {
      const { id, index, name, figures, seconds } = gpu;
      const sums = this.gpus.get(id) ?? {
        id,
        index,
        name,
        coveredSeconds: 0,
        meanUtilizationPercent: null,
        peakMemoryBytes: null,
        peakTemperatureCelsius: null,
        ...NO_TOTALS,
        busy: 0,
        busySeconds: 0,
      };
      this.gpus.set(id, sums);
      sums.index = index;
      sums.coveredSeconds += share * seconds;
      const busy = meanOf(figures[busyAt]);
      if (busy !== null) {
        sums.busy += share * seconds * busy;
        sums.busySeconds += share * seconds;
      }
      sums.peakMemoryBytes = larger(sums.peakMemoryBytes, peakOf(figures[memoryAt]));
      sums.peakTemperatureCelsius = larger(sums.peakTemperatureCelsius, peakOf(figures[heatAt]));
      for (const total of TOTALS) sums[total] = plus(sums[total], gpu[total] && share * gpu[total]);
    }
  }

  result(): Usage {
    const mostFirst = (a: { gpuSeconds: number }, b: { gpuSeconds: number }): number => b.gpuSeconds - a.gpuSeconds;
    const gpus = [...this.gpus.values()].map(({ busy, busySeconds, ...gpu }): GpuUsage => {
      for (const total of TOTALS) gpu[total] &&= tenths(gpu[total]);
      const meanUtilizationPercent = busySeconds > 0 ? tenths(busy / busySeconds) : null;
      return { ...gpu, coveredSeconds: tenths(gpu.coveredSeconds), meanUtilizationPercent };
    });
    return {
      since: iso(this.fromMs),
      until: iso(this.toMs),
      periodSeconds: tenths((this.toMs - this.fromMs) / 1000),
      coveredSeconds: tenths(this.seconds),
      gpus: gpus.sort((a, b) => a.index - b.index),
      users: [...this.users.values()].sort(mostFirst).map(({ user, gpuSeconds, heldIdleSeconds }) => ({
        user,
        gpuSeconds: tenths(gpuSeconds),
        heldIdleSeconds: tenths(heldIdleSeconds),
      })),
      programs: [...this.programs.values()]
        .sort(mostFirst)
        .slice(0, LISTED_PROGRAMS)
        .map(({ fromMs, toMs, ...program }) => ({
          ...program,
          gpuIndexes: program.gpuIndexes.sort((a, b) => a - b),
          gpuSeconds: tenths(program.gpuSeconds),
          firstSeen: iso(fromMs),
          lastSeen: iso(toMs),
        })),
    };
  }
}
