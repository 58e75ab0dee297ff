// Where the panes go. The lists get the rows that they have content for, and the charts the rest. When rows are short, the
// charts go first and then the lists; the devices stay.
import { noticeLines } from "./devices/pane.ts";
import { currentCommands, queueRows } from "./jobs/model.ts";
import { processRows } from "./processes/model.ts";
import { machineEvents } from "./state/events.ts";
import type { State } from "./state/state.ts";

export type PaneName = "devices" | "charts" | "processes" | "cores" | "queue" | "events";

export interface Placed {
  name: PaneName;
  left: number;
  top: number;
  width: number;
  height: number;
}

export interface Layout {
  noticeRows: number;
  panes: Placed[];
}

/** With their borders. */
const LEAST = { chart: 4, lists: 4, devices: 4, listed: 10 };
/** Long lists leave the charts this share of what the devices do not take. */
const CHART_SHARE = 0.5;
/** From here on, two lists side by side both have room for all their columns. */
const WIDE_COLUMNS = 170;
const SIDE_BY_SIDE_COLUMNS = 76;
/** Of jobs that wait, which say little. */
const NEEDED_WAITING_ROWS = 3;
/** Where a long queue leaves any. */
const USUAL_CHART_ROWS = 10;
const EVENT_ROWS = 4;
const CORE_COLUMNS = 26;

interface List {
  name: PaneName;
  /** An empty one is a single line. */
  wanted: number;
}

function listsOf(state: State): [List, List] {
  const { snapshot, columns } = state;
  const jobs = queueRows(state).length;
  const queue: List = { name: "queue", wanted: jobs === 0 ? 1 : 2 + jobs };
  if (snapshot?.gpus.length) {
    const processes = processRows(state).length;
    return [{ name: "processes", wanted: processes === 0 ? 1 : processes + 3 }, queue];
  }
  const cores = snapshot?.host.cpu.corePercents?.length ?? 0;
  return [
    { name: "cores", wanted: cores === 0 ? 0 : 2 + Math.ceil(cores / Math.max(1, Math.floor(columns / CORE_COLUMNS))) },
    queue,
  ];
}

/** What the queue needs to show all of a sweep that has started. The charts and the other list give way to that. */
function neededByCommands(state: State): number {
  const rows = currentCommands(state);
  const waiting = rows.filter(({ queued }) => queued?.status === "waiting").length;
  return rows.length < 2 ? 0 : 2 + rows.length - Math.max(0, waiting - NEEDED_WAITING_ROWS);
}

/** The lists in at most so many rows, from row 0. */
function placeLists(state: State, room: number): Placed[] {
  const { columns, focus } = state;
  const [side, queue] = listsOf(state);
  const stack = (...lists: List[]): Placed[] =>
    lists.map(({ name, wanted }, at) => ({
      name,
      left: 0,
      top: at === 0 ? 0 : (lists[0]?.wanted ?? 0),
      width: columns,
      height: wanted,
    }));
  const within = (list: List, rows: number): List => ({ ...list, wanted: Math.min(list.wanted, rows) });
  if (side.wanted <= 1) return stack(side, within(queue, room - side.wanted));
  if (queue.wanted === 1) return stack(within(side, room - 1), queue);
  if (side.wanted + queue.wanted <= room && columns < WIDE_COLUMNS) return stack(side, queue);
  // On a narrow screen the process list needs the whole width to show all its columns, and gets it while in use.
  if (focus === "processes" && columns < WIDE_COLUMNS) return stack(within(side, room));
  const needed = neededByCommands(state);
  if (needed > 0 && columns < WIDE_COLUMNS) {
    const beside = within(side, room - needed);
    return beside.wanted >= LEAST.lists
      ? stack(beside, within(queue, room - beside.wanted))
      : stack(within(queue, room));
  }
  if (columns < SIDE_BY_SIDE_COLUMNS) return stack(within(queue, room));
  const height = Math.min(room, Math.max(side.wanted, queue.wanted));
  const width = Math.round(
    columns * (side.name === "cores" ? 0.42 : needed > 0 ? 0.42 : columns < WIDE_COLUMNS ? 0.5 : 0.56),
  );
  return [
    { name: side.name, left: 0, top: 0, width, height },
    { name: "queue", left: width, top: 0, width: columns - width, height },
  ];
}

const bottomOf = (panes: readonly Placed[]): number => Math.max(0, ...panes.map(({ top, height }) => top + height));

function layoutIn(state: State, rows: number, taken: number): Layout {
  const { columns } = state;
  const listed = state.fleet?.ids().length ?? (state.snapshot?.gpus.length ?? 0) + 1;
  const listsLeast = rows >= LEAST.devices + LEAST.lists ? LEAST.lists : 0;
  const spareForNotices = rows - listsLeast - 3 - Math.min(listed, LEAST.listed);
  const noticeRows = noticeLines(
    state,
    columns,
    Math.max(rows >= 12 ? 1 : 0, Math.min(4, spareForNotices - LEAST.chart - 2)),
  ).length;
  // A long list scrolls before it takes the charts' room, but not so soon that eight GPUs would.
  const fair = Math.max(3 + LEAST.listed + noticeRows, Math.floor(rows * 0.6));
  const devicesRows = listsLeast === 0 ? rows - taken : Math.min(3 + listed + noticeRows, fair, rows - listsLeast);
  const left = rows - taken - devicesRows;
  const usual = rows - devicesRows;
  const usualCharts =
    left >= LEAST.chart + LEAST.lists
      ? Math.max(LEAST.chart, Math.floor(usual * (state.focus === "devices" ? CHART_SHARE : CHART_SHARE / 2)) - taken)
      : 0;
  const spare = Math.max(left - neededByCommands(state), left >= 3 * USUAL_CHART_ROWS ? USUAL_CHART_ROWS : 0);
  const forCharts = spare >= LEAST.chart ? Math.min(usualCharts, spare) : 0;
  const lists = left > 0 ? placeLists(state, left - forCharts) : [];
  const events = Math.min(machineEvents(state).length, EVENT_ROWS, left - forCharts - bottomOf(lists) - 2);
  if (events > 0) lists.push({ name: "events", left: 0, top: bottomOf(lists), width: columns, height: events + 2 });
  const chartRows = left - bottomOf(lists) >= LEAST.chart ? left - bottomOf(lists) : 0;
  const listsTop = rows - taken - bottomOf(lists);
  const panes: Placed[] = [
    { name: "devices", left: 0, top: 0, width: columns, height: listsTop - chartRows },
    { name: "charts", left: 0, top: devicesRows, width: columns, height: chartRows },
    ...lists.map((list) => ({ ...list, top: listsTop + list.top })),
  ];
  return { noticeRows, panes: panes.filter(({ height }) => height > 0) };
}

/** `rows` is what the foot of the screen leaves. A passing message takes its room from the charts, so the devices stay put. */
export function layoutFor(state: State, rows: number): Layout {
  return layoutIn(state, state.rows - 1, state.rows - 1 - rows);
}
