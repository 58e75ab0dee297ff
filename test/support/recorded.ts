// Recordings of made-up readings, written by the recorder's own parts.
import { mkdirSync } from "node:fs";
import type { Gpu, GpuProcess, Snapshot } from "../../src/core/reading.ts";
import { unknownGpu, unknownHost, unknownProcess } from "../../src/core/unknown.ts";
import { appendLine } from "../../src/record/lines.ts";
import { RecordStore } from "../../src/record/store.ts";
import { Summarizer } from "../../src/record/summarizer.ts";
import { EventWatch } from "../../src/text/events.ts";
import { standinUuid } from "../standins/nvml.ts";

export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

export const madeUpProcess = (pid: number, more: Partial<GpuProcess>): GpuProcess => ({
  ...unknownProcess(pid),
  kind: "compute",
  ...more,
});

/** Its GPUs have the stand-ins' ids. */
export function madeUpReading(timeMs: number, gpus: Partial<Gpu>[]): Snapshot {
  return {
    schema: 1,
    time: new Date(timeMs).toISOString(),
    stale: false,
    host: unknownHost(),
    gpus: gpus.map((gpu, index) => ({ ...unknownGpu({ id: standinUuid(index), index, vendor: "nvidia" }), ...gpu })),
    notices: [],
  };
}

export function recordPast(
  stateDir: string,
  fromMs: number,
  toMs: number,
  intervalMs: number,
  at: (ms: number) => Snapshot,
): RecordStore {
  const [store, watch, summarizer] = [new RecordStore(stateDir), new EventWatch(intervalMs), new Summarizer()];
  mkdirSync(store.folder, { recursive: true });
  const flush = () => {
    const summary = summarizer.take();
    if (summary) store.add(summary);
    store.tidy();
  };
  for (let ms = fromMs; ms <= toMs; ms += intervalMs) {
    const snapshot = at(ms);
    for (const event of watch.next(snapshot)) appendLine(store.eventsPath(ms), event);
    if (summarizer.endsBefore(ms, 10_000)) flush();
    summarizer.add(snapshot, watch.occupancy);
  }
  flush();
  return store;
}
