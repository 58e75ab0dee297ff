// Lays charts out over a space.
import type { Figure } from "../paint/text.ts";
import type { Surface } from "../screen/grid.ts";
import type { State } from "../state/state.ts";
import { type Chart, paintChart } from "./chart.ts";

/** With its border. */
export const LEAST_TILE = { columns: 19, rows: 5 };
/** A chart reads best when it is about this many times as many cells wide as it is high. */
const SHAPE = 6;
const ROOMY_COLUMNS = 36;
const ROOMY_ROWS = 7;

/** How many to put in a row so that they come out largest, with `spareRows` more rows of other charts. Null if they do not fit. */
export function bestAcross(count: number, width: number, height: number, spareRows = 0): number | null {
  let best: { across: number; size: number } | null = null;
  for (let across = 1; across <= count; across++) {
    const down = Math.ceil(count / across);
    const [columns, rows] = [width / across, height / (down + spareRows)];
    // Rows that are all full look in order, and their times line up.
    const size = Math.min(columns, SHAPE * rows) * (count % across === 0 ? 1.25 : 1);
    if (columns >= LEAST_TILE.columns && rows >= LEAST_TILE.rows && size > (best?.size ?? 0)) best = { across, size };
  }
  return best?.across ?? null;
}

export function inRows(charts: readonly Chart[], across: number): Chart[][] {
  return Array.from({ length: Math.ceil(charts.length / across) }, (_, row) =>
    charts.slice(row * across, (row + 1) * across),
  );
}

/** Each row shares its width among its charts. Rows are of one height but the last, so that like charts have one scale. */
export function paintTiles(surface: Surface, state: State, rows: readonly (readonly Chart[])[]): void {
  const height = Math.floor(surface.height / rows.length);
  for (const [y, row] of rows.entries()) {
    const edge = (x: number): number => Math.round((x * surface.width) / row.length);
    const own = y === rows.length - 1 ? surface.height - y * height : height;
    for (const [x, chart] of row.entries())
      paintChart(surface.part(edge(x), y * height, edge(x + 1) - edge(x), own), state, chart);
  }
}

const roomyAcross = (width: number): number => Math.max(1, Math.floor(width / ROOMY_COLUMNS));

/** How many have room for their titles and scales. */
export const chartsThatFit = (width: number, height: number): number =>
  roomyAcross(width) * Math.max(1, Math.round(height / ROOMY_ROWS));

/** Charts that fill so many rows of a page, or more when they need to. */
export function chartFigure(
  state: State,
  charts: readonly Chart[],
  width: number,
  height: number,
): Omit<Figure, "line"> {
  const rows = inRows(charts, bestAcross(charts.length, width, height) ?? roomyAcross(width));
  // Those that are to be compared must all be of one height.
  const spare = charts[0]?.peers ? height % rows.length : 0;
  return {
    rows: Math.max(rows.length * LEAST_TILE.rows, height - spare),
    paint: (surface) => paintTiles(surface, state, rows),
  };
}
