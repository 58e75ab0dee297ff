import asciichart from "asciichart";
import type { Line } from "../screen/grid.ts";
import { CYAN, DIM } from "../screen/style.ts";

/** Exactly `count` values: means of neighbours when there are more, and each repeated when there are fewer. */
function resample(values: readonly number[], count: number): number[] {
  return Array.from({ length: count }, (_, column) => {
    const from = Math.floor((column * values.length) / count);
    const part = values.slice(from, Math.max(from + 1, Math.floor(((column + 1) * values.length) / count)));
    return part.reduce((sum, value) => sum + value, 0) / part.length;
  });
}

/** A line chart with a labelled axis. Unknown values are left out, and fewer than two known ones make no chart. */
export function plot(
  series: readonly (number | null)[],
  width: number,
  height: number,
  label: (value: number) => string,
  /** What no value can pass, such as 100%. */
  most: number = Number.POSITIVE_INFINITY,
  /** With this, each value has one column, and the labels this many. */
  labelColumns?: number,
): Line[] {
  const known = series.filter((value): value is number => Number.isFinite(value));
  const labelWidth =
    labelColumns ?? Math.max(...[Math.min(...known), Math.max(...known)].map((value) => label(value).length)) + 2;
  if (known.length < 2 || width - labelWidth < 8) return [];
  const values = labelColumns ? known : resample(known, width - labelWidth - 3);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  // A flat series would collapse, and a hair of noise would fill the chart as if it mattered.
  const margin = Math.max(0, (Math.max(Math.abs(high), Math.abs(low)) * 0.05 || 1) - (high - low)) / 2;
  const [min, max] = [
    low >= 0 ? Math.max(0, low - margin) : low - margin,
    Math.max(high, Math.min(most, high + margin)),
  ];
  // asciichart rounds its bounds to whole rows, so it is given rows, and the labels are worked out from those.
  const rows = values.map((value) => ((value - min) / (max - min)) * height);
  const format = (row: number): string => label(min + (row / height) * (max - min)).padStart(labelWidth);
  return asciichart
    .plot(rows, { min: 0, max: height, height, offset: 2, format })
    .split("\n")
    .map((line) => {
      const axis = line.search(/[┤┼]/) + 1;
      return [
        {
          text: `${line
            .slice(0, axis - 1)
            .trim()
            .padStart(labelWidth)} ┤`,
          style: DIM,
        },
        { text: line.slice(axis), style: CYAN },
      ];
    });
}
