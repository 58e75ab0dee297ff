import { deviceIds, selectedDeviceId } from "../devices/model.ts";
import { selectedStored, storedRows } from "../history/model.ts";
import { type CheckRow, type QueueRow, queueRows, selectedRow } from "../jobs/model.ts";
import { selectedEvent } from "../pages/events.ts";
import { processByKey, processRows, selectedProcess } from "../processes/model.ts";
import { allEvents } from "../state/events.ts";
import { followOutput } from "../state/output.ts";
import type { Page, Pane, State } from "../state/state.ts";
import { cycled } from "./key.ts";
import type { Session } from "./session.ts";

const CHILDREN_EVERY_MS = 2000;

export function listOf(state: State): { ids: string[]; current: string | undefined } {
  if (state.focus === "history")
    return { ids: storedRows(state).map(({ order }) => order.id), current: selectedStored(state)?.order.id };
  if (state.focus === "devices" && state.fleet) return { ids: state.fleet.ids(), current: state.fleet.selected() };
  if (state.focus === "devices") return { ids: deviceIds(state), current: selectedDeviceId(state) };
  if (state.focus === "queue")
    return { ids: queueRows(state).map(({ order }) => order.id), current: selectedRow(state)?.order.id };
  return { ids: processRows(state).map(({ key }) => key), current: selectedProcess(state)?.key };
}

/** Moves the mark, or scrolls the page. */
export function move({ store, lastScroll }: Session, steps: number): void {
  const { state } = store;
  const event = state.page?.kind === "events" ? selectedEvent(state) : undefined;
  if (event) {
    const events = allEvents(state);
    const place = Math.max(0, Math.min(events.length - 1, events.indexOf(event) - steps));
    store.set({ page: { kind: "events", selected: place === events.length - 1 ? undefined : events[place] } });
    return;
  }
  if (state.page) {
    const last = lastScroll();
    const scroll = Math.max(0, Math.min(last, Math.min(last, state.scroll) + steps));
    // Output that is scrolled to its end stays there as it grows.
    store.set({ scroll: state.page.kind === "output" && scroll === last ? Number.POSITIVE_INFINITY : scroll });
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
  const processes = selectedProcess(store.state)?.key ?? null;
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

function showProcess(session: Session, id: string): void {
  const { store, live } = session;
  const target = processByKey(store.state, id)?.process;
  const children = target && live?.followChildren?.(target);
  let page: Page = { kind: "process", id, children: children?.() ?? null };
  showPage(session, page);
  const refresh = (): void => {
    if (!children || store.state.page !== page) return;
    page = { kind: "process", id, children: children() };
    store.set({ page });
    setTimeout(refresh, CHILDREN_EVERY_MS);
  };
  setTimeout(refresh, CHILDREN_EVERY_MS / 4);
}

async function showJob(session: Session, { order: { id, kind }, result }: QueueRow): Promise<void> {
  const page: Page = { kind: "job", id, repeats: [] };
  showPage(session, page);
  if (kind === "command") void followOutput(session, id);
  const repeats = result && (await session.jobs?.repeatsOf(result));
  if (repeats && session.store.state.page === page) session.store.set({ page: { ...page, repeats } });
}

function showCheck(session: Session, { state }: CheckRow): void {
  if (state) showPage(session, { kind: "check", earlier: state === session.store.state.check ? undefined : state });
  else session.store.say("Its report is not at hand. In the history, the filter tag:check lists its jobs.");
}

export function openDetails(session: Session): void {
  const { focus } = session.store.state;
  const { current: id, ids } = listOf(session.store.state);
  if (id === undefined || ids.length === 0) return;
  if (focus === "devices") showDevice(session, selectedDeviceId(session.store.state));
  else if (focus === "processes") showProcess(session, id);
  else {
    const row = (focus === "history" ? selectedStored : selectedRow)(session.store.state);
    if (row?.check) showCheck(session, row.check);
    else if (row) void showJob(session, row);
  }
}

export function goBack(session: Session): void {
  const { store } = session;
  const { page, view } = store.state;
  const fromEvent = page?.kind === "every-gpu" ? page.event : undefined;
  if (view.past || fromEvent) store.set({ view: { ...view, past: null, ...(fromEvent && { spanMs: null }) } });
  if (page) showPage(session, fromEvent ? { kind: "events", selected: fromEvent } : null);
  else if (store.state.focus === "history") store.set({ focus: "devices", stored: null });
  else store.set(store.state.processFilter ? { processFilter: "" } : { focus: "devices", message: null });
}

export function toggleMouse({ store }: Session): void {
  store.set({ mouse: !store.state.mouse });
  store.say(store.state.mouse ? "The mouse selects and scrolls." : "The mouse is the terminal's, for selecting text.");
}
