import type { Snapshot } from "../../core/reading.ts";
import { EventWatch, type MachineEvent } from "../../text/events.ts";
import { History } from "./history.ts";
import type { Seen } from "./state.ts";

const MAX_EVENTS = 500;

/** Folds snapshots, in order, into the charts' history and the event list. */
export class Readings {
  /** The last of the grave events that the latest snapshot brought. Those of the first are no news. */
  alarm: MachineEvent | undefined;
  private readonly history: History;
  private readonly watch = new EventWatch();
  private events: MachineEvent[] = [];
  private first = true;

  constructor(intervalMs: number) {
    this.history = new History(intervalMs);
  }

  add(snapshot: Snapshot, timeMs: number | null = Date.parse(snapshot.time ?? "") || Date.now()): Seen {
    this.history.add(snapshot, timeMs);
    const fresh = this.watch.next(snapshot);
    if (fresh.length > 0) this.events = [...this.events, ...fresh].slice(-MAX_EVENTS);
    this.alarm = this.first ? undefined : fresh.findLast(({ tone }) => tone === "bad");
    this.first = false;
    return { snapshot, history: this.history, events: this.events };
  }
}
