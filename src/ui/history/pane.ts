import { deviceLabel } from "../../core/device.ts";
import type { Result } from "../../core/result.ts";
import { formatSeconds } from "../../core/units.ts";
import { formatTime } from "../../text/facts.ts";
import { jobTitle } from "../../text/result.ts";
import { statusCorner } from "../devices/pane.ts";
import { resultLine, resultSign } from "../jobs/pane.ts";
import { firstShown, paintFrame, scrollFooter } from "../paint/frame.ts";
import { type Column, paintTable } from "../paint/table.ts";
import { paintHint } from "../paint/text.ts";
import { clip } from "../screen/cells.ts";
import type { Surface } from "../screen/grid.ts";
import { DIM, YELLOW } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import { selectedStored, storedRows } from "./model.ts";

function columns(state: State): Column<Result>[] {
  return [
    { title: "", priority: 9, cell: (result) => resultSign(result, state) },
    {
      title: "Finished",
      priority: 4,
      cell: ({ finishedAt }) => ({ text: formatTime(finishedAt).slice(state.columns < 110 ? 5 : 0, 16), style: DIM }),
    },
    { title: "Workload", priority: 8, shrinksTo: 16, cell: (result) => ({ text: jobTitle(result) }) },
    { title: "Device", priority: 6, cell: ({ device }) => ({ text: deviceLabel(device) }) },
    { title: "Engine", priority: 3, cell: ({ engine }) => ({ text: engine }) },
    { title: "Tag", priority: 5, shrinksTo: 8, cell: ({ tag }) => ({ text: clip(tag ?? "", 24) }) },
    {
      title: "Step",
      priority: 2,
      right: true,
      cell: ({ seconds }) => ({ text: seconds ? formatSeconds(seconds.median) : "" }),
    },
    { title: "Result", priority: 7, width: 20, growsTo: 200, draw: resultLine },
  ];
}

export function paintHistory(surface: Surface, state: State): void {
  const rows = storedRows(state);
  const selected = selectedStored(state);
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
    const targetOf = ({ id }: Result) => ({ pane: "history", id });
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
