import type { Verdict } from "../../core/check.ts";
import { deviceLabel } from "../../core/device.ts";
import type { QueuedJob } from "../../core/job.ts";
import { grouped } from "../../core/pairing.ts";
import type { Result, Status } from "../../core/result.ts";
import { joined, plural } from "../../core/strings.ts";
import { formatElapsed } from "../../core/units.ts";
import { VERDICT_TONE, WORST_FIRST, word } from "../../text/check.ts";
import { devicesLabel } from "../../text/command.ts";
import { indexRanges } from "../../text/program.ts";
import { activity, troubleOf } from "../../text/queued.ts";
import { jobTitle, outcome, STATUS_TONE } from "../../text/result.ts";
import { bar } from "../paint/bar.ts";
import { type Frame, firstShown, paintEmpty, paintFrame, scrollFooter } from "../paint/frame.ts";
import { type Column, paintTable } from "../paint/table.ts";
import { clip } from "../screen/cells.ts";
import type { Line, Span, Surface } from "../screen/grid.ts";
import { BOLD, CYAN, DIM, INVERSE, MAGENTA, toneStyle, YELLOW } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import { endedCommandLine, runningCommandLine } from "./command-line.ts";
import { type CheckRow, currentCommands, type QueueRow, queueRows, selectedRow } from "./model.ts";

const SIGN: Record<Status, string> = { ok: "✓", wrong: "✗", failed: "✗", skipped: "-", stopped: "■" };

/** Its status, or its letter when it is marked for a comparison. */
function resultSign({ id, status, output }: Result, { marked }: State): Span {
  const letter = "AB"[marked.findIndex((each) => each.id === id)];
  if (!letter && status === "ok" && output?.lossIsNan) return { text: "!", style: YELLOW };
  return letter
    ? { text: letter, style: CYAN | INVERSE }
    : { text: SIGN[status], style: toneStyle(STATUS_TONE[status]) };
}

const VERDICT_SIGN: Record<Verdict, string> = { pass: "✓", warn: "!", fail: "✗", "not-judged": "-" };

export function rowSign({ result, queued, check }: QueueRow, state: State): Span {
  if (result) return resultSign(result, state);
  const verdict = check?.state?.status === "finished" && check.state.report.verdict;
  if (verdict) return { text: VERDICT_SIGN[verdict], style: toneStyle(VERDICT_TONE[verdict]) };
  if (queued && troubleOf(queued)) return { text: "▶", style: YELLOW };
  return check?.unfinished || queued?.status === "running" ? { text: "▶", style: MAGENTA } : { text: "·", style: DIM };
}

export const rowTitle = ({ order, check }: QueueRow): string => (check ? "check" : jobTitle(order));

export function rowDevices({ order, check }: QueueRow): string {
  if (!check) return clip(devicesLabel(order), 14);
  const checked = check.state?.status === "finished" ? check.state.report.devices : undefined;
  const devices = checked ?? check.orders.flatMap((each) => each.devices);
  const indexes = devices.flatMap(({ index }) => index ?? []);
  return indexes.length > 1 ? clip(`GPU ${indexRanges(indexes)}`, 14) : deviceLabel(order.device);
}

function checkLine({ state, orders, unfinished }: CheckRow, width: number, unicode: boolean): Line {
  if (state?.status === "running") {
    const text = clip(`${state.activity} `, width);
    return [
      { text, style: MAGENTA },
      ...bar(100 * state.fraction, Math.min(24, width - text.length), MAGENTA, unicode),
    ];
  }
  if (!state) return [{ text: unfinished ? "waiting" : plural(orders.length, "job"), style: DIM }];
  const { devices, verdict } = state.report;
  const parts = WORST_FIRST.map((each) => {
    const indexes = devices.flatMap((device) => (device.verdict === each ? (device.index ?? []) : []));
    return (
      indexes.length > 0 && (each === "fail" ? `GPU ${indexRanges(indexes)} failed` : `${indexes.length} ${word(each)}`)
    );
  });
  const ofMachine = !devices.some((device) => device.verdict === verdict) && `machine: ${word(verdict)}`;
  return [{ text: clip(joined([ofMachine, ...parts]), width), style: toneStyle(VERDICT_TONE[verdict]) }];
}

export function rowOutcome({ result, queued, check }: QueueRow, width: number, unicode: boolean): Line {
  if (check) return checkLine(check, width, unicode);
  if (result?.kind === "command") return endedCommandLine(result, width, unicode);
  return result ? resultLine(result, width) : progressLine(queued, width, unicode);
}

export function progressLine(queued: QueuedJob, width: number, unicode: boolean): Line {
  if (queued.status === "waiting")
    return [{ text: clip(activity(queued), width), style: queued.paused ? YELLOW : DIM }];
  const { progress } = queued;
  if (progress && queued.job.command) return runningCommandLine(queued, progress, width, unicode);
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

/** A long name must leave room for what became of the run. */
const NAME_SHARE = 0.4;

function columns(state: State, width: number): Column<QueueRow>[] {
  return [
    { title: "", priority: 5, cell: (row) => rowSign(row, state) },
    {
      title: "",
      priority: 4,
      shrinksTo: 12,
      cell: (row) => ({ text: clip(rowTitle(row), row.order.command ? Math.floor(width * NAME_SHARE) : width) }),
    },
    { title: "", priority: 2, cell: (row) => ({ text: rowDevices(row) }) },
    {
      title: "",
      priority: 3,
      width: 21,
      growsTo: 200,
      draw: (row, room) => rowOutcome(row, room, state.unicode),
    },
  ];
}

function stateOf({ result, queued }: QueueRow): string {
  if (result) return result.status !== "ok" ? result.status : result.output?.lossIsNan ? "nan" : "done";
  if (queued?.status !== "running") return "waiting";
  return queued.progress?.answer?.cause === "stuck" ? "stuck" : "running";
}

/** `sweep-a: 2 running, 1 done, 2 failed, 3 waiting` */
function tally(rows: readonly QueueRow[]): Line {
  if (rows.length < 2) return [];
  const [tag, otherTag] = new Set(rows.map(({ order }) => order.tag));
  const counts = [...grouped(rows, stateOf)].map(([words, all]) => `${all.length} ${words}`).join(", ");
  return [{ text: joined([otherTag === undefined && tag && clip(tag, 20), counts], ": "), style: DIM }];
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
    : tally(currentCommands(state));
  const frame: Frame = {
    title: state.fleet
      ? `Queue of ${state.fleet.current.name}${(state.fleet.current.trouble ?? state.fleet.current.absence) ? ": not known now" : ""}`
      : "Queue",
    target: { pane: "queue" },
    corner,
    footer: scrollFooter(first, shown, rows.length),
    focused,
  };
  if (rows.length > 0) {
    paintTable(paintFrame(surface, frame), {
      columns: columns(state, surface.width),
      rows: rows.slice(first, first + shown),
      targetOf: ({ order: { id } }) => ({ pane: "queue", id }),
      selected: focused ? selected : undefined,
      focused,
      header: false,
    });
  } else paintEmpty(surface, frame, whyEmpty(state));
}

function whyEmpty({ replay, snapshot, fleet, readonly }: State): string {
  if (replay) return "A replay starts no runs.";
  if (!snapshot) return "";
  const start = readonly ? "" : " r runs a benchmark, and ! a command of your own.";
  return fleet?.current.trouble ?? fleet?.current.absence ?? `No runs yet.${start}`;
}
