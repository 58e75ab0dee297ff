import { type BarChart, shareOf } from "../../text/bar-charts.ts";
import { BLANK, paragraph } from "../paint/text.ts";
import { clip, widthOf } from "../screen/cells.ts";
import type { Line } from "../screen/grid.ts";
import { BOLD, CYAN, DIM, GREEN } from "../screen/style.ts";

const MOST_BAR_CELLS = 30;
const LEAST_BAR_CELLS = 6;
const BEST = " best";

export const pad = (text: string, width: number): string =>
  clip(text, width) + " ".repeat(Math.max(0, width - widthOf(text)));

/** Its columns stand side by side where they fit, and else one under another. */
export function barChartLines(chart: BarChart, width: number, unicode: boolean): Line[] {
  const { title, columns, rows } = chart;
  const labelOf = ({ label, best }: BarChart["rows"][number], room: number): string =>
    best ? clip(label, room - BEST.length) + BEST : label;
  const labelWidth = Math.min(width >> 1, Math.max(...rows.map((row) => widthOf(labelOf(row, width)))));
  const textWidth = Math.max(...rows.flatMap(({ cells }) => cells.map(({ text }) => widthOf(text))));
  const roomFor = (count: number): number => Math.floor((width - labelWidth) / count) - 2;
  const all = [...columns.keys()];
  const bands = roomFor(all.length) > textWidth + LEAST_BAR_CELLS ? [all] : all.map((column) => [column]);
  const lines = bands.flatMap((band): Line[] => {
    const room = Math.min(roomFor(band.length), textWidth + 1 + MOST_BAR_CELLS);
    const cells = Math.max(0, room - textWidth - 1);
    const names = band.map((column) => `  ${pad(columns[column]?.name ?? "", room)}`);
    return [
      [{ text: " ".repeat(labelWidth) + names.join(""), style: DIM }],
      ...rows.map(
        (row): Line => [
          { text: pad(labelOf(row, labelWidth), labelWidth), ...(row.best && { style: BOLD }) },
          ...band.flatMap((column) => [
            { text: `  ${pad(`${row.cells[column]?.text}`.padStart(textWidth), room - cells)}` },
            {
              text: pad((unicode ? "█" : "#").repeat(Math.ceil(shareOf(chart, row, column) * cells)), cells),
              style: row.best ? GREEN : CYAN,
            },
          ]),
        ],
      ),
    ];
  });
  return [BLANK, ...paragraph(title, width, BOLD), ...lines];
}
