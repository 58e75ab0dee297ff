import { UserError } from "../../core/errors.ts";
import type { Tone } from "../../text/facts.ts";
import type { Seen, State } from "./state.ts";

/** A message stays for a moment, and longer the more there is to read. */
const MESSAGE_MS = { least: 4000, perCharacter: 50 };

/** Only figures are new: the devices, the number of processes, the notices and the events are as they were. */
function isRoutine({ snapshot: before, events }: State, { snapshot: now, events: eventsNow }: Seen): boolean {
  if (!before || !now || events !== eventsNow || before.gpus.length !== now.gpus.length) return false;
  if (now.gpus.some((gpu, at) => gpu.processes?.length !== before.gpus[at]?.processes?.length)) return false;
  return (
    before.notices.length + now.notices.length === 0 || JSON.stringify(before.notices) === JSON.stringify(now.notices)
  );
}

/** The screen's state, outside React. */
export class Store {
  state: State;
  /** Counts every change but a routine reading. What shows no figure of a reading stays the same until this grows. */
  revision = 0;
  private readonly listeners = new Set<() => void>();
  private messageTimer: NodeJS.Timeout | undefined;

  constructor(state: State) {
    this.state = state;
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  set(change: Partial<State>): void {
    this.revision++;
    this.apply(change);
  }

  setReading(seen: Seen): void {
    if (!isRoutine(this.state, seen)) this.revision++;
    this.apply(seen);
  }

  private apply(change: Partial<State>): void {
    this.state = { ...this.state, ...change };
    for (const listener of this.listeners) listener();
  }

  say(text: string, tone?: Tone): void {
    clearTimeout(this.messageTimer);
    this.messageTimer = setTimeout(
      () => this.set({ message: null }),
      MESSAGE_MS.least + MESSAGE_MS.perCharacter * text.length,
    );
    this.set({ message: { text, tone } });
  }

  /** Shows a problem that the user can fix. Anything else is a bug, and ends the program. */
  readonly complain = (error: unknown): void => {
    if (!(error instanceof UserError)) throw error;
    this.say(error.message, "bad");
  };
}
