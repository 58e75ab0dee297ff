import { alike, type MachineEvent } from "../../core/event.ts";
import { joined, plural } from "../../core/strings.ts";
import { SEVERITY_TONE } from "../../text/events.ts";
import { formatTime } from "../../text/facts.ts";
import { paintFrame } from "../paint/frame.ts";
import { BLANK, factLines, type PageContent, paintLines, paragraph } from "../paint/text.ts";
import { clip } from "../screen/cells.ts";
import type { Line, Surface } from "../screen/grid.ts";
import { BOLD, CYAN, DIM, PLAIN, RED, toneStyle } from "../screen/style.ts";
import { allEvents, machineEvents, unlistedEvents } from "../state/events.ts";
import type { State } from "../state/state.ts";

const NONE = "None. A lost GPU, an Xid error, throttling or the end of a job would be listed here.";

const when = ({ time }: MachineEvent): string => (time === null ? "" : formatTime(time));

function eventLine(event: MachineEvent, time: string, width: number): Line {
  return [
    { text: `${time}  `, style: DIM },
    { text: clip(event.message, width - time.length - 2), style: toneStyle(SEVERITY_TONE[event.severity]) },
  ];
}

/** The newest, until the user moves. */
export function selectedEvent(state: State): MachineEvent | undefined {
  const events = allEvents(state);
  const marked = state.page?.kind === "events" ? state.page.selected : undefined;
  return events.findLast((event) => event.time === marked?.time && alike(event, marked)) ?? events.at(-1);
}

function unlistedLines(state: State, width: number): Line[] {
  const { recorded, seen } = unlistedEvents(state);
  const counts = joined(
    [
      recorded > 0 && `${plural(recorded, "older event")} of the recording`,
      seen > 0 && `${plural(seen, "older event")} that this screen saw`,
    ],
    ", and ",
  );
  if (!counts) return [];
  return [
    ...paragraph(`Left out: ${counts}. \`gpubench-tui events\` lists those that were recorded.`, width, DIM),
    BLANK,
  ];
}

/** The notices in full, then the events, the newest first. */
export function eventsPage(state: State, width: number, height: number): PageContent {
  const title = "Notices and events";
  const notices = (state.snapshot?.notices ?? []).flatMap(({ message, fix, kind }) => [
    ...paragraph(joined([message, fix], " "), width, kind === "fault" ? RED : PLAIN),
    BLANK,
  ]);
  const [events, selected] = [allEvents(state).toReversed(), selectedEvent(state)];
  if (!selected)
    return {
      title,
      lines: [...notices, ...paragraph(state.replay && !state.pastEvents ? "Reading the file…" : NONE, width, DIM)],
    };
  const place = events.indexOf(selected);
  const lines = events.flatMap((event, at): Line[] => {
    // Those far out of view need only their room.
    if (at !== place)
      return [Math.abs(at - place) > height ? BLANK : [{ text: " " }, ...eventLine(event, when(event), width - 1)]];
    const inFull = factLines(
      [{ label: when(event), value: event.message, tone: SEVERITY_TONE[event.severity] }],
      width - 1,
      BOLD,
    );
    return inFull.map((line, row) => [{ text: row === 0 ? "›" : " ", style: CYAN | BOLD }, ...line]);
  });
  const above = [...notices, ...unlistedLines(state, width)];
  return { title, lines: [...above, ...lines], inView: place === 0 ? 0 : above.length + place };
}

export function paintEvents(surface: Surface, state: State): void {
  const events = machineEvents(state);
  const inside = paintFrame(surface, {
    title: "Events",
    footer: events.length > surface.height - 2 ? "e shows all" : undefined,
  });
  const today = formatTime(state.history.latestMs ?? 0).slice(0, 10);
  const latest = events.slice(-inside.height).reverse();
  const from = latest.every((event) => when(event).startsWith(today)) ? 11 : 5;
  paintLines(
    inside,
    latest.map((event) => eventLine(event, when(event).slice(from), inside.width - 2)),
    1,
  );
}
