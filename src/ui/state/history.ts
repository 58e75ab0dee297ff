// Every reading of every device over the last week, in rings that never grow.

import { listedProcesses } from "../../core/gpu-processes.ts";
import type { Period } from "../../core/past.ts";
import type { Snapshot } from "../../core/reading.ts";
import { GPU_SERIES, HOST_SERIES, PROCESS_SERIES, SERVER_SERIES, type Series } from "../../core/series.ts";
import { serverKey } from "../../core/server.ts";
import { type Measured, meanOf, peakOf, type Summary } from "../../core/summary.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../core/units.ts";

/** How far back each ring reaches, and the length of its slots. The first one's follows the interval. */
const RINGS = [
  [10 * MINUTE_MS, 1000],
  [HOUR_MS, 10_000],
  [6 * HOUR_MS, MINUTE_MS],
  [DAY_MS, 5 * MINUTE_MS],
  [7 * DAY_MS, 30 * MINUTE_MS],
] as const;
const SHORTEST_SLOT_MS = 250;
/** A slot holds which lap of its ring it is from, the sum of its values over time, that time, and a peak. */
const SLOT = 4;
const WRITTEN_WITHIN_MS = 11_000;
const LONG_BREAK_MS = 20_000;
const FOLLOWED_PROCESSES = 64;
/** What is kept of a host that is not in detail. */
const BRIEF = ["utilizationPercent", "memoryUsedBytes"];

interface Ring {
  spanMs: number;
  slotMs: number;
  slots: number;
  /** Where it begins in a track. */
  offset: number;
  /** From when on it lacks what the recording may have, up to `resumedMs`. Null once that has been asked for. */
  lacksFromMs: number | null;
}

/** A chart's values, oldest first. NaN is a time that was not watched, or a reading that was unknown. */
export interface Values {
  means: number[];
  peaks: number[];
}

export class History {
  readonly intervalMs: number;
  /** When the newest reading was taken. */
  latestMs: number | null = null;
  /** The earliest time of which anything is known. */
  earliestMs: number = Number.POSITIVE_INFINITY;
  /** Grows when the past changes. */
  revision = 0;
  /** Among dozens of hosts, all readings are kept only of those that have been looked at. */
  inDetail = true;
  /** Since when it has been given readings without a long break. */
  private resumedMs: number | null = null;
  private readonly rings: Ring[] = [];
  private readonly trackLength: number;
  /** By the id of a GPU, `cpu` or the key of a process, and then by the name of a reading. */
  private readonly tracks = new Map<string, Map<string, Float32Array>>();
  /** Those of processes that have ended. Left to the collector, they would pile up outside the heap that it goes by. */
  private readonly spare: Float32Array[] = [];
  /** The slots that the values now being added go to: for each, its place, its lap and the time that it gets. */
  private targets: number[] = [];

  constructor(intervalMs: number) {
    this.intervalMs = intervalMs;
    let offset = 0;
    for (const [spanMs, usualMs] of RINGS) {
      const slotMs = offset === 0 ? Math.min(usualMs, Math.max(SHORTEST_SLOT_MS, intervalMs)) : usualMs;
      const slots = Math.ceil(spanMs / slotMs) + 2;
      this.rings.push({ spanMs, slotMs, slots, offset, lacksFromMs: Number.NEGATIVE_INFINITY });
      offset += SLOT * slots;
    }
    this.trackLength = offset;
  }

  /** A reading stands for the time since the one before, unless one was missed between them. */
  add(snapshot: Snapshot, timeMs: number): void {
    const elapsedMs = timeMs - (this.latestMs ?? Number.NaN);
    const fromMs = timeMs - (elapsedMs > 0 && elapsedMs < 1.5 * this.intervalMs + 400 ? elapsedMs : this.intervalMs);
    this.resumedMs ??= fromMs;
    // Another process may have recorded while this one was suspended, or cut off from its host.
    if (elapsedMs > this.intervalMs + LONG_BREAK_MS) {
      this.resumedMs = fromMs;
      for (const ring of this.rings) ring.lacksFromMs ??= this.latestMs;
    }
    this.earliestMs = Math.min(this.earliestMs, fromMs);
    this.latestMs = timeMs;
    if (snapshot.stale) return;
    this.aim(this.rings, fromMs, timeMs);
    this.read("cpu", HOST_SERIES, snapshot.host);
    for (const gpu of snapshot.gpus) if (gpu.status === "ok") this.read(gpu.id, GPU_SERIES, gpu);
    const processes = this.inDetail ? listedProcesses(snapshot).slice(0, FOLLOWED_PROCESSES) : [];
    for (const listed of processes) this.read(listed.key, PROCESS_SERIES, listed);
    const { servers = [] } = snapshot;
    for (const server of servers) this.read(serverKey(server), SERVER_SERIES, server);
    if (this.tracks.size <= 1 + snapshot.gpus.length + processes.length + servers.length) return;
    const present = new Set([
      "cpu",
      ...snapshot.gpus.map(({ id }) => id),
      ...processes.map(({ key }) => key),
      ...servers.map(serverKey),
    ]);
    for (const [id, tracks] of this.tracks) {
      if (present.has(id)) continue;
      if (this.spare.length < FOLLOWED_PROCESSES) this.spare.push(...tracks.values());
      this.tracks.delete(id);
    }
  }

  /** What the recording should be asked for so that a span can be drawn, or null when it has been. */
  lacks(spanMs: number): { period: Period; stepMs: number } | null {
    const ring = this.ringFor(spanMs);
    if (ring.lacksFromMs === null || this.latestMs === null || this.resumedMs === null) return null;
    const fromMs = Math.max(ring.lacksFromMs, this.latestMs - ring.spanMs);
    return { period: { fromMs, toMs: this.resumedMs }, stepMs: ring.slotMs };
  }

