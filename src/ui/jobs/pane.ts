import { deviceLabel } from "../../core/device.ts";
import type { QueuedJob } from "../../core/job.ts";
import type { Result, Status } from "../../core/result.ts";
import { formatElapsed } from "../../core/units.ts";
import { activity } from "../../text/queued.ts";
import { jobTitle, outcome, STATUS_TONE } from "../../text/result.ts";
import { bar } from "../paint/bar.ts";
import { firstShown, paintFrame, scrollFooter } from "../paint/frame.ts";
import { type Column, paintTable } from "../paint/table.ts";
import { paintHint } from "../paint/text.ts";
import { clip } from "../screen/cells.ts";
import type { Line, Span, Surface } from "../screen/grid.ts";
import { BOLD, CYAN, DIM, INVERSE, MAGENTA, toneStyle, YELLOW } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import { type QueueRow, queueRows, selectedRow } from "./model.ts";

const SIGN: Record<Status, string> = { ok: "✓", wrong: "✗", failed: "✗", skipped: "-", stopped: "■" };

/** Its status, or its letter when it is marked for a comparison. */
export function resultSign({ id, status }: Result, { marked }: State): Span {
  const letter = "AB"[marked.findIndex((each) => each.id === id)];
  return letter
    ? { text: letter, style: CYAN | INVERSE }
    : { text: SIGN[status], style: toneStyle(STATUS_TONE[status]) };
}

function sign({ result, queued }: QueueRow, state: State): Span {
  if (result) return resultSign(result, state);
  return queued.status === "running" ? { text: "▶", style: MAGENTA } : { text: "·", style: DIM };
}

export function progressLine(queued: QueuedJob, width: number, unicode: boolean): Line {
  if (queued.status === "waiting")
    return [{ text: clip(activity(queued), width), style: queued.paused ? YELLOW : DIM }];
  const { progress } = queued;
  const phase = `${activity(queued)} `;
  const elapsed = progress ? ` ${formatElapsed((Date.now() - Date.parse(progress.startedAt)) / 1000)}` : "";
  const percent = typeof progress?.fraction === "number" ? progress.fraction * 100 : null;
  return [
    { text: phase, style: MAGENTA },
    ...bar(percent, Math.min(24, width - phase.length - 7), MAGENTA, unicode),
    { text: elapsed, style: DIM },
  ];
}

export function resultLine(result: Result, width: number): Line {
  const text = outcome(result);
  if (result.status === "ok") {
    // The mark of a warning is never what is cut.
    const mark = result.warnings.length > 0 ? " !" : "";
    return [{ text: clip(text, width - mark.length) }, { text: mark, style: YELLOW }];
  }
  const reason = result.status === "stopped" ? "" : ` ${result.reason}`;
  return [
    { text: clip(text, width), style: toneStyle(STATUS_TONE[result.status]) },
    { text: clip(reason, width - text.length), style: DIM },
  ];
}

function columns(state: State): Column<QueueRow>[] {
  return [
    { title: "", priority: 5, cell: (row) => sign(row, state) },
    { title: "", priority: 4, shrinksTo: 12, cell: ({ order }) => ({ text: jobTitle(order) }) },
    { title: "", priority: 2, cell: ({ order }) => ({ text: deviceLabel(order.device) }) },
    {
      title: "",
      priority: 3,
      width: 21,
      growsTo: 200,
      draw: ({ result, queued }, width) =>
        result ? resultLine(result, width) : progressLine(queued, width, state.unicode),
    },
  ];
}

export function paintQueue(surface: Surface, state: State): void {
  const rows = queueRows(state);
  const selected = selectedRow(state, rows);
  const shown = surface.height - 2;
  const first = firstShown(selected ? rows.indexOf(selected) : 0, shown, rows.length);
  const focused = state.focus === "queue";
  const { pauseReason } = state.queue;
  const corner = pauseReason
    ? [
        { text: pauseReason, style: DIM },
        { text: "paused", style: YELLOW | BOLD },
      ]
    : [];
  const inside = paintFrame(surface, {
    title: state.fleet
      ? `Queue of ${state.fleet.current.name}${(state.fleet.current.trouble ?? state.fleet.current.absence) ? ": not known now" : ""}`
      : "Queue",
    target: { pane: "queue" },
    corner,
    footer: scrollFooter(first, shown, rows.length),
    focused,
  });
  if (rows.length > 0) {
    paintTable(inside, {
      columns: columns(state),
      rows: rows.slice(first, first + shown),
      targetOf: ({ order: { id } }) => ({ pane: "queue", id }),
      selected: focused ? selected : undefined,
      focused,
      header: false,
    });
  } else if (state.replay) paintHint(inside, "A replay starts no runs.");
  else if (state.snapshot)
    paintHint(
      inside,
      state.fleet?.current.trouble ??
        state.fleet?.current.absence ??
        (state.readonly
          ? "No runs yet."
          : "No runs yet. Press r to start a benchmark on the selected device, or a to choose one."),
    );
}
