// Charts that share one axis of time, so that a job's loss and pace line up with its cards' readings.
import { formatElapsed } from "../../core/units.ts";
import { plot } from "../paint/plot.ts";
import { heading } from "../paint/text.ts";
import type { Line } from "../screen/grid.ts";
import { DIM } from "../screen/style.ts";

const LABEL_COLUMNS = 9;
const AXIS_COLUMNS = LABEL_COLUMNS + 3;

export interface TimeSeries {
  title: string;
  points: { atSeconds: number; value: number | null }[];
  label(value: number): string;
  most?: number;
}

function chart({ title, points, label, most }: TimeSeries, spanSeconds: number, width: number, height: number): Line[] {
  const columns = width - AXIS_COLUMNS;
  const sums = new Map<number, number[]>();
  for (const { atSeconds, value } of points) {
    const column = Math.max(0, Math.min(columns - 1, Math.floor((atSeconds / spanSeconds) * columns)));
    if (value !== null && Number.isFinite(value)) sums.set(column, [...(sums.get(column) ?? []), value]);
  }
  if (sums.size < 2) return [];
  const [first, last] = [Math.min(...sums.keys()), Math.max(...sums.keys())];
  const values: number[] = [];
  for (let column = first; column <= last; column++) {
    const own = sums.get(column);
    values.push(own ? own.reduce((sum, value) => sum + value) / own.length : (values.at(-1) as number));
  }
  const lines = plot(values, width, height, label, most, LABEL_COLUMNS);
  return [...heading(title), ...lines.map((line) => line.toSpliced(1, 0, { text: " ".repeat(first) }))];
}

/** A series is drawn only over the part of the span that it covers. */
export function chartsOverTime(all: readonly TimeSeries[], spanSeconds: number, width: number, height = 4): Line[] {
  const lines =
    spanSeconds > 0 && width > 2 * AXIS_COLUMNS ? all.flatMap((each) => chart(each, spanSeconds, width, height)) : [];
  const axis = `${" ".repeat(AXIS_COLUMNS - 1)}start${formatElapsed(spanSeconds).padStart(width - AXIS_COLUMNS - 5)}`;
  return lines.length > 0 ? [...lines, [{ text: axis, style: DIM }]] : [];
}
