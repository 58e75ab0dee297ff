import { boundedEvents } from "../../core/bounded-events.ts";
import type { MachineEvent } from "../../core/event.ts";
import type { Snapshot } from "../../core/reading.ts";
import { EventWatch } from "../../text/events.ts";
import { History } from "./history.ts";
import type { Seen } from "./state.ts";

const MAX_EVENTS = 500;

/** Folds snapshots, in order, into the charts' history and the event list. */
export class Readings {
  /** The events that the latest snapshot brought. */
  fresh: MachineEvent[] = [];
  /** The last of those that is serious. Those of the first snapshot are no news. */
  alarm: MachineEvent | undefined;
  readonly history: History;
  private readonly watch: EventWatch;
  private events: MachineEvent[] = [];
  private noted = 0;

  constructor(intervalMs: number) {
    this.history = new History(intervalMs);
    this.watch = new EventWatch(intervalMs);
  }

  add(snapshot: Snapshot, timeMs: number | null = Date.parse(snapshot.time ?? "") || Date.now()): Seen {
    const first = this.history.latestMs === null;
    const { occupancy } = this.watch;
    this.fresh = this.watch.next(snapshot, timeMs);
    this.history.add(snapshot, occupancy.timeMs);
    this.alarm = first ? undefined : this.fresh.findLast(({ severity }) => severity === "serious");
    return { snapshot, history: this.history, occupancy, ...this.note(this.fresh) };
  }

  /** Gives the events so far. */
  note(events: readonly MachineEvent[]): Pick<Seen, "events" | "droppedEvents"> {
    this.noted += events.length;
    if (events.length > 0) this.events = boundedEvents([...this.events, ...events], MAX_EVENTS);
    return { events: this.events, droppedEvents: this.noted - this.events.length };
  }
}
