import { type BarChart, shareOf } from "../../text/bar-charts.ts";
import { COLORS, clipped, type Figure, heading, MUTED, ROW, stacked, text, textWidth, WIDTH } from "./figure.ts";
import { markup } from "./markup.ts";

const MOST_LABEL_WIDTH = 240;
const GAP = 12;

export function barFigure(chart: BarChart): Figure {
  const { title, columns, rows } = chart;
  const labels = rows.map(({ label, best }) => clipped(best ? `${label} (best)` : label, MOST_LABEL_WIDTH));
  const left = Math.max(...labels.map(textWidth)) + 2 * GAP;
  const room = (WIDTH - left) / columns.length;
  const body = [
    labels.map((label, at) => text(0, (at + 1.7) * ROW, label)),
    columns.map(({ name }, column) => {
      const x = left + column * room;
      const figureWidth = Math.max(...rows.map(({ cells }) => textWidth(cells[column]?.text ?? "")));
      return [
        text(x, 0.7 * ROW, name, { color: MUTED }),
        rows.map((row, at) => [
          text(x + figureWidth, (at + 1.7) * ROW, row.cells[column]?.text ?? "", { anchor: "end" }),
          markup`<rect x="${x + figureWidth + GAP}" y="${(at + 1.2) * ROW}" width="${shareOf(chart, row, column) * Math.max(0, room - figureWidth - 3 * GAP)}" height="12" fill="${COLORS[row.best ? 2 : 0]}"/>`,
        ]),
      ];
    }),
  ];
  return stacked([heading(title), { label: "", width: WIDTH, height: (rows.length + 1.5) * ROW, body }]);
}
