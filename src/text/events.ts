// Changes worth telling of, found by comparing readings. So a replay has the same events as the live screen had.

import type { MachineEvent } from "../core/event.ts";
import { type ListedProcess, listedProcesses } from "../core/gpu-processes.ts";
import { isWork } from "../core/in-use.ts";
import { type GpuOccupancy, Occupancy } from "../core/occupancy.ts";
import { grouped } from "../core/pairing.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import { joined, known, plural } from "../core/strings.ts";
import { explainThrottles } from "../core/throttle.ts";
import { formatBytes, formatElapsed } from "../core/units.ts";
import type { Tone } from "./facts.ts";
import { gpuConditions, lostWords } from "./gpu-state.ts";
import { indexRanges, isBenchmark, programOf } from "./program.ts";
import { explainXid } from "./xid.ts";

type Severity = MachineEvent["severity"];

export const SEVERITY_TONE: Record<Severity, Tone | undefined> = {
  good: "good",
  info: undefined,
  warning: "warn",
  serious: "bad",
};

/** A card at a limit goes in and out of it many times a minute. That is one event, until it has stayed out this long. */
const CALM_MS = 30_000;
/** Between two jobs of a script, a card is empty for a moment. */
const FREE_AFTER_MS = 10_000;
const LONG_HELD_MS = 30 * 60_000;
/** A failing memory corrects errors all the time. */
const CORRECTED_EVERY_MS = 10 * 60_000;
/** A job is large when it holds this share of a card's memory. */
const LARGE_SHARE = 0.2;
const THERMAL = ["sw-thermal", "hw-thermal"];

interface Trouble {
  kind: "throttling" | "fault";
  words: string;
  /** The first reading without it, or null while it lasts. */
  endedMs: number | null;
}

/** An event, and its time when that is not the reading's. */
type Told = Pick<MachineEvent, "kind" | "severity" | "message"> & {
  gpuIndex?: number;
  subject?: string;
  atMs?: number;
};

interface Followed {
  /** The last reading that the driver really gave. */
  gpu: Gpu;
  /** By their codes. */
  troubles: Map<string, Trouble>;
  /** Memory has been in use since it was last said to be free. */
  taken: boolean;
  /** The stretch of being held that has been told of. */
  toldHeld?: GpuOccupancy;
  /** Counts as of their last reading or event. A reading that is missed once must not hide a change. */
  activeLinks: number | null;
  uncorrected: number | null;
  corrected: number | null;
  correctedToldMs: number;
}

export class EventWatch {
  readonly occupancy: Occupancy;
  private readonly gpus = new Map<string, Followed>();
  private large: ListedProcess[] = [];
  private hung = false;
  private timed = false;
  private found: MachineEvent[] = [];

  constructor(intervalMs = 1000) {
    this.occupancy = new Occupancy(intervalMs);
  }

  next(snapshot: Snapshot, timeMs: number | null = Date.parse(snapshot.time ?? "") || null): MachineEvent[] {
    this.occupancy.add(snapshot, timeMs);
    this.timed = timeMs !== null;
    this.found = [];
    const hung = snapshot.stale || snapshot.gpus.some(({ status }) => status === "stale");
    if (hung && !this.hung)
      this.tell({
        kind: "driver-hung",
        severity: "serious",
        message: "Readings stopped arriving: the driver does not answer",
      });
    if (!hung && this.hung)
      this.tell({ kind: "driver-back", severity: "good", message: "Readings are arriving again" });
    this.hung = hung;
    if (snapshot.stale) return this.found;
    for (const gpu of snapshot.gpus) if (gpu.status !== "stale") this.follow(gpu);
    // A record that is damaged has no time and no GPUs, and says nothing of them.
    if (this.timed || snapshot.gpus.length > 0) this.departures(snapshot);
    if (!hung) this.vanished(snapshot);
    return this.found;
  }

  /** At the end of a file: the troubles that had ended by then, though not for long. */
  end(): MachineEvent[] {
    this.found = [];
    for (const followed of this.gpus.values()) this.endTroubles(followed, 0);
    return this.found;
  }

  private tell({ kind, severity, gpuIndex, subject, message, atMs }: Told): void {
    const ms = atMs ?? (this.timed ? this.occupancy.timeMs : null);
    const time = ms === null ? null : new Date(ms).toISOString();
    this.found.push({ time, kind, severity, gpuIndex: gpuIndex ?? null, subject: subject ?? null, message });
  }

  private tellOf({ index }: Gpu, words: string, told: Omit<Told, "message">): void {
    this.tell({ ...told, gpuIndex: index, message: `GPU ${index}${words}` });
  }

