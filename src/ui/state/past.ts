// Brings in what was recorded before the screen opened, as the charts and the event list come to need it.

import { messageOf, UserError } from "../../core/errors.ts";
import { ALL_TIME, type Past } from "../../core/past.ts";
import { DAY_MS, MINUTE_MS } from "../../core/units.ts";
import { spanOf } from "../charts/view.ts";
import type { Session } from "../keys/session.ts";
import type { History } from "./history.ts";

/** A host whose link is down, or a disk that fails, is not asked again at once. */
const RETRY_MS = 11_000;
export const EVENT_DAYS = 7;

/** Shows a recording's failure as a message. */
export function askPast<T>(
  session: Session,
  ask: (past: Past) => Promise<T>,
  take: (answer: T) => void,
  onFailure: (why: string) => void,
): void {
  const { past } = session;
  if (!past) return;
  ask(past).then(
    // In a fleet, another host may be selected by now.
    (answer) => session.past === past && take(answer),
    (error) => {
      if (!(error instanceof UserError)) throw error;
      onFailure(messageOf(error));
    },
  );
}

export function loadEvents(session: Session, days: number): void {
  const { store } = session;
  // Another host's clock need not agree with ours.
  const nowMs = store.state.history.latestMs ?? Date.now();
  const period = store.state.replay ? ALL_TIME : { fromMs: nowMs - days * DAY_MS, toMs: nowMs + MINUTE_MS };
  askPast(
    session,
    (past) => past.events(period),
    (pastEvents) => store.set({ pastEvents }),
    () => {},
  );
}

export function followPast(session: Session): void {
  const { store } = session;
  const withEvents = new WeakSet<Past>();
  let asked: { history: History; spanMs: number; atMs: number } | undefined;

  function look(): void {
    const { snapshot, view } = store.state;
    const history = view.past ?? store.state.history;
    // Until the user zooms, the span follows how much is known, so the longest that it may come to is asked for.
    const spanMs = view.spanMs ?? Math.max(10 * MINUTE_MS, spanOf(store.state));
    const lacking = history.lacks(spanMs);
    if (!snapshot || !lacking || !session.past) return;
    if (asked?.history === history && asked.spanMs === spanMs && performance.now() - asked.atMs < RETRY_MS) return;
    asked = { history, spanMs, atMs: performance.now() };
    // After the frame that is due.
    setTimeout(() => {
      if (session.past && !withEvents.has(session.past)) {
        withEvents.add(session.past);
        loadEvents(session, 1);
      }
      askPast(
        session,
        (past) => past.summaries(lacking.period, lacking.stepMs),
        (summaries) => {
          history.fill(spanMs, summaries, snapshot);
          store.set({});
        },
        () => history.fill(spanMs, [], snapshot),
      );
    }, 1);
  }

  store.subscribe(look);
  look();
}
