// The keys that act on a result or a waiting job, in the queue, the history or its own page.
import { compareResults } from "../../core/pairing.ts";
import { requestAgain } from "../../core/request.ts";
import { selectedStored } from "../history/model.ts";
import { type QueueRow, rowById, selectedRow } from "../jobs/model.ts";
import { describeJobs } from "../state/jobs.ts";
import type { State } from "../state/state.ts";
import { writable } from "./actions.ts";
import { showPage } from "./navigation.ts";
import type { Session } from "./session.ts";

export function pointedRow(state: State): QueueRow | undefined {
  const { page, focus } = state;
  if (page) return page.kind === "job" ? rowById(state, page.id) : undefined;
  if (focus !== "history") return focus === "queue" ? selectedRow(state) : undefined;
  const result = selectedStored(state);
  return result && { order: result, result };
}

export function toggleHistory(session: Session): void {
  const { store, jobs } = session;
  if (!jobs) store.say("A replay has no results. Open the screen without --replay for those.", "warn");
  else if (store.state.focus === "history" && !store.state.page) store.set({ focus: "devices", stored: null });
  else {
    store.set({ focus: "history", page: null });
    jobs.loadHistory();
  }
}

export function runAgain(session: Session): void {
  const result = pointedRow(session.store.state)?.result;
  if (result) writable(session)?.run(async () => requestAgain(result));
}

export function remove(session: Session): void {
  const { store } = session;
  const row = pointedRow(store.state);
  const jobs = row && writable(session);
  if (!row || !jobs) return;
  if (row.result) store.set({ prompt: { kind: "delete", result: row.result } });
  else if (row.queued.status === "running") store.say("It is running: x stops it.");
  else {
    jobs.inTurn(async () => {
      await jobs.runs.stop([row.order.id]);
      store.say(`Took ${describeJobs([row.order])} out of the queue.`);
    });
  }
}

export function reorder(session: Session, steps: number): void {
  const { store } = session;
  const row = pointedRow(store.state);
  if (row?.queued?.status !== "waiting") return;
  const { id } = row.order;
  store.set({ selected: { ...store.state.selected, queue: id } });
  const jobs = writable(session);
  jobs?.inTurn(() => jobs.runs.move(id, steps));
}

/** A third mark takes the place of the second, so that one result can be set beside several in turn. */
export function toggleMark({ store }: Session): void {
  const result = pointedRow(store.state)?.result;
  if (!result) return;
  const others = store.state.marked.filter(({ id }) => id !== result.id);
  store.set({ marked: others.length < store.state.marked.length ? others : [...others.slice(0, 1), result] });
}

export function compareMarked(session: Session): void {
  const [a, b] = session.store.state.marked;
  if (a && b) showPage(session, { kind: "comparison", compared: compareResults([a], [b]), marked: [a, b] });
  else session.store.say("Mark two results with m first, in the queue or the history.");
}
