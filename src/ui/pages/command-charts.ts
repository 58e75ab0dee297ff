// A command's loss and pace, over the same time as its cards' readings.
import type { Order, Progress } from "../../core/job.ts";
import type { Result, TimelinePoint } from "../../core/result.ts";
import { formatBytes, formatNumber, formatSeconds, formatWhole } from "../../core/units.ts";
import type { Curve } from "../../core/why.ts";
import { chartsOverTime, type TimeSeries } from "../figures/over-time.ts";
import type { Line } from "../screen/grid.ts";
import type { State } from "../state/state.ts";

const percent = (value: number): string => formatWhole(value, "%");

/** Each by its name in a result's timeline, and in the screen's history. */
const READINGS: (Omit<TimeSeries, "points"> & { stored: keyof TimelinePoint; live: string })[] = [
  { title: "GPU busy", stored: "gpuPercent", live: "utilizationPercent", label: percent, most: 100 },
  { title: "GPU memory", stored: "gpuMemoryBytes", live: "memoryUsedBytes", label: formatBytes },
  { title: "Power", stored: "powerWatts", live: "powerWatts", label: (value) => formatWhole(value, " W") },
  {
    title: "Temperature",
    stored: "temperatureCelsius",
    live: "temperatureCelsius",
    label: (value) => formatWhole(value, "°C"),
  },
  { title: "Clock", stored: "clockMhz", live: "clockMhz", label: (value) => formatWhole(value, " MHz") },
  { title: "The machine's CPU", stored: "cpuPercent", live: "", label: percent, most: 100 },
];

function progressSeries(curve: Curve | undefined): TimeSeries[] {
  const points = curve?.points ?? [];
  const paces = points.map(({ atSeconds, step }, at) => {
    const before = points[at - 1];
    const made = (step ?? 0) - (before?.step ?? Number.POSITIVE_INFINITY);
    return { atSeconds, value: before && made > 0 ? (atSeconds - before.atSeconds) / made : null };
  });
  return [
    { title: "Loss", points: points.map(({ atSeconds, loss }) => ({ atSeconds, value: loss })), label: formatNumber },
    { title: "Step time", points: paces, label: formatSeconds },
  ];
}

export function endedCommandCharts({ detail: { curve, timeline }, measuredSeconds }: Result, width: number): Line[] {
  const readings = READINGS.map(({ stored, ...series }) => ({
    ...series,
    points: timeline.map((point) => ({ atSeconds: point.atSeconds, value: point[stored] as number | null })),
  }));
  return chartsOverTime(
    [...progressSeries(curve), ...readings],
    measuredSeconds ?? timeline.at(-1)?.atSeconds ?? 0,
    width,
  );
}

export function runningCommandCharts(
  { device }: Order,
  { curve, startedAt }: Progress,
  { history }: State,
  width: number,
): Line[] {
  const period = { fromMs: Date.parse(startedAt), toMs: Date.now() };
  const spanSeconds = (period.toMs - period.fromMs) / 1000;
  const readings = READINGS.map(({ live, ...series }) => ({
    ...series,
    points: (device.kind === "gpu" ? history.values(device.id, live, period, width).means : []).map((value, at) => ({
      atSeconds: ((at + 0.5) / width) * spanSeconds,
      value,
    })),
  }));
  return chartsOverTime([...progressSeries(curve), ...readings], spanSeconds, width);
}
