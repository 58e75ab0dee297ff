import { joined } from "../../core/strings.ts";
import type { MachineEvent } from "../../text/events.ts";
import { formatTime } from "../../text/facts.ts";
import { paintFrame } from "../paint/frame.ts";
import { BLANK, factLines, paintHint, paintLines, paragraph } from "../paint/text.ts";
import { clip } from "../screen/cells.ts";
import type { Line, Surface } from "../screen/grid.ts";
import { DIM, PLAIN, RED, toneStyle } from "../screen/style.ts";
import type { State } from "../state/state.ts";

const NONE = "None yet. A lost GPU, an Xid error or the start of throttling would be listed here.";

const when = ({ time }: MachineEvent, date: boolean): string => (time === null ? "" : formatTime(time, { date }));

/** The notices in full, then the events, the newest first. */
export function eventLines({ snapshot, events }: State, width: number): Line[] {
  const notices = (snapshot?.notices ?? []).flatMap(({ message, fix, kind }) => [
    ...paragraph(joined([message, fix], " "), width, kind === "fault" ? RED : PLAIN),
    BLANK,
  ]);
  const listed = events
    .toReversed()
    .map((event) => ({ label: when(event, true), value: event.text, tone: event.tone }));
  return [...notices, ...(listed.length > 0 ? factLines(listed, width) : paragraph(NONE, width, DIM))];
}

export function paintEvents(surface: Surface, { events }: State): void {
  const inside = paintFrame(surface, {
    title: "Events",
    footer: events.length > surface.height - 2 ? `e shows all ${events.length}` : undefined,
  });
  if (events.length === 0) paintHint(inside, NONE);
  const lines = events
    .slice(-inside.height)
    .reverse()
    .map((event) => [
      { text: `${when(event, false)}  `, style: DIM },
      { text: clip(event.text, inside.width - 11), style: toneStyle(event.tone) },
    ]);
  paintLines(inside, lines, 1);
}
