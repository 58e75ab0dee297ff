// Which reading the charts show, and of what time.

import type { Period } from "../../core/past.ts";
import type { Gpu } from "../../core/reading.ts";
import { GPU_SERIES, type Series } from "../../core/series.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../core/units.ts";
import type { History } from "../state/history.ts";
import type { State } from "../state/state.ts";

export const SPANS_MS: readonly number[] = [
  MINUTE_MS,
  3 * MINUTE_MS,
  10 * MINUTE_MS,
  HOUR_MS,
  6 * HOUR_MS,
  DAY_MS,
  7 * DAY_MS,
];
const USUAL_SPAN_MS = 10 * MINUTE_MS;
const LEAST_READINGS = 30;
/** However long a dot of a chart lasts, the newest is drawn again this often. */
const REDRAW_MS = 10_000;

/** Until the user zooms, it grows with what is known, up to ten minutes. */
export function spanOf({ view, history }: State): number {
  if (view.spanMs !== null) return view.spanMs;
  const knownMs = Math.min(USUAL_SPAN_MS, (history.latestMs ?? 0) - history.earliestMs);
  return SPANS_MS.find((spanMs) => spanMs >= Math.max(knownMs, LEAST_READINGS * history.intervalMs)) ?? 7 * DAY_MS;
}

export function spanWords(spanMs: number): string {
  if (spanMs > DAY_MS) return `${Math.round(spanMs / DAY_MS)}d`;
  return spanMs >= HOUR_MS ? `${Math.round(spanMs / HOUR_MS)}h` : `${Math.round(spanMs / MINUTE_MS)}m`;
}

export const gpuSeries = (name: string): Series<Gpu> =>
  GPU_SERIES.find((each) => each.name === name) ?? (GPU_SERIES[0] as Series<Gpu>);

export interface Window {
  history: History;
  period: Period;
  /** The chart looks the same for as long as each of these is. */
  version: unknown[];
}

/** What a chart of so many cells, up to now, is drawn from. */
export function windowOf(history: History, spanMs: number, count: number): Window {
  const endMs = history.latestMs ?? 0;
  // Cells keep to one grid of time, so that a shape moves along whole and does not shimmer.
  const partMs = spanMs / count;
  const toMs = Math.ceil(endMs / partMs) * partMs;
  // What a chart shows changes when a cell begins, and now and then within a long one. At first every reading shows.
  const drawnMs = partMs > REDRAW_MS ? Math.max(toMs - partMs, endMs - (endMs % REDRAW_MS)) : toMs - partMs;
  return {
    history,
    period: { fromMs: toMs - spanMs, toMs },
    version: [history, history.revision, spanMs, count, history.earliestMs > endMs - REDRAW_MS ? endMs : drawnMs],
  };
}

export const sameVersion = (a: readonly unknown[], b: readonly unknown[]): boolean =>
  a.every((part, at) => part === b[at]);

/** The same, for the time that the user is looking at. */
export function shownWindow(state: State, count: number): Window {
  const { past } = state.view;
  const spanMs = spanOf(state);
  if (!past?.latestMs) return windowOf(state.history, spanMs, count);
  // With no recording of that time, this screen may have seen it itself.
  const history = Number.isFinite(past.earliestMs) ? past : state.history;
  return {
    history,
    period: { fromMs: past.latestMs - spanMs, toMs: past.latestMs },
    version: [past, past.revision, spanMs, count, history],
  };
}
