import { formatBytes, formatElapsed, formatWhole, UNKNOWN } from "../../core/units.ts";
import { firstShown, paintFrame, scrollFooter } from "../paint/frame.ts";
import { type Column, paintTable } from "../paint/table.ts";
import { paintHint } from "../paint/text.ts";
import { clip } from "../screen/cells.ts";
import type { Span, Surface } from "../screen/grid.ts";
import { DIM, MAGENTA, PLAIN, YELLOW } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import { type ProcessRow, processRows, SORTS, selectedProcess } from "./model.ts";

const value = (text: string): Span => ({ text, style: text === UNKNOWN ? DIM : PLAIN });

const COLUMNS: Column<ProcessRow>[] = [
  { title: "PID", priority: 8, right: true, cell: (row) => value(String(row.process.pid)) },
  { title: "User", priority: 4, shrinksTo: 8, cell: (row) => value(clip(row.process.user ?? UNKNOWN, 16)) },
  { title: "GPU", priority: 5, right: true, cell: (row) => value(String(row.gpuIndex)) },
  { title: "Memory", priority: 6, width: 8, right: true, cell: (row) => value(formatBytes(row.process.memoryBytes)) },
  {
    title: "Use",
    priority: 3,
    width: 4,
    right: true,
    cell: (row) => value(formatWhole(row.process.utilizationPercent, "%")),
  },
  { title: "CPU", priority: 2, width: 5, right: true, cell: (row) => value(formatWhole(row.process.cpuPercent, "%")) },
  { title: "Time", priority: 1, width: 6, right: true, cell: (row) => value(formatElapsed(row.process.runSeconds)) },
  {
    title: "Command",
    priority: 7,
    width: 10,
    growsTo: 1000,
    draw: (row, width) => [{ text: clip(row.title, width), style: row.ourJob ? MAGENTA : PLAIN }],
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
  const inside = paintFrame(surface, {
    title: "Processes",
    target: { pane: "processes" },
    corner,
    footer: scrollFooter(first, shown, rows.length),
    focused,
  });
  if (rows.length === 0) paintHint(inside, whyEmpty(state));
  else
    paintTable(inside, {
      columns: COLUMNS_BY_SORT[state.processSort] as Column<ProcessRow>[],
      rows: rows.slice(first, first + shown),
      targetOf: ({ id }) => ({ pane: "processes", id }),
      selected: focused ? selected : undefined,
      focused,
      header,
    });
}
