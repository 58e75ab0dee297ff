// The past that a replayed file holds, worked out as the recorder would have.
import { setImmediate as nextTurn } from "node:timers/promises";
import { UserError } from "../core/errors.ts";
import { eventMs, inOrder, type MachineEvent } from "../core/event.ts";
import type { Past, Period } from "../core/past.ts";
import { type Recording, typicalIntervalMs } from "../core/recording.ts";
import type { Summary } from "../core/summary.ts";
import { type Usage, UsageSum } from "../core/usage.ts";
import { EventWatch } from "../text/events.ts";
import { Summarizer } from "./summarizer.ts";

/** However long the file, it is held as about this many summaries. */
const SUMMARIES = 2000;
/** Keys are answered between slices of the work. */
const SLICE_MS = 10;

interface Scanned {
  summaries: Summary[];
  events: MachineEvent[];
}

async function scan(recording: Recording): Promise<Scanned> {
  const intervalMs = typicalIntervalMs(recording);
  const stepMs = intervalMs * Math.ceil(recording.length / SUMMARIES);
  const [watch, summarizer] = [new EventWatch(intervalMs), new Summarizer()];
  const summaries: (Summary | null)[] = [];
  const events: MachineEvent[] = [];
  let sliceEndMs = 0;
  for (let position = 0; position < recording.length; position++) {
    if (performance.now() > sliceEndMs) {
      await nextTurn();
      sliceEndMs = performance.now() + SLICE_MS;
    }
    const [snapshot, timeMs] = [recording.at(position), recording.timeAt(position)];
    events.push(...watch.next(snapshot, timeMs));
    if (timeMs === null || snapshot.time === null) continue;
    if (summarizer.endsBefore(timeMs, stepMs)) summaries.push(summarizer.take());
    summarizer.add(snapshot, watch.occupancy);
  }
  return {
    summaries: [...summaries, summarizer.take()].filter((summary) => summary !== null),
    events: inOrder([...events, ...watch.end()]),
  };
}

/** From its earliest reading to its latest, or null when it has no times. */
export function periodOf(recording: Recording): Period | null {
  let [fromMs, toMs] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (let position = 0; position < recording.length; position++) {
    fromMs = Math.min(fromMs, recording.timeAt(position) ?? fromMs);
    toMs = Math.max(toMs, recording.timeAt(position) ?? toMs);
  }
  return toMs >= fromMs ? { fromMs, toMs } : null;
}

export function replayedPast(recording: Recording): Past {
  let scanned: Promise<Scanned> | undefined;
  const whole = (): Promise<Scanned> => (scanned ??= scan(recording));
  return {
    summaries: async ({ fromMs, toMs }) =>
      (await whole()).summaries.filter((each) => each.toMs > fromMs && each.fromMs < toMs),
    events: async ({ fromMs, toMs }) =>
      (await whole()).events.filter(
        (event) => event.time === null || (eventMs(event) >= fromMs && eventMs(event) <= toMs),
      ),
    async usage(asked): Promise<Usage> {
      const own = periodOf(recording);
      if (!own)
        throw new UserError(
          "This file has no times, so nothing in it can be added up. Record with the timestamp field.",
        );
      const fromMs = Number.isFinite(asked.fromMs) ? asked.fromMs : own.fromMs;
      const sum = new UsageSum(fromMs, Math.max(fromMs, Math.min(asked.toMs, own.toMs)));
      for (const summary of (await whole()).summaries) sum.add(summary);
      return sum.result();
    },
  };
}
