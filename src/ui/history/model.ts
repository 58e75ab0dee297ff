import { namesAmong } from "../../text/command-name.ts";
import { type QueueRow, withChecksAsOne } from "../jobs/model.ts";
import type { State } from "../state/state.ts";

/** The newest first. A filter, such as `tag:check`, lists a check's own jobs. */
export function storedRows(state: State): QueueRow[] {
  const results = state.stored?.results ?? [];
  const named = namesAmong(results);
  const rows = results.map((result) => ({ order: named(result), result }));
  return (state.historyFilter.trim() ? rows : withChecksAsOne(rows, state)).reverse();
}

export function selectedStored(state: State, rows: readonly QueueRow[] = storedRows(state)): QueueRow | undefined {
  return rows.find(({ order }) => order.id === state.selected.history) ?? rows[0];
}
