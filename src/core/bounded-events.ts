import type { MachineEvent } from "./event.ts";

/** The latest events. Up to half of the room is kept for the latest serious one of each kind, which no flood pushes out. */
export function boundedEvents(events: readonly MachineEvent[], most: number): MachineEvent[] {
  if (events.length <= most) return [...events];
  const serious = events.filter(({ severity }) => severity === "serious");
  const latest = new Set(
    new Map(serious.map((each) => [`${each.kind} ${each.gpuIndex} ${each.subject}`, each])).values(),
  );
  const kept = new Set(serious.filter((event) => latest.has(event)).slice(-most / 2));
  for (let at = events.length - 1; kept.size < most; at--) kept.add(events[at] as MachineEvent);
  return events.filter((event) => kept.has(event));
}
