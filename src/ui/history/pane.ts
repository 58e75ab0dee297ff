import { formatTime } from "../../text/facts.ts";
import { stepWords } from "../../text/run-progress.ts";
import { statusCorner } from "../devices/pane.ts";
import type { QueueRow } from "../jobs/model.ts";
import { rowDevices, rowOutcome, rowSign, rowTitle } from "../jobs/pane.ts";
import { firstShown, paintFrame, scrollFooter } from "../paint/frame.ts";
import { type Column, paintTable } from "../paint/table.ts";
import { paintHint } from "../paint/text.ts";
import { clip } from "../screen/cells.ts";
import type { Surface } from "../screen/grid.ts";
import { DIM, YELLOW } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import { selectedStored, storedRows } from "./model.ts";

function finishedAt({ result, check, order }: QueueRow): string {
  return result?.finishedAt ?? (check?.state?.status === "finished" ? check.state.report.finishedAt : order.queuedAt);
}

function columns(state: State): Column<QueueRow>[] {
  return [
    { title: "", priority: 9, cell: (row) => rowSign(row, state) },
    {
      title: "Finished",
      priority: 4,
      cell: (row) => ({ text: formatTime(finishedAt(row)).slice(state.columns < 110 ? 5 : 0, 16), style: DIM }),
    },
    { title: "Workload", priority: 8, shrinksTo: 16, cell: (row) => ({ text: rowTitle(row) }) },
    { title: "Device", priority: 6, cell: (row) => ({ text: rowDevices(row) }) },
    {
      title: "Engine",
      priority: 3,
      cell: ({ order, check }) => ({ text: check || order.command ? "" : order.engine }),
    },
    { title: "Tag", priority: 5, shrinksTo: 8, cell: ({ order }) => ({ text: clip(order.tag ?? "", 24) }) },
    {
      title: "Step",
      priority: 2,
      right: true,
      cell: ({ result }) => ({ text: result ? stepWords(result) : "" }),
    },
    {
      title: "Result",
      priority: 7,
      width: 20,
      growsTo: 200,
      draw: (row, width) => rowOutcome(row, width, state.unicode),
    },
  ];
}

export function paintHistory(surface: Surface, state: State): void {
  const rows = storedRows(state);
  const selected = selectedStored(state, rows);
  const shown = surface.height - 3;
  const first = firstShown(selected ? rows.indexOf(selected) : 0, shown, rows.length);
  const { historyFilter, stored } = state;
  const corner = [
    ...statusCorner(state),
    ...(historyFilter ? [{ text: `filter: ${clip(historyFilter, 40)}`, style: YELLOW }] : []),
  ];
  const older = stored?.older ? `; a filter reaches ${stored.older} older` : "";
  const footer = (scrollFooter(first, shown, rows.length) ?? "") + older;
  const inside = paintFrame(surface, {
    title: state.fleet ? `History of ${state.fleet.current.name}` : "History",
    corner,
    footer,
    focused: true,
    target: { pane: "history" },
  });
  if (rows.length === 0) paintHint(inside, historyFilter ? "No result passes the filter." : "No results yet.");
  else {
    const targetOf = ({ order: { id } }: QueueRow) => ({ pane: "history", id });
    paintTable(inside, {
      columns: columns(state),
      rows: rows.slice(first, first + shown),
      selected,
      focused: true,
      header: true,
      targetOf,
    });
  }
}
