// The run as rows of text on one time axis.

import { larger } from "../core/nullable-math.ts";
import { formatBytes, formatNumber, formatRate, formatSeconds, formatWhole } from "../core/units.ts";
import { attributedGpus, busyOf, memoryOf } from "./gpu-figures.ts";
import type { Report } from "./report.ts";

/** The first is for none at all. An unknown reading is a blank. */
const LEVELS = { unicode: [..."_▁▂▃▄▅▆▇█"], ascii: [..."_.:-=+*%#"] };

interface Series {
  label: string;
  points: { atSeconds: number; value: number | null }[];
  /** The least that a full cell stands for. */
  floor: number;
  format(value: number): string;
}

function seriesOf({ timeline, gpus }: Report): Series[] {
  const from = <T extends { atSeconds: number }>(points: T[], read: (point: T, earlier?: T) => number | null) =>
    points.map((point, at) => ({ atSeconds: point.atSeconds, value: read(point, points[at - 1]) }));
  const rate = (key: "cpuSeconds" | "readBytes"): Series["points"] =>
    from(timeline, (point, earlier) => {
      const [total, seconds] = [point[key], point.atSeconds - (earlier?.atSeconds ?? 0)];
      return total === null || seconds <= 0 ? null : (total - (earlier?.[key] ?? 0)) / seconds;
    });
  const bytesPerSecond = { floor: 1e6, format: (value: number) => formatRate(value, "B/s") };
  const bytes = { floor: 1, format: formatBytes };
  return [
    { label: "CPU", points: rate("cpuSeconds"), floor: 1, format: (cores) => `${formatNumber(cores)} cores` },
    { label: "Memory", points: from(timeline, (point) => point.memoryBytes), ...bytes },
    ...(timeline.at(-1)?.readBytes ? [{ label: "Disk reads", points: rate("readBytes"), ...bytesPerSecond }] : []),
    ...attributedGpus(gpus).flatMap(({ index, timeline: points, busyScope, memoryScope }): Series[] => [
      { label: `GPU ${index} busy`, points: from(points, busyOf(busyScope)), floor: 100, format: (top) => `${top}%` },
      { label: `GPU ${index} memory`, points: from(points, memoryOf(memoryScope)), ...bytes },
      {
        label: `GPU ${index} PCIe`,
        points: from(points, (point) => larger(point.toGpuBytesPerSecond, point.fromGpuBytesPerSecond)),
        ...bytesPerSecond,
      },
      {
        label: `GPU ${index} power`,
        points: from(points, (point) => point.powerWatts),
        floor: 1,
        format: (watts) => formatWhole(watts, " W"),
      },
    ]),
  ];
}

/** The mean of the readings in each column. A column without one belongs to the next, which describes that time. */
function columnsOf({ points }: Series, wallSeconds: number, width: number): (number | null)[] {
  return Array.from({ length: width }, (_, column) => {
    const [from, to] = [(column * wallSeconds) / width, ((column + 1) * wallSeconds) / width];
    const inside = points.filter(({ atSeconds }) => atSeconds > from && atSeconds <= to);
    const chosen = inside.length > 0 ? inside : points.filter(({ atSeconds }) => atSeconds > to).slice(0, 1);
    const values = chosen.flatMap(({ value }) => value ?? []);
    return values.length === 0 ? null : values.reduce((sum, value) => sum + value, 0) / values.length;
  });
}

/** Rows of a label, a chart and what a full cell stands for, and then the axis. None without two readings. */
export function timelineRows(report: Report, width: number, unicode: boolean): string[][] {
  if (report.timeline.length < 2) return [];
  const levels = unicode ? LEVELS.unicode : LEVELS.ascii;
  const rows = seriesOf(report).flatMap((series) => {
    const values = columnsOf(series, report.wallSeconds, width);
    if (values.every((value) => value === null)) return [];
    const top = Math.max(series.floor, ...values.map((value) => value ?? 0));
    const level = (value: number): number => (value > 0 ? Math.max(1, Math.round((value / top) * 8)) : 0);
    const cells = values.map((value) => (value === null ? " " : levels[level(value)]));
    return [[series.label, cells.join(""), `0 to ${series.format(top)}`]];
  });
  return [...rows, ["", `0${formatSeconds(report.wallSeconds).padStart(width - 1)}`, ""]];
}