  private departures({ gpus }: Snapshot): void {
    for (const [id, { gpu }] of this.gpus) {
      if (gpus.some((each) => each.id === id)) continue;
      this.gpus.delete(id);
      this.tellOf(gpu, " is no longer listed", { kind: "gpu-lost", severity: "serious" });
    }
  }

  private follow(gpu: Gpu): void {
    let followed = this.gpus.get(gpu.id);
    const before = followed?.gpu;
    if (!followed) {
      const counts = { activeLinks: null, uncorrected: null, corrected: null };
      followed = { gpu, troubles: new Map(), taken: false, ...counts, correctedToldMs: Number.NEGATIVE_INFINITY };
      this.gpus.set(gpu.id, followed);
    }
    followed.gpu = gpu;
    const { index, status } = gpu;
    if (before?.status === "lost" && status !== "lost")
      this.tellOf(gpu, " is back", { kind: "gpu-back", severity: "good" });
    this.followXids(gpu, before);
    if (status === "lost" && before?.status !== "lost")
      this.tell({ kind: "gpu-lost", severity: "serious", gpuIndex: index, message: lostWords(gpu) });
    if (status !== "ok") return;
    this.followTroubles(followed);
    this.followCounts(followed);
    this.followUse(followed);
  }

  private followXids(gpu: Gpu, before: Gpu | undefined): void {
    if (!gpu.xids?.length) return;
    const fresh = gpu.xids.filter(
      ({ time, code }) => !before?.xids?.some((old) => old.time === time && old.code === code),
    );
    for (const { time, code } of fresh) {
      const { words, grade } = explainXid(code);
      const severity = grade === "note" ? "warning" : "serious";
      this.tellOf(gpu, `: ${words}`, {
        kind: "xid",
        severity,
        subject: String(code),
        atMs: Date.parse(time) || undefined,
      });
    }
    const omitted = (gpu.xidCount ?? 0) - (before?.xidCount ?? 0) - fresh.length;
    if (omitted > 0)
      this.tellOf(gpu, `: ${plural(omitted, "more Xid error")}, repeated or less serious`, {
        kind: "xid",
        severity: "warning",
        subject: "more",
      });
  }

  private followTroubles(followed: Followed): void {
    const { gpu, troubles } = followed;
    for (const trouble of troubles.values()) trouble.endedMs ??= this.occupancy.timeMs;
    const lasts = (kind: Trouble["kind"], subject: string, words: string, severity: Severity): void => {
      if (!troubles.has(subject)) this.tellOf(gpu, `: ${words}`, { kind: `${kind}-started`, severity, subject });
      troubles.set(subject, { kind, words, endedMs: null });
    };
    // A power cap is normal under full load. The driver's and the hardware's limits for heat are one trouble.
    for (const { reason, words, severity } of explainThrottles(gpu.throttleReasons))
      lasts(
        "throttling",
        THERMAL.includes(reason) ? "thermal" : reason,
        words,
        severity === "fault" ? "serious" : "info",
      );
    // What is left out has events of its own. Nearly always there is nothing at all, which is quicker to see.
    if (gpuConditions(gpu)[0].advice !== null) {
      for (const { code, words, tone } of gpuConditions({ ...gpu, throttleReasons: null, xids: null, ecc: null }))
        if (tone === "bad" || tone === "warn") lasts("fault", code, words, tone === "bad" ? "serious" : "warning");
    }
    this.endTroubles(followed, CALM_MS);
  }

  private endTroubles({ gpu, troubles }: Followed, calmMs: number): void {
    if (troubles.size === 0) return;
    for (const [subject, { kind, words, endedMs }] of troubles) {
      if (endedMs === null || Math.abs(this.occupancy.timeMs - endedMs) < calmMs) continue;
      troubles.delete(subject);
      const atMs = this.timed ? endedMs : undefined;
      this.tellOf(gpu, `: "${words}" has ended`, { kind: `${kind}-ended`, severity: "good", subject, atMs });
    }
  }

