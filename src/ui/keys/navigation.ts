import { deviceIds, selectedDeviceId } from "../devices/model.ts";
import { selectedStored, storedRows } from "../history/model.ts";
import { queueRows, rowById, selectedRow } from "../jobs/model.ts";
import { processRows, selectedProcess } from "../processes/model.ts";
import type { Page, Pane, State } from "../state/state.ts";
import { cycled } from "./key.ts";
import type { Session } from "./session.ts";

export function listOf(state: State): { ids: string[]; current: string | undefined } {
  if (state.focus === "history")
    return { ids: storedRows(state).map(({ id }) => id), current: selectedStored(state)?.id };
  if (state.focus === "devices" && state.fleet) return { ids: state.fleet.ids(), current: state.fleet.selected() };
  if (state.focus === "devices") return { ids: deviceIds(state), current: selectedDeviceId(state) };
  if (state.focus === "queue")
    return { ids: queueRows(state).map(({ order }) => order.id), current: selectedRow(state)?.order.id };
  return { ids: processRows(state).map(({ id }) => id), current: selectedProcess(state)?.id };
}

/** Moves the mark, or scrolls the page. */
export function move({ store, lastScroll }: Session, steps: number): void {
  const { state } = store;
  if (state.page) {
    const last = lastScroll();
    store.set({ scroll: Math.max(0, Math.min(last, Math.min(last, state.scroll) + steps)) });
    return;
  }
  const { ids, current } = listOf(state);
  const id = ids[Math.max(0, Math.min(ids.length - 1, ids.indexOf(current ?? "") + steps))];
  if (id !== undefined) store.set({ selected: { ...state.selected, [state.focus]: id } });
}

export function changePane({ store }: Session, steps: number): void {
  const { snapshot, focus, selected } = store.state;
  const panes: Pane[] = snapshot?.gpus.length ? ["devices", "queue", "processes"] : ["devices", "queue"];
  // The list reorders itself, so the mark is pinned to a process as soon as it is shown.
  const processes = selectedProcess(store.state)?.id ?? null;
  store.set({ focus: cycled(panes, focus, steps), selected: { ...selected, processes } });
}

export function showPage({ store }: Session, page: Page | null): void {
  store.set({ page, scroll: 0 });
}

function showDevice(session: Session, id: string): void {
  const { store, live } = session;
  const gpu = store.state.snapshot?.gpus.find((each) => each.id === id && each.vendor === "nvidia");
  const page: Page = { kind: "device", id, report: gpu && live ? "reading" : null };
  showPage(session, page);
  if (!gpu || !live) return;
  const leaving = new AbortController();
  const unsubscribe = store.subscribe(() => store.state.page !== page && leaving.abort());
  void live.fullReport(gpu, leaving.signal).then((report) => {
    unsubscribe();
    if (store.state.page === page) store.set({ page: { ...page, report } });
  });
}

export function openDetails(session: Session): void {
  const { focus } = session.store.state;
  const { current: id, ids } = listOf(session.store.state);
  if (id === undefined || ids.length === 0) return;
  if (focus === "devices") showDevice(session, selectedDeviceId(session.store.state));
  else if (focus === "processes") showPage(session, { kind: "process", id });
  else {
    const result = rowById(session.store.state, id)?.result;
    showPage(session, { kind: "job", id, repeats: (result && session.jobs?.repeatsOf(result)) ?? [] });
  }
}

export function goBack(session: Session): void {
  const { store } = session;
  if (store.state.page) showPage(session, null);
  else if (store.state.focus === "history") store.set({ focus: "devices", stored: null });
  else store.set(store.state.processFilter ? { processFilter: "" } : { focus: "devices", message: null });
}

export function toggleMouse({ store }: Session): void {
  store.set({ mouse: !store.state.mouse });
  store.say(store.state.mouse ? "The mouse selects and scrolls." : "The mouse is the terminal's, for selecting text.");
}
