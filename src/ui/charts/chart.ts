// One chart of one reading, with its scale and its times.
import { formatSeries, type Series } from "../../core/series.ts";
import { KIB, UNKNOWN } from "../../core/units.ts";
import { paintFrame } from "../paint/frame.ts";
import { widthOf } from "../screen/cells.ts";
import { Grid, Surface } from "../screen/grid.ts";
import { BLUE, CYAN, DIM, GREEN, type Style, YELLOW } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import { paintAxis } from "./axis.ts";
import { paintArea } from "./sparkline.ts";
import { sameVersion, shownWindow, type Window } from "./view.ts";

const GUTTER = 5;
/** Narrower than this, the scale is written over the plot. */
const LEAST_WITH_GUTTER = 16;
const KEPT_PLOTS = 200;
const LEAST_SCALE: Record<string, number> = { "%": 100, "B/s": 1e6 };
const COLORS: Record<string, Style> = { "%": GREEN, B: BLUE, W: YELLOW, "°C": YELLOW };

export interface Chart {
  /** Of a GPU, `cpu`, or a process's key. */
  id: string;
  /** `GPU 0`, or nothing where the page says whose it is. */
  owner: string;
  series: Pick<Series<never>, "name" | "label" | "unit">;
  /** The latest value. */
  value: number | null;
  /** The top of the scale. Without one, the scale follows the values of these, so that like charts can be compared. */
  limit: number | null;
  peers?: readonly string[];
  selected?: boolean;
}

export function chartOf<Of>(id: string, owner: string, series: Series<Of>, of: Of, current: boolean): Chart {
  return { id, owner, series, value: current ? series.read(of) : null, limit: series.limit?.(of) ?? null };
}

/** In at most four characters. The title has the unit in full. */
function scaleWords(value: number, unit: string): string {
  const step = unit === "B" ? KIB : 1000;
  const rank =
    value < (unit.startsWith("B") ? 1000 : 10_000)
      ? 0
      : Math.max(1, Math.floor(Math.log(value * 1.025) / Math.log(step)));
  const amount = value / step ** rank;
  const digits = String(amount < 9.95 ? Number(amount.toFixed(1)) : Math.round(amount));
  const suffix = rank > 0 ? (" kMGTP"[rank] ?? "") : unit === "°C" ? "°" : unit.length === 1 ? unit : "";
  return digits.length < 4 ? digits + suffix : digits;
}

/** The next of 1, 2, 5, 10 and so on, in the unit's own steps. */
function roundedUp(value: number, unit: string): number {
  const base = unit === "B" ? KIB ** Math.floor(Math.log(Math.max(1, value)) / Math.log(KIB)) : 1;
  const power = 10 ** Math.floor(Math.log10(Math.max(1, value / base)));
  return base * power * ([1, 2, 5].find((digit) => base * power * digit >= value) ?? 10);
}

/** The inside of a chart and its bottom edge. */
function plot(grid: Grid, chart: Chart, state: State, gutter: number, { history, period }: Window): void {
  const { id, series, limit, peers = [id] } = chart;
  const whole = new Surface(grid);
  const area = whole.part(gutter, 0, grid.columns - gutter, grid.rows - 1);
  const values = history.values(id, series.name, period, 2 * area.width);
  whole.put(0, area.height, "─", chart.selected ? CYAN : DIM, grid.columns);
  if (history.latestMs !== null) paintAxis(whole.part(0, area.height, grid.columns, 1), gutter, state, id, period);
  if (values.means.every(Number.isNaN)) {
    const words = history.has(id, series.name) || state.view.past ? "not recorded" : UNKNOWN;
    whole.text((grid.columns - words.length) >> 1, (area.height - 1) >> 1, words, DIM);
    return;
  }
  const peakOf = (peer: string): number => history.values(peer, series.name, period, 1).peaks[0] || 0;
  const most = limit || roundedUp(Math.max(LEAST_SCALE[series.unit] ?? 0, ...peers.map(peakOf)), series.unit);
  paintArea(area, values, most, COLORS[series.unit] ?? CYAN, state.unicode);
  const mark = (y: number, text: string): number => whole.text(0, y, text.padStart(gutter - 1), DIM);
  if (gutter > 0 && area.height > 2) mark(area.height - 1, "0");
  if (gutter > 0 && area.height > 6) mark((area.height - 1) >> 1, scaleWords(most / 2, series.unit));
  mark(0, scaleWords(most, series.unit));
}

/** A chart moves far less often than readings come, and drawing one is most of a frame's work. */
const plots = new Map<string, { version: unknown[]; grid: Grid }>();

export function paintChart(surface: Surface, state: State, chart: Chart): void {
  const { id, owner, series, limit, selected } = chart;
  const value = state.view.past ? "" : formatSeries(chart.value, series.unit);
  const name = owner ? `${owner} ${series.label}` : series.label;
  let title = value ? `${name} ${value}` : name;
  if (widthOf(title) > surface.width - 4) title = title.replace(/\.\d+/, "");
  if (widthOf(title) > surface.width - 4) title = series.unit === "%" && owner ? `${owner} ${value}`.trim() : name;
  const { width, height } = paintFrame(surface, { title, focused: selected });
  if (width < 2 || height < 1) return;
  const gutter = width >= LEAST_WITH_GUTTER ? GUTTER : 0;
  const window = shownWindow(state, width - gutter);
  const { results, queue, events, pastEvents } = state;
  const version = window.version.concat([width, height, limit, selected, results, queue, events, pastEvents]);
  const key = `${id} ${series.name}`;
  let kept = plots.get(key);
  if (!kept || !sameVersion(kept.version, version)) {
    kept = { version, grid: new Grid(width, height + 1) };
    plot(kept.grid, chart, state, gutter, window);
    if (plots.size >= KEPT_PLOTS) plots.clear();
    plots.set(key, kept);
  }
  surface.copy(kept.grid, 1, 1);
}
