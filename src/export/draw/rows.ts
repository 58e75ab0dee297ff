// Charts with a row for each run.

import { scaleLog } from "d3-scale";
import { decidingOf } from "../../core/compare.ts";
import type { Comparison } from "../../core/pairing.ts";
import type { Result } from "../../core/result.ts";
import { joined } from "../../core/strings.ts";
import { formatNumber, formatSeconds } from "../../core/units.ts";
import { tagName } from "../../text/bar-charts.ts";
import { MOST, runnerLabel, type SpeedBar } from "../../text/speed-charts.ts";
import { runTitle } from "../report-text.ts";
import {
  COLORS,
  clipped,
  type Figure,
  gridLine,
  heading,
  INK,
  MUTED,
  paragraph,
  ROW,
  stacked,
  text,
  textWidth,
  WIDTH,
} from "./figure.ts";
import { type LogAxis, logAxis } from "./log-axis.ts";
import { type Content, markup } from "./markup.ts";

const MOST_NAME_WIDTH = 270;
const FIGURE_WIDTH = 76;
/** A ratio's axis goes at least this far each way, so that a percent or two never fills it. */
const LEAST_REACH = 1.5;

interface Row {
  title: string;
  label: string;
  figure: string;
  draw(axis: LogAxis, middle: number): Content;
}

function rowsFigure(
  rows: readonly Row[],
  axisOver: (range: [number, number]) => LogAxis,
  tickLabel: (value: number) => string,
): Figure {
  const widest = (part: "title" | "label"): number =>
    Math.min(MOST_NAME_WIDTH, Math.max(...rows.map((row) => textWidth(row[part]))));
  const labelX = widest("title") + 12;
  const left = labelX + widest("label") + FIGURE_WIDTH + 12;
  const axis = axisOver([left, WIDTH - 28]);
  const bottom = rows.length * ROW + 8;
  const crowded = axis.ticks.length * 55 > WIDTH - left;
  const body = [
    axis.ticks.map((tick, at) => [
      gridLine(axis.at(tick), 4, axis.at(tick), bottom),
      !(crowded && at % 2 === 1) &&
        text(axis.at(tick), bottom + 15, tickLabel(tick), { anchor: "middle", color: MUTED }),
    ]),
    rows.map(({ title, label, figure, draw }, at) => {
      const middle = 6 + (at + 0.5) * ROW;
      return [
        text(0, middle + 4, clipped(title, MOST_NAME_WIDTH)),
        text(labelX, middle + 4, clipped(label, MOST_NAME_WIDTH), { color: MUTED }),
        text(left - 12, middle + 4, figure, { anchor: "end" }),
        draw(axis, middle),
      ];
    }),
  ];
  return { label: "", width: WIDTH, height: bottom + 24, body };
}

export function speedUpFigure(bars: readonly SpeedBar[]): Figure {
  const rows = bars.map(({ title, label, speedUp, device }): Row => {
    const color = COLORS[speedUp < 1 ? 1 : 0];
    const draw: Row["draw"] = ({ at }, middle) => [
      markup`<rect x="${Math.min(at(1), at(speedUp))}" y="${middle - 6}" width="${Math.abs(at(speedUp) - at(1))}" height="12" stroke="${color}" fill="${device.kind === "software" ? "none" : color}"/>`,
      gridLine(at(1), middle - ROW / 2, at(1), middle + ROW / 2, INK),
    ];
    return { title, label, figure: `${formatNumber(speedUp)}×`, draw };
  });
  return stacked([
    heading("Speed-up over the CPU"),
    rowsFigure(
      rows,
      (range) => logAxis([1, ...bars.map(({ speedUp }) => speedUp)], range),
      (tick) => `${Number(tick.toPrecision(1))}×`,
    ),
    paragraph("Log scale: left of 1× is slower than the CPU. Each is at the largest size that both ran."),
  ]);
}

/** Each ratio with its interval, against the line where both sides are as fast. */
export function ratioFigure({ a, b, compared }: Comparison): Figure[] {
  const pairs = compared.pairs.slice(0, MOST.bars).map((pair) => ({ ...pair, ...decidingOf(pair) }));
  if (pairs.length === 0) return [];
  const ends = pairs.flatMap(({ interval }) => [interval.low, 1 / interval.low, interval.high, 1 / interval.high]);
  const reach = Math.min(1e6, Math.max(LEAST_REACH, ...ends.filter(Number.isFinite)));
  const axisOver = (range: [number, number]): LogAxis => ({
    at: scaleLog([1 / reach, reach], range).clamp(true),
    ticks: [-1, -0.5, 0, 0.5, 1].map((power) => reach ** power),
  });
  const rows = pairs.map(({ b: [run], ratio, interval: { low, high }, verdict }): Row => {
    const color = { faster: COLORS[2], slower: COLORS[1], same: COLORS[0], unclear: MUTED }[verdict];
    const draw: Row["draw"] = ({ at }, middle) => [
      gridLine(at(1), middle - ROW / 2, at(1), middle + ROW / 2, INK),
      markup`<path d="M${at(Math.max(low, 1 / reach))} ${middle - 4}v8m0 -4H${at(Math.min(high, reach))}m0 -4v8" fill="none" stroke="${color}" stroke-width="2"/><circle cx="${at(ratio)}" cy="${middle}" r="4" fill="${color}"/>`,
    ];
    return { title: runTitle(run), label: `${runnerLabel(run)}: ${verdict}`, figure: `${formatNumber(ratio)}×`, draw };
  });
  const some =
    pairs.length < compared.pairs.length ? ` These are the first ${pairs.length} of ${compared.pairs.length}.` : "";
  return [
    stacked([
      heading(`Time of ${b} over that of ${a}`),
      rowsFigure(rows, axisOver, (tick) => `${formatNumber(tick)}×`),
      paragraph(
        `Left of 1× is faster. Each line is the 99% interval that the verdict rests on, on a log scale.${some}`,
      ),
    ]),
  ];
}

/** For runs that have nothing to be set against. Dots, since a bar on a log axis has no zero to start from. */
export function stepTimeFigure(results: readonly Result[]): Figure | null {
  const timed = results.flatMap((result) => {
    const median = result.seconds?.median ?? 0;
    return result.status === "ok" && median > 0 ? { result, median } : [];
  });
  const shown = timed.slice(-MOST.bars);
  if (shown.length === 0) return null;
  const manyTags = new Set(shown.map(({ result }) => result.tag)).size > 1;
  const rows = shown.map(
    ({ result, median }): Row => ({
      title: runTitle(result),
      label: joined([runnerLabel(result), manyTags && tagName(result)]),
      figure: formatSeconds(median),
      draw: ({ at }, middle) => markup`<circle cx="${at(median)}" cy="${middle}" r="5" fill="${COLORS[0]}"/>`,
    }),
  );
  const medians = shown.map(({ median }) => median);
  const which = shown.length < timed.length ? ` of the latest ${shown.length} runs` : "";
  return stacked([
    heading(`Median time for a step${which}, on a log scale`),
    rowsFigure(rows, (range) => logAxis(medians, range), formatSeconds),
  ]);
}
