import { type QueueRow, withChecksAsOne } from "../jobs/model.ts";
import type { State } from "../state/state.ts";

/** The newest first. A filter, such as `tag:check`, lists a check's own jobs. */
export function storedRows(state: State): QueueRow[] {
  const rows = state.stored?.results.map((result) => ({ order: result, result })) ?? [];
  return (state.historyFilter.trim() ? rows : withChecksAsOne(rows, state)).reverse();
}

export function selectedStored(state: State, rows: readonly QueueRow[] = storedRows(state)): QueueRow | undefined {
  return rows.find(({ order }) => order.id === state.selected.history) ?? rows[0];
}
