// Small charts of how one run went. A reading that is missing is a gap, and one that was never known has no chart.
import { scaleLinear } from "d3-scale";
import { line } from "d3-shape";
import type { Result, TimelinePoint } from "../../core/result.ts";
import { formatBytes, formatNumber, formatRate, formatSeconds, formatWhole } from "../../core/units.ts";
import { COLORS, clipped, type Figure, gridLine, MUTED, text } from "./figure.ts";
import { markup } from "./markup.ts";

const [WIDTH, HEIGHT] = [284, 128];
const [LEFT, RIGHT, TOP, BOTTOM] = [76, WIDTH - 6, 26, HEIGHT - 22];
const MOST_SERIES = 6;

type Point = [x: number, y: number | null];
type Reading = Exclude<keyof TimelinePoint, "atSeconds" | "throttleReasons">;

interface Panel {
  title: string;
  points: Point[];
  label(value: number): string;
  /** The axis reaches at least this. */
  full?: number;
  ends: [string, string];
  shaded?: [from: number, to: number];
}

const whole =
  (unit: string) =>
  (value: number): string =>
    formatWhole(value, unit);

const READINGS: [Reading, string, Panel["label"], full?: number][] = [
  ["gpuPercent", "GPU busy", whole("%"), 100],
  ["powerWatts", "Power", whole(" W")],
  ["temperatureCelsius", "Temperature", whole("°C")],
  ["clockMhz", "Clock", whole(" MHz")],
  ["gpuMemoryBytes", "GPU memory", formatBytes],
  ["cpuPercent", "CPU busy", whole("%"), 100],
  ["hostMemoryBytes", "Host memory", formatBytes],
];

function panelFigure({ title, points, label, full = 0, ends, shaded }: Panel): Figure[] {
  const values = points.flatMap(([, value]) => value ?? []);
  if (values.length === 0) return [];
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), full) || 1;
  const x = scaleLinear([0, points.at(-1)?.[0] || 1], [LEFT, RIGHT]).clamp(true);
  const y = scaleLinear([low, high], [BOTTOM, TOP]);
  const path = line<Point>(
    ([at]) => x(at),
    ([, value]) => y(value ?? 0),
  )
    .defined(([, value]) => value !== null)
    .digits(1);
  const small = { color: MUTED, size: 10 };
  const body = [
    text(0, 13, clipped(title, WIDTH)),
    shaded &&
      markup`<rect x="${x(shaded[0])}" y="${TOP}" width="${Math.max(0, x(shaded[1]) - x(shaded[0]))}" height="${BOTTOM - TOP}" fill="#eef4fa"/>`,
    [low, high].map((value) => [
      gridLine(LEFT, y(value), RIGHT, y(value)),
      text(LEFT - 5, y(value) + 4, label(value), { ...small, anchor: "end" }),
    ]),
    text(LEFT, BOTTOM + 14, ends[0], small),
    text(RIGHT, BOTTOM + 14, ends[1], { ...small, anchor: "end" }),
    // Round caps make a dot of a reading that stands alone.
    markup`<path d="${path(points)}" fill="none" stroke="${COLORS[0]}" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/>`,
  ];
  return [{ label: title, width: WIDTH, height: HEIGHT, body }];
}

function inOrder(title: string, values: readonly (number | null)[], label: Panel["label"]): Panel {
  return { title, label, points: values.map((value, at) => [at, value]), ends: ["first", "last"] };
}

function unitLabel(unit: string): Panel["label"] {
  if (unit === "B") return formatBytes;
  return (value) => (unit.endsWith("/s") ? formatRate(value, unit) : clipped(`${formatNumber(value)} ${unit}`, LEFT));
}

function panelsOf({ detail }: Result): Panel[] {
  const { timeline, series, samplesSeconds, measuredFromSeconds: from, measuredToSeconds: to } = detail;
  const readings = READINGS.map(
    ([reading, title, label, full]): Panel => ({
      title,
      label,
      full,
      points: timeline.map((point) => [point.atSeconds, point[reading] ?? null]),
      ends: ["0 s", formatSeconds(timeline.at(-1)?.atSeconds ?? null)],
      shaded: from === null || to === null ? undefined : [from, to],
    }),
  );
  return [
    inOrder("Time for a step, sample by sample", samplesSeconds, formatSeconds),
    ...series.slice(0, MOST_SERIES).map(({ name, unit, values }) => inOrder(name, values, unitLabel(unit))),
    ...readings,
  ];
}

/** Each chart has the scale that its like in all of `beside` needs. On a scale of its own, a slow card looks like the rest. */
export function timelineFigures(result: Result, beside: readonly Result[] = []): Figure[] {
  const others = beside.flatMap(panelsOf);
  return panelsOf(result).flatMap((panel) => {
    const values = others.flatMap(({ title, points }) => (title === panel.title ? points : []));
    return panelFigure({
      ...panel,
      full: values.reduce((most, [, value]) => Math.max(most, value ?? 0), panel.full ?? 0),
    });
  });
}
