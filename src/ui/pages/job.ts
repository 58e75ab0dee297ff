import type { QueuedJob, Series } from "../../core/job.ts";
import { pictureText } from "../../core/picture.ts";
import type { Result, TimelinePoint } from "../../core/result.ts";
import { speedUpsOf } from "../../core/speed-up.ts";
import { formatBytes, formatNumber, formatRate, formatSeconds, formatWhole } from "../../core/units.ts";
import { jobTitle, orderFacts, resultFacts } from "../../text/result.ts";
import { describeSpeedUp } from "../../text/speed-up.ts";
import { jobFacts } from "../../text/why.ts";
import { distributionLines } from "../figures/distribution.ts";
import { repeatedLines } from "../figures/trend.ts";
import { rowById } from "../jobs/model.ts";
import { progressLine } from "../jobs/pane.ts";
import { plot } from "../paint/plot.ts";
import type { PageContent } from "../paint/text.ts";
import { BLANK, factLines, heading, paragraph } from "../paint/text.ts";
import type { Line } from "../screen/grid.ts";
import type { Page, State } from "../state/state.ts";
import { endedCommandCharts, runningCommandCharts } from "./command-charts.ts";
import { outputLines } from "./output.ts";

const PICTURE_COLUMNS = 56;
const LEAST_OUTPUT_ROWS = 6;

type Label = (value: number) => string;

const TIMELINES: [string, (point: TimelinePoint) => number | null, Label, most?: number][] = [
  ["GPU busy", (point) => point.gpuPercent, (value) => formatWhole(value, "%"), 100],
  ["Power", (point) => point.powerWatts, (value) => formatWhole(value, " W")],
  ["Temperature", (point) => point.temperatureCelsius, (value) => formatWhole(value, "°C")],
  ["Clock", (point) => point.clockMhz, (value) => formatWhole(value, " MHz")],
  ["CPU busy", (point) => point.cpuPercent, (value) => formatWhole(value, "%"), 100],
];

function section(
  title: string,
  values: readonly (number | null)[],
  width: number,
  height: number,
  label: Label,
  most?: number,
): Line[] {
  const lines = plot(values, width, height, label, most);
  return lines.length > 0 ? [...heading(title), ...lines] : [];
}

function labelFor(unit: string): Label {
  if (unit === "B" || unit === "bytes") return formatBytes;
  return (value) => (/^(FLOP|B)\/s$/.test(unit) ? formatRate(value, unit) : `${formatNumber(value)} ${unit}`.trim());
}

function seriesLines(series: readonly Series[], width: number): Line[] {
  return series.flatMap(({ name, unit, values }) => section(name, values, width, 5, labelFor(unit)));
}

function speedUpLines({ sweep, workload }: Result, results: readonly Result[], width: number): Line[] {
  const runs = results.filter((each) => sweep !== undefined && each.sweep === sweep && each.workload === workload);
  return speedUpsOf(runs)
    .map(describeSpeedUp)
    .flatMap(({ title, facts }) => [...heading(title), ...factLines(facts, width)]);
}

function pictureLines({ id, detail: { picture } }: Result, width: number): Line[] {
  if (!picture) return [];
  return [
    ...heading("Picture"),
    ...pictureText(picture, Math.min(PICTURE_COLUMNS, width)).map((text) => [{ text }]),
    ...paragraph(`\`gpubench-tui show ${id} --png FILE\` saves it in full.`, width),
  ];
}

/** The end of a command's output, in the rows that its facts and its charts leave. */
function withOutput(above: Line[], charts: Line[], state: State, id: string, width: number, height: number): Line[] {
  const rows = Math.max(LEAST_OUTPUT_ROWS, height - above.length - charts.length - 2);
  return [...above, ...heading("The end of its output"), ...outputLines(state, id, width).slice(-rows), ...charts];
}

function resultLines(result: Result, state: State, width: number, height: number): Line[] {
  const { results, unicode } = state;
  const { samplesSeconds, series, timeline } = result.detail;
  const facts = [...jobFacts(result.answer, result.output), ...resultFacts(result)];
  if (result.kind === "command")
    return withOutput(factLines(facts, width), endedCommandCharts(result, width), state, result.id, width, height);
  // The plot comes straight after the figures, so that a small terminal shows it without scrolling.
  const split = facts.findIndex(({ label }) => label === "Step") + 1 || facts.length;
  const aligned = facts.map((fact) => ({
    ...fact,
    label: fact.label.padEnd(Math.max(...facts.map(({ label }) => label.length))),
  }));
  const plots = [
    ...speedUpLines(result, results, width),
    ...pictureLines(result, width),
    ...seriesLines(series, width),
    ...section("Time for a step, sample by sample", samplesSeconds, width, 6, formatSeconds),
  ];
  const span = formatSeconds(timeline.at(-1)?.atSeconds ?? null);
  return [
    ...factLines(aligned.slice(0, split), width),
    ...plots,
    ...(plots.length > 0 ? [BLANK] : []),
    ...factLines(aligned.slice(split), width),
    ...distributionLines(samplesSeconds, width, unicode),
    ...TIMELINES.flatMap(([name, read, label, most]) =>
      section(`${name}, over the job's ${span}`, timeline.map(read), width, 4, label, most),
    ),
  ];
}

function queuedLines(queued: QueuedJob, state: State, width: number, height: number): Line[] {
  const { job } = queued;
  const progress = queued.status === "running" ? queued.progress : null;
  const lines = [
    ...factLines([...jobFacts(progress?.answer, progress?.output), ...orderFacts(queued.job)], width),
    BLANK,
    progressLine(queued, width, state.unicode),
    ...seriesLines(progress?.series ?? [], width),
    ...section("Time for a step, in the latest samples", progress?.samplesSeconds ?? [], width, 6, formatSeconds),
  ];
  if (!job.command) return lines;
  return withOutput(
    lines,
    progress ? runningCommandCharts(job, progress, state, width) : [],
    state,
    job.id,
    width,
    height,
  );
}

export function jobPage(
  state: State,
  { id, repeats }: Extract<Page, { kind: "job" }>,
  width: number,
  height: number,
): PageContent {
  const row = rowById(state, id);
  if (!row || row.check)
    return {
      title: "Run",
      lines: paragraph(`It is no longer in the list. \`gpubench-tui show ${id}\` prints it.`, width),
    };
  return {
    title: jobTitle(row.order),
    lines: row.result
      ? [...resultLines(row.result, state, width, height), ...repeatedLines(repeats, width)]
      : queuedLines(row.queued, state, width, height),
  };
}