  private followCounts(followed: Followed): void {
    const { gpu } = followed;
    const { nvlink, ecc } = gpu;
    if (nvlink) {
      const dropped = (followed.activeLinks ?? 0) - nvlink.activeLinks;
      const left = `${nvlink.activeLinks} of ${nvlink.links} are active`;
      if (dropped > 0)
        this.tellOf(gpu, `: ${plural(dropped, "NVLink")} dropped, and ${left}`, {
          kind: "nvlink-dropped",
          severity: "serious",
        });
      followed.activeLinks = nvlink.activeLinks;
    }
    const uncorrected = ecc?.uncorrectedVolatile ?? followed.uncorrected;
    const fresh = (uncorrected ?? 0) - (followed.uncorrected ?? 0);
    if (fresh > 0) {
      const words =
        followed.uncorrected === null
          ? `${plural(fresh, "uncorrected ECC error")} since the driver loaded`
          : plural(fresh, "new uncorrected ECC error");
      this.tellOf(gpu, `: ${words}`, {
        kind: "ecc-errors",
        severity: "serious",
        subject: `uncorrected:${uncorrected}`,
      });
    }
    followed.uncorrected = uncorrected;
    const corrected = ecc?.correctedVolatile ?? followed.corrected;
    const more = (corrected ?? 0) - (followed.corrected ?? corrected ?? 0);
    if (more > 0) {
      if (Math.abs(this.occupancy.timeMs - followed.correctedToldMs) < CORRECTED_EVERY_MS) return;
      followed.correctedToldMs = this.occupancy.timeMs;
      this.tellOf(gpu, `: ${plural(more, "new corrected ECC error")}`, {
        kind: "ecc-errors",
        severity: "warning",
        subject: `corrected:${corrected}`,
      });
    }
    followed.corrected = corrected;
  }

  private followUse(followed: Followed): void {
    const { gpu } = followed;
    const { id, processes, memoryUsedBytes } = gpu;
    const use = this.occupancy.gpus.get(id) as GpuOccupancy;
    const lastedMs = this.occupancy.timeMs - use.sinceMs;
    // A desktop works now and then, and takes the card from nobody.
    if (
      use.state === "idle" ||
      use.state === "held" ||
      (use.state === "working" && (!processes?.length || processes.some(isWork)))
    )
      followed.taken = true;
    if (use.state === "free" && followed.taken && lastedMs >= FREE_AFTER_MS) {
      followed.taken = false;
      this.tellOf(gpu, " is free", { kind: "gpu-free", severity: "info", atMs: this.timed ? use.sinceMs : undefined });
    }
    if (use.state !== "held" || lastedMs < LONG_HELD_MS || followed.toldHeld === use) return;
    followed.toldHeld = use;
    // One that was held long before this watch began has been told of.
    if (lastedMs - this.occupancy.coveredMs >= LONG_HELD_MS) return;
    const holder = known(processes?.find(isWork), (each) => `by ${joined([programOf(each).name, each.user], " of ")}`);
    const held = joined([`${formatBytes(memoryUsedBytes)} held`, holder], " ");
    this.tellOf(gpu, ` has been idle for ${LONG_HELD_MS / 60_000} minutes, with ${held}`, {
      kind: "gpu-held-idle",
      severity: "warning",
    });
  }

  /** Whether it ended well or crashed cannot be seen from outside. */
  private vanished(snapshot: Snapshot): void {
    const listed = listedProcesses(snapshot);
    const gpuAt = (index: number | undefined): Gpu | undefined => snapshot.gpus.find((gpu) => gpu.index === index);
    const gone = this.large.filter(
      ({ process, gpuIndexes }) =>
        !listed.some((each) => each.process.pid === process.pid) && gpuAt(gpuIndexes[0])?.processes,
    );
    // The driver lists a process for a moment after it has ended, when /proc no longer says what it was.
    const asLastKnown = (each: ListedProcess): ListedProcess =>
      (each.process.command === null && this.large.find(({ process }) => process.pid === each.process.pid)) || each;
    this.large = listed
      .map(asLastKnown)
      .filter(
        ({ memoryBytes, gpuIndexes }) =>
          (memoryBytes ?? 0) >= LARGE_SHARE * (gpuAt(gpuIndexes[0])?.memoryTotalBytes ?? Number.NaN),
      );
    if (gone.length === 0) return;
    // Jobs of a queue have an event of their own, which says how they ended.
    const others = gone.filter(({ process }) => !isBenchmark(process) && !process.queuedJob);
    for (const job of grouped(others, ({ process }) => `${process.user} ${process.command ?? process.pid}`).values()) {
      const [{ process }] = job;
      const indexes = [...new Set(job.flatMap(({ gpuIndexes }) => gpuIndexes))];
      const who = `${programOf(process).name || "A process"} (${joined([`PID ${process.pid}`, process.user])})`;
      const held = formatBytes(job.reduce((sum, { memoryBytes }) => sum + (memoryBytes ?? 0), 0));
      const after = known(process.runSeconds, (seconds) => ` after ${formatElapsed(seconds)}`) ?? "";
      const message = `${who} is gone from GPU ${indexRanges(indexes)}${after}; it held ${held}`;
      const gpuIndex = indexes.length === 1 ? indexes[0] : undefined;
      this.tell({ kind: "process-vanished", severity: "warning", gpuIndex, subject: String(process.pid), message });
    }
  }
}
