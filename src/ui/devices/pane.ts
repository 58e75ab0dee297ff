import { serversOn } from "../../core/server.ts";
import { joined, known } from "../../core/strings.ts";
import { word } from "../../text/check.ts";
import { formatTime } from "../../text/facts.ts";
import { serverLine } from "../../text/server.ts";
import { firstShown, paintFrame, scrollFooter } from "../paint/frame.ts";
import { paintTable } from "../paint/table.ts";
import { paintHint, paintLines, shortParagraph } from "../paint/text.ts";
import type { Line, Span, Surface } from "../screen/grid.ts";
import { BOLD, CYAN, DIM, INVERSE, PLAIN, RED, YELLOW } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import { deviceColumns, trafficLine } from "./columns.ts";
import { selectedDeviceId } from "./model.ts";
import { type Row, roughly, rowOfGpu, rowOfHost } from "./rows.ts";

/** Narrower than this, a card goes by its model alone. */
export const FULL_NAMES_FROM_COLUMNS = 140;

function checkedWords({ checks, history }: State): Span[] {
  const report = checks.at(-1);
  if (!report || history.latestMs === null) return [];
  const failed = report.devices.filter(({ verdict }) => verdict === "fail").length;
  const agoMs = history.latestMs - Date.parse(report.finishedAt);
  const text = `checked ${agoMs < 60_000 ? "just now" : `${roughly(agoMs)} ago`}: ${failed > 0 ? `${failed} failed` : word(report.verdict)}`;
  return [{ text, style: report.verdict === "fail" ? RED : report.verdict === "warn" ? YELLOW : DIM }];
}

export function statusCorner(state: State): Line {
  const { snapshot, replay, history, readonly, fleet, view } = state;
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
  spans.push(...checkedWords(state));
  if (view.past) spans.push({ text: "charts of the past: Esc", style: YELLOW });
  if (replay) {
    const { position, length, playing, speed } = replay;
    const motion = playing ? `playing${speed > 1 ? ` ×${speed}` : ""}` : position === length - 1 ? "ended" : "paused";
    spans.push({ text: `replay ${position + 1}/${length} ${motion}`, style: CYAN | BOLD });
  }
  if (snapshot?.stale || snapshot?.gpus.some(({ status }) => status === "stale"))
    spans.push({ text: " stale ", style: YELLOW | INVERSE });
  return spans;
}

/** Under the list: faults, servers, and then other notices. The events page has the notices in full. */
export function noticeLines({ snapshot }: State, width: number, most: number): Line[] {
  if (!snapshot?.notices.length && !snapshot?.servers?.length) return [];
  const lines: Line[] = [];
  const add = (text: string, style: number, rows = most): void => {
    if (lines.length < most) lines.push(...shortParagraph(text, width - 4, Math.min(rows, most - lines.length), style));
  };
  for (const { message, fix, kind } of snapshot.notices) if (kind === "fault") add(joined([message, fix], " "), RED);
  // One row each, so that the layout stays put while the readings change.
  for (const server of snapshot.servers ?? []) add(serverLine(server), PLAIN, 1);
  for (const { message, fix, kind } of snapshot.notices) if (kind !== "fault") add(joined([message, fix], " "), DIM);
  return lines;
}

interface DeviceList {
  title: string;
  count: number;
  /** The place of the marked row. */
  selected: number;
  /** It is asked only for those in view. */
  rowAt(place: number): Row;
}

/** Gives the rows in view, and the surface that starts at the first of them. */
export function paintDeviceList(
  surface: Surface,
  state: State,
  noticeRows: number,
  list: DeviceList,
): { rows: Row[]; body: Surface } {
  const { title, count, selected } = list;
  const notices = noticeLines(state, surface.width, noticeRows);
  const room = surface.height - 2 - notices.length;
  const header = room > 1;
  const shown = room - Number(header);
  const first = firstShown(selected, shown, count);
  const rows: Row[] = [];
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
  if (count === 0) paintHint(inside, "Waiting for the first reading…");
  else
    paintTable(inside, {
      columns: deviceColumns(state, rows),
      rows,
      targetOf: ({ id }) => ({ pane: "devices", id }),
      selected: rows[selected - first],
      focused,
      header,
      span: trafficLine,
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
  const brief = state.columns < FULL_NAMES_FROM_COLUMNS && Boolean(snapshot?.gpus.length);
  const rows = snapshot
    ? [
        ...snapshot.gpus.map((gpu) => rowOfGpu(gpu, state, brief, serversOn(snapshot, gpu)[0])),
        rowOfHost(snapshot.host, snapshot.stale, state, brief),
      ]
    : [];
  const id = selectedDeviceId(state);
  paintDeviceList(surface, state, noticeRows, {
    title: "Devices",
    count: rows.length,
    selected: rows.findIndex((row) => row.id === id),
    rowAt: (place) => rows[place] as Row,
  });
}
