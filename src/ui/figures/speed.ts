import type { Result } from "../../core/result.ts";
import { formatNumber } from "../../core/units.ts";
import { HOW_TO_CHART, type SpeedBar, speedCharts } from "../../text/speed-charts.ts";
import { BLANK, heading, paragraph } from "../paint/text.ts";
import { clip, widthOf } from "../screen/cells.ts";
import type { Line } from "../screen/grid.ts";
import { CYAN, DIM, GREEN, YELLOW } from "../screen/style.ts";
import { barChartLines, pad } from "./bar-chart.ts";
import { sizeChartLines } from "./size-chart.ts";

const MOST_BAR_CELLS = 50;
const LEAST_BAR_CELLS = 24;

/** On a log scale, so that half the speed and twice the speed are bars of one length, on either side of 1×. */
function barLines(bars: readonly SpeedBar[], width: number, unicode: boolean): Line[] {
  const figure = ({ speedUp }: SpeedBar): string => `${formatNumber(speedUp)}×`;
  const widest = (text: (bar: SpeedBar) => string): number => Math.max(...bars.map((bar) => widthOf(text(bar))));
  const figureWidth = widest(figure);
  const [titleWidth, labelWidth] = [widest(({ title }) => title), widest(({ label }) => label)];
  const oneRow = titleWidth + labelWidth + figureWidth + LEAST_BAR_CELLS + 6 <= width;
  const nameWidth = oneRow ? titleWidth + labelWidth + 2 : Math.min(labelWidth + 2, Math.floor((width - 8) * 0.6));
  const cells = Math.max(2, Math.min(MOST_BAR_CELLS, width - nameWidth - figureWidth - 4));
  const logs = bars.map(({ speedUp }) => Math.log10(speedUp));
  const low = Math.min(0, ...logs);
  // A few percent should not fill the chart as if they mattered.
  const cellsPerDecade = cells / Math.max(1, Math.max(0, ...logs) - low);
  const left = Math.round(-low * cellsPerDecade);
  return bars.flatMap((bar, at) => {
    const log = logs[at] as number;
    const length = Math.min(log < 0 ? left : cells - left, Math.round(Math.abs(log) * cellsPerDecade));
    const fill = (bar.device.kind === "software" ? (unicode ? "░" : "=") : unicode ? "█" : "#").repeat(length);
    const row: Line = [
      { text: pad(oneRow ? `${pad(bar.title, titleWidth)}  ${bar.label}` : `  ${bar.label}`, nameWidth) },
      { text: ` ${figure(bar).padStart(figureWidth + 1)} ` },
      { text: (log < 0 ? fill : "").padStart(left), style: YELLOW },
      { text: "│", style: DIM },
      { text: log < 0 ? "" : fill, style: bar.device.kind === "gpu" ? GREEN : CYAN },
    ];
    return oneRow || bars[at - 1]?.title === bar.title ? [row] : [...paragraph(bar.title, width), row];
  });
}

/** Bars of speed-up over the CPU, and lines of time against size. Results come oldest first. */
export function speedChartLines(results: readonly Result[], width: number, unicode: boolean): Line[] {
  const { bars, sizeCharts, barCharts, notes } = speedCharts(results);
  const key = "The upright line is the CPU's speed, and slower is to its left. Log scale; each at its largest size.";
  const hint =
    sizeCharts.length > 0
      ? "A speed-up needs the same run on the CPU and on a GPU"
      : "Nothing to chart: that takes one workload on the CPU and on a GPU, or at several sizes";
  const lines = [
    ...(bars.length > 0
      ? [
          ...heading(clip("Speed-up over the CPU", width)),
          ...barLines(bars, width, unicode),
          ...paragraph(key, width, DIM),
        ]
      : []),
    ...barCharts.flatMap((chart) => barChartLines(chart, width, unicode)),
    ...sizeCharts.flatMap((chart) => sizeChartLines(chart, width)),
    ...(bars.length + barCharts.length > 0
      ? []
      : [BLANK, ...paragraph(`${hint}. Try \`${HOW_TO_CHART}\`, or --device cpu with no GPU.`, width)]),
    ...(notes.length > 0 ? [BLANK] : []),
    ...notes.flatMap((note) => paragraph(note, width, YELLOW)),
  ];
  return lines.slice(1);
}
