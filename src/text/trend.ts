// How things went over a run, in a line each, for where there is no chart.
import type { Result, TimelinePoint } from "../core/result.ts";
import { formatBytes, formatRate, formatWhole, UNKNOWN } from "../core/units.ts";
import type { Fact } from "./facts.ts";

const PARTS = 5;

function trend(label: string, values: readonly (number | null)[], format: (value: number) => string): Fact[] {
  if (values.length < PARTS || values.every((value) => value === null)) return [];
  const edge = (part: number): number => Math.floor((part * values.length) / PARTS);
  const parts = Array.from({ length: PARTS }, (_, part) => {
    const known = values.slice(edge(part), edge(part + 1)).filter((value) => value !== null);
    return known.length === 0 ? UNKNOWN : format(known.reduce((sum, value) => sum + value) / known.length);
  });
  return [{ label: "Over time", value: `${label}: ${parts.join(", ")}` }];
}

/** The mean of each fifth of the run, for a workload that follows a rate or a size. Heat and clocks go with a rate. */
export function trendFacts({ detail }: Result): Fact[] {
  const { series, timeline, measuredFromSeconds, measuredToSeconds } = detail;
  const own = series.flatMap(({ name, unit, values }) => {
    if (unit === "B") return trend(name, values, formatBytes);
    return unit === "FLOP/s" ? trend(name, values, (value) => formatRate(value, unit)) : [];
  });
  if (!series.some(({ unit }) => unit === "FLOP/s")) return own;
  const measured = timeline.filter(
    ({ atSeconds }) => atSeconds >= (measuredFromSeconds ?? 0) && atSeconds <= (measuredToSeconds ?? atSeconds),
  );
  const reading = (label: string, read: (point: TimelinePoint) => number | null, unit: string): Fact[] =>
    trend(label, measured.map(read), (value) => formatWhole(value, unit));
  return [
    ...own,
    ...reading("power", (point) => point.powerWatts, " W"),
    ...reading("temperature", (point) => point.temperatureCelsius, "°C"),
    ...reading("clock", (point) => point.clockMhz, " MHz"),
  ];
}
