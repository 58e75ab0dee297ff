import { boundedEvents } from "../../core/bounded-events.ts";
import { alike, eventMs, inOrder, type MachineEvent } from "../../core/event.ts";
import type { State } from "./state.ts";

const LISTED_EVENTS = 2000;
/** Two samplers notice one thing within this time of each other. */
const SAME_WITHIN_MS = 15_000;

let last: (Pick<State, "events" | "pastEvents"> & { all: MachineEvent[] }) | undefined;

/** Those that were recorded and those that this screen has seen, oldest first. */
export function allEvents({ events, pastEvents, replay }: State): MachineEvent[] {
  if (last?.events === events && last.pastEvents === pastEvents) return last.all;
  const recorded = boundedEvents(pastEvents ?? [], LISTED_EVENTS);
  const isRecorded = (seen: MachineEvent): boolean =>
    recorded.some((old) => alike(old, seen) && Math.abs(eventMs(old) - eventMs(seen)) < SAME_WITHIN_MS);
  // After a seek, a trouble is seen later than it began. The whole file's events have the right time.
  const all = replay && pastEvents ? recorded : inOrder([...recorded, ...events.filter((seen) => !isRecorded(seen))]);
  last = { events, pastEvents, all };
  return all;
}

/** The two counts are not added, as an event may be both seen and recorded. */
export function unlistedEvents({ pastEvents, droppedEvents }: State): { recorded: number; seen: number } {
  return { recorded: Math.max(0, (pastEvents?.length ?? 0) - LISTED_EVENTS), seen: droppedEvents };
}

/** For the dashboard, whose queue already says how each job and check ended. */
export const machineEvents = (state: State): MachineEvent[] =>
  allEvents(state).filter(({ kind }) => kind !== "job-ended" && kind !== "check-ended");
