import { formatBytes, formatElapsed, formatWhole, UNKNOWN } from "../../core/units.ts";
import { indexRanges, placeOf, programOf } from "../../text/program.ts";
import { type Frame, firstShown, paintEmpty, paintFrame, scrollFooter } from "../paint/frame.ts";
import { type Column, paintTable } from "../paint/table.ts";
import { clip, widthOf } from "../screen/cells.ts";
import type { Line, Span, Surface } from "../screen/grid.ts";
import { DIM, MAGENTA, PLAIN, YELLOW } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import { type ProcessRow, processRows, SORTS, selectedProcess } from "./model.ts";

const LEAST_PLACE = " · pod a1b2".length;

const value = (text: string): Span => ({ text, style: text === UNKNOWN ? DIM : PLAIN });

/** Where it runs matters more than the end of its arguments, and less than its name. */
function commandLine({ title, process, ourJob }: ProcessRow, width: number): Line {
  const place = placeOf(process);
  const { name } = programOf(process);
  const left = Math.max(width - widthOf(place) - 3, title.indexOf(name) + name.length + 2);
  const text = clip(title, place && width - left >= LEAST_PLACE ? left : width);
  const room = width - widthOf(text);
  return [
    { text, style: ourJob ? MAGENTA : PLAIN },
    { text: place && room >= LEAST_PLACE ? clip(` · ${place}`, room) : "", style: DIM },
  ];
}

const COLUMNS: Column<ProcessRow>[] = [
  {
    title: "PID",
    priority: 3.5,
    right: true,
    cell: (row) => value(`${row.process.pid}${row.ranks.length > 1 ? "+" : ""}`),
  },
  { title: "User", priority: 4, shrinksTo: 8, cell: (row) => value(clip(row.process.user ?? UNKNOWN, 16)) },
  { title: "GPU", priority: 5, right: true, cell: (row) => value(clip(indexRanges(row.gpuIndexes), 12)) },
  { title: "Memory", priority: 6, width: 8, right: true, cell: (row) => value(formatBytes(row.memoryBytes)) },
  {
    title: "Use",
    priority: 3,
    width: 4,
    right: true,
    cell: (row) => value(formatWhole(row.utilizationPercent, "%")),
  },
  { title: "CPU", priority: 2, width: 5, right: true, cell: (row) => value(formatWhole(row.cpuPercent, "%")) },
  { title: "Time", priority: 1, width: 6, right: true, cell: (row) => value(formatElapsed(row.process.runSeconds)) },
  {
    title: "Command",
    priority: 7,
    width: 12,
    growsTo: 1000,
    draw: commandLine,
  },
];

const COLUMNS_BY_SORT = SORTS.map((sort) =>
  COLUMNS.map((column) =>
    column.title === sort.column ? { ...column, title: column.title + (sort.descending ? "↓" : "↑") } : column,
  ),
);

function whyEmpty({ snapshot, processFilter }: State): string {
  if (processFilter) return "No process matches the filter.";
  const unlisted = snapshot?.gpus.filter(({ processes }) => processes === null) ?? [];
  if (unlisted.length === 0) return "None is listed on any GPU.";
  if (unlisted.length === snapshot?.gpus.length) return "Unknown: this source does not list them.";
  return `None is listed. Unknown for GPU ${unlisted.map(({ index }) => index).join(", ")}.`;
}

export function paintProcesses(surface: Surface, state: State): void {
  const rows = processRows(state);
  const selected = selectedProcess(state, rows);
  const header = surface.height > 3;
  const shown = surface.height - 2 - Number(header);
  const first = firstShown(selected ? rows.indexOf(selected) : 0, shown, rows.length);
  const focused = state.focus === "processes";
  const corner = state.processFilter ? [{ text: `filter: ${clip(state.processFilter, 20)}`, style: YELLOW }] : [];
  const frame: Frame = {
    title: "Processes",
    target: { pane: "processes" },
    corner,
    footer: scrollFooter(first, shown, rows.length),
    focused,
  };
  if (rows.length === 0) paintEmpty(surface, frame, whyEmpty(state));
  else
    paintTable(paintFrame(surface, frame), {
      columns: COLUMNS_BY_SORT[state.processSort] as Column<ProcessRow>[],
      rows: rows.slice(first, first + shown),
      targetOf: ({ key }) => ({ pane: "processes", id: key }),
      selected: focused ? selected : undefined,
      focused,
      header,
    });
}
