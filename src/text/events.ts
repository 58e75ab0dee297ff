// Changes worth telling of, found by comparing readings. So a replay has the same events as the live screen had.

import type { Gpu, Snapshot } from "../core/reading.ts";
import type { Tone } from "./facts.ts";
import { gpuConditions, lostWords } from "./gpu-state.ts";
import { explainXid } from "./xid.ts";

export interface MachineEvent {
  time: string | null;
  text: string;
  tone: Tone;
}

type Change = Omit<MachineEvent, "time">;

/** A card at a limit goes in and out of it many times a minute. That is one event, until it has stayed out this long. */
const CALM_READINGS = 30;

export class EventWatch {
  private last: Snapshot | null = null;
  private count = 0;
  /** The last reading that the driver really gave for each GPU. */
  private readonly gpus = new Map<string, Gpu>();
  /** For each GPU, when each of its troubles was last seen. */
  private readonly troubles = new Map<string, Map<string, number>>();

  next(snapshot: Snapshot): MachineEvent[] {
    const before = this.last;
    this.last = snapshot;
    this.count++;
    const changes: Change[] = [];
    if (snapshot.stale && !before?.stale) changes.push({ text: "Readings stopped arriving", tone: "warn" });
    if (!snapshot.stale && before?.stale) changes.push({ text: "Readings are arriving again", tone: "good" });
    if (!snapshot.stale) {
      changes.push(...this.departures(snapshot));
      for (const gpu of snapshot.gpus) if (gpu.status !== "stale") changes.push(...this.changesOf(gpu));
    }
    return changes.map((change) => ({ time: snapshot.time, ...change }));
  }

  private departures({ gpus }: Snapshot): Change[] {
    const gone = [...this.gpus.values()].filter(({ id }) => !gpus.some((gpu) => gpu.id === id));
    for (const { id } of gone) {
      this.gpus.delete(id);
      this.troubles.delete(id);
    }
    return gone.map(({ index }) => ({ text: `GPU ${index} is no longer listed`, tone: "bad" }));
  }

  private changesOf(gpu: Gpu): Change[] {
    const before = this.gpus.get(gpu.id);
    this.gpus.set(gpu.id, gpu);
    const name = `GPU ${gpu.index}`;
    const [lost, wasLost] = [gpu.status === "lost", before?.status === "lost"];
    const changes: Change[] = wasLost && !lost ? [{ text: `${name} is back`, tone: "good" }] : [];
    const isNew = ({ time, code }: { time: string; code: number }): boolean =>
      !before?.xids?.some((old) => old.time === time && old.code === code);
    for (const { code } of gpu.xids?.filter(isNew) ?? []) {
      const { words, fromProgram } = explainXid(code);
      changes.push({ text: `${name}: ${words}`, tone: fromProgram ? "warn" : "bad" });
    }
    if (lost) return wasLost ? changes : [...changes, { text: lostWords(gpu), tone: "bad" }];
    const troubles = this.troubles.get(gpu.id) ?? new Map<string, number>();
    this.troubles.set(gpu.id, troubles);
    for (const { words, tone } of gpuConditions(gpu)) {
      if ((tone !== "bad" && tone !== "warn") || words.startsWith("Xid")) continue;
      if (!troubles.has(words)) changes.push({ text: `${name}: ${words}`, tone });
      troubles.set(words, this.count);
    }
    for (const [words, seenAt] of troubles) {
      if (this.count - seenAt < CALM_READINGS) continue;
      troubles.delete(words);
      changes.push({ text: `${name}: "${words}" has ended`, tone: "good" });
    }
    return changes;
  }
}