  /** Takes in the answer to `lacks`, of the things in this snapshot. */
  fill(spanMs: number, summaries: readonly Summary[], snapshot: Snapshot): void {
    const [ring, wanted] = [this.ringFor(spanMs), this.lacks(spanMs)];
    if (!wanted) return;
    const listed = new Set(listedProcesses(snapshot).map(({ key }) => key));
    for (const { fromMs, toMs, names, host, gpus, processes, servers = [] } of summaries) {
      const startMs = Math.max(fromMs, wanted.period.fromMs);
      this.earliestMs = Math.min(this.earliestMs, startMs);
      this.aim([ring], startMs, Math.min(toMs, wanted.period.toMs));
      this.merge("cpu", names.host, host);
      for (const gpu of gpus) this.merge(gpu.id, names.gpu, gpu);
      for (const each of processes) if (listed.has(each.key)) this.merge(each.key, names.process, each);
      for (const each of servers) this.merge(each.key, names.server ?? [], each);
    }
    // Whoever records may not yet have written the last seconds before this history began.
    const sinceMs = (this.latestMs ?? 0) - wanted.period.toMs;
    const early = sinceMs > 0 && sinceMs < WRITTEN_WITHIN_MS;
    ring.lacksFromMs = early ? Math.max(wanted.period.fromMs, summaries.at(-1)?.toMs ?? 0) : null;
    this.revision++;
  }

  /** An empty one that ends at another time, for the recording to fill. */
  endingAt(timeMs: number): History {
    const other = new History(this.intervalMs);
    other.latestMs = other.resumedMs = timeMs;
    return other;
  }

  has(id: string, name: string): boolean {
    return this.tracks.get(id)?.has(name) ?? false;
  }

  /** `count` values, each of an equal part of the period. */
  values(id: string, name: string, { fromMs, toMs }: Period, count: number): Values {
    const [means, peaks] = [new Array<number>(count).fill(Number.NaN), new Array<number>(count).fill(Number.NaN)];
    const track = this.tracks.get(id)?.get(name);
    const { latestMs } = this;
    if (!track || latestMs === null) return { means, peaks };
    const { slotMs, slots, offset } = this.ringFor(latestMs - fromMs);
    const partMs = (toMs - fromMs) / count;
    for (let part = 0; part < count; part++) {
      const from = (fromMs + part * partMs) / slotMs;
      const to = Math.min(latestMs, fromMs + (part + 1) * partMs) / slotMs;
      let sum = 0;
      let time = 0;
      for (let slot = Math.max(0, Math.floor(from)); from < to && slot < to; slot++) {
        const at = offset + SLOT * (slot % slots);
        if (track[at] !== Math.floor(slot / slots) + 1) continue;
        if (time === 0 || (track[at + 3] as number) > (peaks[part] as number)) peaks[part] = track[at + 3] as number;
        sum += track[at + 1] as number;
        time += track[at + 2] as number;
      }
      if (time > 0) means[part] = sum / time;
    }
    return { means, peaks };
  }

  private ringFor(ageMs: number): Ring {
    return this.rings.find(({ spanMs }) => ageMs <= spanMs + 1) ?? (this.rings.at(-1) as Ring);
  }

  private aim(rings: readonly Ring[], fromMs: number, toMs: number): void {
    this.targets = [];
    for (const { spanMs, slotMs, slots, offset } of rings) {
      for (
        let slot = Math.floor(Math.max(0, fromMs, toMs - spanMs) / slotMs);
        fromMs < toMs && slot * slotMs < toMs;
        slot++
      ) {
        const overlapMs = Math.min(toMs, (slot + 1) * slotMs) - Math.max(fromMs, slot * slotMs);
        // Laps count from 1, so that a slot which was never written is of none.
        this.targets.push(offset + SLOT * (slot % slots), Math.floor(slot / slots) + 1, overlapMs);
      }
    }
  }

  private read<Of>(id: string, series: readonly Series<Of>[], of: Of): void {
    const tracks = this.tracksOf(id);
    series.forEach(({ name, read }) => {
      const value = this.inDetail || BRIEF.includes(name) ? read(of) : null;
      if (value !== null) this.put(tracks, name, value, value);
    });
  }

  private merge(id: string, names: readonly string[], { figures }: Measured): void {
    const tracks = this.tracksOf(id);
    for (let place = 0; place < names.length; place++) {
      const mean = meanOf(figures[place]);
      if (mean !== null) this.put(tracks, names[place] as string, mean, peakOf(figures[place]) ?? mean);
    }
  }

  private tracksOf(id: string): Map<string, Float32Array> {
    if (!this.tracks.has(id)) this.tracks.set(id, new Map());
    return this.tracks.get(id) as Map<string, Float32Array>;
  }

  private put(tracks: Map<string, Float32Array>, name: string, mean: number, peak: number): void {
    let track = tracks.get(name);
    if (!track) {
      track = this.spare.pop()?.fill(0) ?? new Float32Array(this.trackLength);
      tracks.set(name, track);
    }
    const { targets } = this;
    for (let next = 0; next < targets.length; next += 3) {
      const at = targets[next] as number;
      const added = targets[next + 2] as number;
      if (track[at] !== targets[next + 1]) {
        track[at] = targets[next + 1] as number;
        track[at + 1] = mean * added;
        track[at + 2] = added;
        track[at + 3] = peak;
        continue;
      }
      (track[at + 1] as number) += mean * added;
      (track[at + 2] as number) += added;
      if (peak > (track[at + 3] as number)) track[at + 3] = peak;
    }
  }
}
