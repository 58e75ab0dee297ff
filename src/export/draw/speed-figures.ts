import type { Result } from "../../core/result.ts";
import { speedCharts } from "../../text/speed-charts.ts";
import { barFigure } from "./bar-figure.ts";
import type { Figure } from "./figure.ts";
import { speedUpFigure, stepTimeFigure } from "./rows.ts";
import { sizeFigure } from "./size-figure.ts";

/** The charts of these results, and what must be said beside them. */
export function speedFigures(results: readonly Result[]): { figures: Figure[]; notes: string[] } {
  const { bars, sizeCharts, barCharts, notes } = speedCharts(results);
  const first = bars.length > 0 ? speedUpFigure(bars) : stepTimeFigure(results);
  return { figures: [...(first ? [first] : []), ...barCharts.map(barFigure), ...sizeCharts.map(sizeFigure)], notes };
}
