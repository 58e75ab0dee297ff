// The keys that choose what the charts show, and that look back.

import { eventMs } from "../../core/event.ts";
import { ALL_TIME } from "../../core/past.ts";
import { GPU_SERIES } from "../../core/series.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../core/units.ts";
import { SPANS_MS, spanOf } from "../charts/view.ts";
import { selectedEvent } from "../pages/events.ts";
import { askPast, EVENT_DAYS, loadEvents } from "../state/past.ts";
import type { Page } from "../state/state.ts";
import { cycled } from "./key.ts";
import { showPage } from "./navigation.ts";
import type { Session } from "./session.ts";

const USAGE_SPANS_MS = [HOUR_MS, 12 * HOUR_MS, DAY_MS, 7 * DAY_MS, 30 * DAY_MS];
/** Past this, the recording has one value for ten minutes. */
const DETAILED_FOR_MS = DAY_MS;

function stepped(spansMs: readonly number[], spanMs: number, steps: number): number {
  return spansMs[spansMs.indexOf(spanMs) + steps] ?? spanMs;
}

/** Null, or any time that is still to come, is now. */
function lookAt({ store }: Session, spanMs: number, endMs: number | null): void {
  const { view, history } = store.state;
  const past = endMs !== null && endMs < (history.latestMs ?? 0) ? history.endingAt(endMs) : null;
  store.set({ view: { ...view, spanMs, past } });
}

export function showUsage(session: Session, spanMs: number = DAY_MS): void {
  const { store } = session;
  const page: Page = { kind: "usage", spanMs, usage: null };
  const nowMs = store.state.history.latestMs ?? Date.now();
  const period = store.state.replay ? ALL_TIME : { fromMs: nowMs - spanMs, toMs: nowMs };
  const show = (usage: Extract<Page, { kind: "usage" }>["usage"]): void => {
    if (store.state.page === page) store.set({ page: { ...page, usage } });
  };
  showPage(session, page);
  askPast(
    session,
    (past) => past.usage(period),
    show,
    (problem) => show({ problem }),
  );
}

/** A positive step is to a longer time. A look at the past keeps its middle. */
export function zoom(session: Session, steps: number): void {
  const { state } = session.store;
  if (state.page?.kind === "usage") {
    showUsage(session, stepped(USAGE_SPANS_MS, state.page.spanMs, steps));
    return;
  }
  const [before, endMs] = [spanOf(state), state.view.past?.latestMs ?? null];
  const spanMs = stepped(SPANS_MS, before, steps);
  lookAt(session, spanMs, endMs && endMs + (spanMs - before) / 2);
}

export function pan(session: Session, steps: number): void {
  const { state } = session.store;
  const endMs = (state.view.past ?? state.history).latestMs;
  const wantedMs = endMs && endMs + (steps * spanOf(state)) / 2;
  // Coming back, the last step reaches now, which has moved on meanwhile.
  const nearNow = steps > 0 && (wantedMs ?? 0) + spanOf(state) / 4 > (state.history.latestMs ?? 0);
  lookAt(session, spanOf(state), nearNow ? null : wantedMs);
}

/** Goes through the readings that any of the GPUs gives. */
export function changeReading({ store }: Session, steps: number): void {
  const { view, snapshot, history } = store.state;
  const given = GPU_SERIES.filter(({ name }) => snapshot?.gpus.some(({ id }) => history.has(id, name)));
  store.set({
    view: {
      ...view,
      reading: cycled(
        given.map(({ name }) => name),
        view.reading,
        steps,
      ),
    },
  });
}

export function showEvents(session: Session): void {
  showPage(session, { kind: "events" });
  if (!session.store.state.replay) loadEvents(session, EVENT_DAYS);
}

/** Shows the charts of the time around the selected event. */
export function jumpToEvent(session: Session): void {
  const { store, player } = session;
  const event = selectedEvent(store.state);
  if (!event) return;
  if (event.time === null) {
    store.say("This file has no times to go by.", "warn");
    return;
  }
  const { snapshot, history, fleet, selected } = store.state;
  const spanMs =
    !player && (history.latestMs ?? 0) - eventMs(event) > DETAILED_FOR_MS
      ? 6 * HOUR_MS
      : Math.max(10 * MINUTE_MS, spanOf({ ...store.state, view: { ...store.state.view, spanMs: null } }));
  const gpu = snapshot?.gpus.find(({ index }) => index === event.gpuIndex);
  if (gpu) store.set({ selected: { ...selected, devices: fleet ? `${fleet.current.name} ${gpu.id}` : gpu.id } });
  showPage(session, { kind: "every-gpu", event });
  player?.pauseAt(eventMs(event));
  lookAt(session, spanMs, player ? null : eventMs(event) + spanMs / 2);
}
