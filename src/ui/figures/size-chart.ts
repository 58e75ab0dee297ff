// Time against size, on log axes. Each line has a mark of its own, so none depends on colour.

import { formatSeconds } from "../../core/units.ts";
import type { SizeChart } from "../../text/size-chart.ts";
import { BLANK, paragraph } from "../paint/text.ts";
import { wrap } from "../screen/cells.ts";
import type { Line, Span } from "../screen/grid.ts";
import { BLUE, BOLD, CYAN, DIM, GREEN, MAGENTA, YELLOW } from "../screen/style.ts";

const ROWS = 13;
const MOST_COLUMNS = 80;
const LEAST_COLUMNS = 12;
const MARKS = "ox+#@%&=sv";
const SHARED_MARK = "*";
const COLORS = [CYAN, GREEN, MAGENTA, YELLOW, BLUE];

const markOf = (at: number): Required<Span> => ({
  text: MARKS.charAt(at),
  style: (COLORS[at % COLORS.length] as number) | BOLD,
});

/** From a value to one of `cells` cells, and back. The range is at least a factor of two. */
function logAxis(values: readonly number[], cells: number): { cell(value: number): number; value(at: number): number } {
  const low = Math.min(...values);
  const span = Math.log(Math.max(2, Math.max(...values) / low));
  return {
    cell: (value) => (Math.log(value / low) / span) * (cells - 1),
    value: (at) => low * Math.exp((at / (cells - 1)) * span),
  };
}

/** The first labels win the room. */
function labelRow(labels: readonly [column: number, text: string][], columns: number): string {
  let row = " ".repeat(columns);
  for (const [column, text] of labels) {
    const from = Math.min(columns - text.length, Math.max(0, column - (text.length >> 1)));
    if (from >= 0 && row.slice(Math.max(0, from - 1), from + text.length + 1).trim() === "")
      row = row.slice(0, from) + text + row.slice(from + text.length);
  }
  return row.trimEnd();
}

function plotLines({ lines }: SizeChart, width: number): Line[] {
  const points = lines.flatMap((line) => line.points);
  const y = logAxis(
    points.map(({ seconds }) => seconds),
    ROWS,
  );
  const ticks = Array.from({ length: ROWS }, (_, row) => (row % 3 === 0 ? formatSeconds(y.value(row)) : ""));
  const margin = Math.max(...ticks.map((tick) => tick.length)) + 1;
  const columns = Math.min(MOST_COLUMNS, width - margin - 1);
  if (columns < LEAST_COLUMNS) return paragraph("The terminal is too narrow for this chart.", width, DIM);
  const sizes = [...new Set(points.map(({ size }) => size))].sort((a, b) => a - b);
  const x = logAxis(sizes, columns);
  const columnOf = (size: number): number => Math.round(x.cell(size));
  const grid = ticks.map(() => new Array<Span>(columns).fill({ text: " " }));
  const put = (column: number, row: number, span: Span): void => void grid[Math.round(row)]?.splice(column, 1, span);

  const crossovers = lines.flatMap(({ crossover }) => crossover ?? []);
  for (const size of crossovers) for (const row of grid.keys()) put(columnOf(size), row, { text: ":", style: DIM });
  for (const [at, line] of lines.entries()) {
    const dot = { text: "·", style: markOf(at).style & ~BOLD };
    for (const [index, to] of line.points.entries()) {
      const from = line.points[index - 1] ?? to;
      const [start, end] = [columnOf(from.size), columnOf(to.size)];
      const rise = (y.cell(to.seconds) - y.cell(from.seconds)) / (end - start);
      for (let column = Math.min(start, end) + 1; column < Math.max(start, end); column++)
        put(column, y.cell(from.seconds) + rise * (column - start), dot);
    }
  }
  const owners = new Map<string, number>();
  let shared = false;
  for (const [at, line] of lines.entries()) {
    for (const { size, seconds } of line.points) {
      const [column, row] = [columnOf(size), Math.round(y.cell(seconds))];
      const owner = owners.get(`${column} ${row}`) ?? at;
      owners.set(`${column} ${row}`, owner);
      shared ||= owner !== at;
      put(column, row, owner === at ? markOf(at) : { text: SHARED_MARK, style: BOLD });
    }
  }

  const under = (labels: [number, string][], style: number): Line => [
    { text: " ".repeat(margin + 1) + labelRow(labels, columns), style },
  ];
  const labelled = [...crossovers, ...sizes.slice(-1), ...sizes];
  const axis = Array.from({ length: columns }, (_, column) =>
    crossovers.some((size) => columnOf(size) === column) ? "▲" : "─",
  );
  return [
    ...grid.map((row, at): Line => [{ text: `${ticks[at]} │`.padStart(margin + 1), style: DIM }, ...row]).reverse(),
    [{ text: `${" ".repeat(margin)}╰${axis.join("")}`, style: DIM }],
    under(
      labelled.map((size) => [columnOf(size), String(size)]),
      DIM,
    ),
    ...(crossovers.length > 0 ? paragraph("▲ the crossover: the first size measured past it", width, DIM) : []),
    ...(shared ? paragraph(`${SHARED_MARK} several at one spot`, width, DIM) : []),
  ];
}

export function sizeChartLines(chart: SizeChart, width: number): Line[] {
  const legend = chart.lines.flatMap(({ label, verdict, points }, at) =>
    [verdict ? `${label}: ${verdict}` : label, ...points.flatMap(({ words }) => words ?? [])]
      .flatMap((text) => wrap(text, width - 2))
      .map((text, row): Line => [row === 0 ? markOf(at) : { text: " " }, { text: ` ${text}` }]),
  );
  const title = `${chart.title}: ${chart.time ?? "time for a step"} against ${chart.axis}, on log axes`;
  return [BLANK, ...paragraph(title, width, BOLD), ...plotLines(chart, width), ...legend];
}
