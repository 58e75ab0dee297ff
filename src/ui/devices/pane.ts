import { joined, known } from "../../core/strings.ts";
import { formatWhole, UNKNOWN } from "../../core/units.ts";
import { type DeviceRow, gpuRow, hostRow } from "../../text/device-row.ts";
import { formatTime } from "../../text/facts.ts";
import { bar } from "../paint/bar.ts";
import { firstShown, paintFrame, scrollFooter } from "../paint/frame.ts";
import { type Column, paintTable } from "../paint/table.ts";
import { paintHint, paintLines, shortParagraph } from "../paint/text.ts";
import type { Line, Span, Surface } from "../screen/grid.ts";
import { BLUE, BOLD, CYAN, DIM, GREEN, INVERSE, PLAIN, RED, type Style, toneStyle, YELLOW } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import { selectedDeviceId } from "./model.ts";

/** Past this share of memory, the next allocation may well fail. */
const FULL_PERCENT = 95;

function deviceColumns(unicode: boolean): Column<DeviceRow>[] {
  const old = (row: DeviceRow): boolean => row.state.words === "stale";
  const reading = (row: DeviceRow, text: string): Span => ({ text, style: text === UNKNOWN || old(row) ? DIM : PLAIN });
  const gauge = (row: DeviceRow, percent: number | null, width: number, style: Style): Line =>
    bar(percent, width, old(row) ? DIM : style, unicode);
  return [
    { title: "#", priority: 10, cell: (row) => ({ text: row.index }) },
    { title: "Name", priority: 7, shrinksTo: 14, cell: (row) => ({ text: row.name }) },
    { title: "", priority: 2, width: 6, growsTo: 36, draw: (row, width) => gauge(row, row.busyPercent, width, GREEN) },
    { title: "Busy", priority: 8, right: true, cell: (row) => reading(row, formatWhole(row.busyPercent, "%")) },
    {
      title: "",
      priority: 1,
      width: 6,
      growsTo: 36,
      draw: (row, width) =>
        gauge(row, row.memoryPercent, width, (row.memoryPercent ?? 0) > FULL_PERCENT ? YELLOW : BLUE),
    },
    { title: "Memory", priority: 6, width: 10, right: true, cell: (row) => reading(row, row.memory) },
    { title: "Temp", priority: 5, right: true, cell: (row) => reading(row, row.temperature) },
    { title: "Power", priority: 4, width: 9, right: true, cell: (row) => reading(row, row.power) },
    { title: "Clock", priority: 3, width: 8, right: true, cell: (row) => reading(row, row.clock) },
    {
      title: "State",
      priority: 9,
      width: 11,
      cell: ({ state }) => ({ text: state.words, style: toneStyle(state.tone) }),
    },
  ];
}

const COLUMNS = { unicode: deviceColumns(true), ascii: deviceColumns(false) };

export function statusCorner({ snapshot, replay, history, readonly, fleet }: State): Line {
  const driver = known(
    snapshot?.gpus.find((gpu) => gpu.driverVersion)?.driverVersion,
    (version) => `driver ${version}`,
  );
  const interval =
    history.intervalMs < 1000
      ? `${Math.round(history.intervalMs)}ms`
      : `${Number((history.intervalMs / 1000).toFixed(1))}s`;
  const texts = replay
    ? [driver, snapshot?.host.name, replay.name, known(snapshot?.time, formatTime)]
    : [fleet?.current.name ?? snapshot?.host.name, driver, interval, readonly && "read-only"];
  const spans: Span[] = texts.flatMap((text) => (text ? [{ text, style: DIM }] : []));
  if (replay) {
    const { position, length, playing, speed } = replay;
    const motion = playing ? `playing${speed > 1 ? ` ×${speed}` : ""}` : position === length - 1 ? "ended" : "paused";
    spans.push({ text: `replay ${position + 1}/${length} ${motion}`, style: CYAN | BOLD });
  }
  if (snapshot?.stale || snapshot?.gpus.some(({ status }) => status === "stale"))
    spans.push({ text: " stale ", style: YELLOW | INVERSE });
  return spans;
}

/** The notices under the list, the gravest first. The events page has them in full. */
export function noticeLines({ snapshot }: State, width: number, most: number): Line[] {
  if (!snapshot?.notices.length) return [];
  const notices = snapshot.notices.toSorted((a, b) => Number(b.kind === "fault") - Number(a.kind === "fault"));
  const lines: Line[] = [];
  for (const { message, fix, kind } of notices) {
    if (lines.length < most)
      lines.push(
        ...shortParagraph(joined([message, fix], " "), width - 4, most - lines.length, kind === "fault" ? RED : DIM),
      );
  }
  return lines;
}

interface DeviceList {
  title: string;
  count: number;
  /** The place of the marked row. */
  selected: number;
  /** It is asked only for those in view. */
  rowAt(place: number): DeviceRow;
  /** The titles of columns to leave out. */
  without?: string[];
}

/** Gives the rows in view, and the surface that starts at the first of them. */
export function paintDeviceList(
  surface: Surface,
  state: State,
  noticeRows: number,
  list: DeviceList,
): { rows: DeviceRow[]; body: Surface } {
  const { title, count, selected, without } = list;
  const notices = noticeLines(state, surface.width, noticeRows);
  const room = surface.height - 2 - notices.length;
  const header = room > 1;
  const shown = room - Number(header);
  const first = firstShown(selected, shown, count);
  const rows: DeviceRow[] = [];
  for (let place = first; place < Math.min(count, first + shown); place++) rows.push(list.rowAt(place));
  const focused = state.focus === "devices";
  const footer = scrollFooter(first, shown, count);
  const inside = paintFrame(surface, {
    title,
    target: { pane: "devices" },
    corner: statusCorner(state),
    footer,
    focused,
  });
  const columns = COLUMNS[state.unicode ? "unicode" : "ascii"];
  if (count === 0) paintHint(inside, "Waiting for the first reading…");
  else
    paintTable(inside, {
      columns: without ? columns.filter((column) => !without.includes(column.title)) : columns,
      rows,
      targetOf: ({ id }) => ({ pane: "devices", id }),
      selected: rows[selected - first],
      focused,
      header,
    });
  if (notices.length > 0) paintLines(inside, notices, 1, room);
  return { rows, body: inside.part(0, Number(header), inside.width, shown) };
}

export function paintDevices(surface: Surface, state: State, noticeRows: number): void {
  if (state.fleet) {
    state.fleet.paint(surface, state, noticeRows);
    return;
  }
  const { snapshot } = state;
  const rows = snapshot ? [...snapshot.gpus.map(gpuRow), hostRow(snapshot.host, snapshot.stale)] : [];
  const id = selectedDeviceId(state);
  paintDeviceList(surface, state, noticeRows, {
    title: "Devices",
    count: rows.length,
    selected: rows.findIndex((row) => row.id === id),
    rowAt: (place) => rows[place] as DeviceRow,
    // The host has no power or clock to show.
    without: rows.length === 1 ? ["Power", "Clock"] : undefined,
  });
}
