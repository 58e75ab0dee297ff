// The keys that act on a result or a waiting job, in the queue, the history or its own page.
import { UserError } from "../../core/errors.ts";
import { compareResults, runKey } from "../../core/pairing.ts";
import { requestAgain } from "../../core/request.ts";
import type { Result } from "../../core/result.ts";
import { rerunRequest } from "../../text/command-again.ts";
import { selectedStored } from "../history/model.ts";
import { type QueueRow, rowById, selectedRow } from "../jobs/model.ts";
import type { State } from "../state/state.ts";
import { askToStop, writable } from "./actions.ts";
import { showPage } from "./navigation.ts";
import type { Session } from "./session.ts";

export function pointedRow(state: State): QueueRow | undefined {
  const { page, focus } = state;
  if (page) return page.kind === "job" || page.kind === "output" ? rowById(state, page.id) : undefined;
  if (focus !== "history") return focus === "queue" ? selectedRow(state) : undefined;
  return selectedStored(state);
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
  const jobs = result && writable(session);
  if (!result || !jobs) return;
  const { kind, command } = result;
  if (kind === "command" && command) jobs.inTurn(() => jobs.addCommand(rerunRequest(result, command)));
  else jobs.run(async () => requestAgain(result));
}

export function remove(session: Session): void {
  const { store } = session;
  const row = pointedRow(store.state);
  const jobs = row && writable(session);
  if (!row || !jobs) return;
  if (row.result) store.set({ prompt: { kind: "delete", result: row.result } });
  else if (row.check)
    store.say(
      row.check.unfinished
        ? "x stops a check."
        : "A check's results are its evidence. The history's filter tag:check lists them.",
    );
  else if (row.queued.status === "running") store.say("It is running: x stops it.");
  else askToStop(session, [row.order]);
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

function showComparison(session: Session, title: string, [a, b]: string[], sides: [Result[], Result[]]): void {
  const comparison = { a: a ?? "A", b: b ?? "B", compared: compareResults(...sides) };
  showPage(session, { kind: "comparison", title, comparison, sides });
}

/** Each side is every stored repeat of the marked run under its tag. Two repeats of one run are compared as they are. */
export async function compareMarked(session: Session): Promise<void> {
  const { store, jobs } = session;
  const [a, b] = store.state.marked;
  if (!a || !b) {
    store.say("Mark two results with m first, in the queue or the history. V compares two tags.");
    return;
  }
  const withRepeats = async (result: Result): Promise<Result[]> => {
    const repeats = result.status === "ok" ? await jobs?.repeatsOf(result, result.tag) : [];
    return [result, ...(repeats ?? []).filter(({ id }) => id !== result.id)];
  };
  const names = [a, b].map(({ id, tag }) => (a.tag === b.tag ? id : (tag ?? id)));
  if (runKey(a) === runKey(b) && a.tag === b.tag)
    showComparison(session, "Comparison of two repeats", names, [[a], [b]]);
  else showComparison(session, "Comparison", names, [await withRepeats(a), await withRepeats(b)]);
}

/** It offers the marked results' tags, or else the latest two. */
export function askForTags({ store, jobs }: Session): void {
  if (!jobs) return;
  const { marked, stored, results } = store.state;
  const tagsOf = (list: readonly Result[]): string[] => [
    ...new Set(list.flatMap(({ tag, checkId }) => (checkId ? [] : (tag ?? [])))),
  ];
  const latest = tagsOf((stored?.results ?? results).toReversed())
    .slice(0, 2)
    .reverse();
  store.set({ prompt: { kind: "tags", text: (tagsOf(marked).length === 2 ? tagsOf(marked) : latest).join(", ") } });
}

/** Throws a UserError for tags that cannot be compared. */
export async function compareTags(session: Session, text: string): Promise<void> {
  const tags = text.trim().split(text.includes(",") ? /\s*,\s*/ : /\s+/);
  if (tags.length !== 2) throw new UserError("Give two tags, with a comma between them.");
  const [a = [], b = []] = await Promise.all(tags.map((tag) => session.jobs?.tagged(tag)));
  showComparison(session, `Comparison of ${tags[0]} (A) and ${tags[1]} (B)`, tags, [a, b]);
}

/** What is open, or else what is listed. */
function resultsToExport(state: State): Result[] {
  if (state.page?.kind === "comparison") return state.page.sides.flat();
  if (state.page?.kind === "job") return [pointedRow(state)?.result ?? []].flat();
  return state.stored?.results ?? state.results;
}

export function askToExport({ store }: Session): void {
  const results = resultsToExport(store.state);
  const { page } = store.state;
  const comparison = page?.kind === "comparison" ? page.comparison : undefined;
  const text = comparison ? "comparison.html" : "results.html";
  if (results.length > 0) store.set({ prompt: { kind: "export", text, results, comparison } });
  else store.say("There is no result to export.");
}
