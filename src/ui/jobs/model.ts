import type { Order, QueuedJob } from "../../core/job.ts";
import type { Result } from "../../core/result.ts";
import type { State } from "../state/state.ts";

export type QueueRow =
  { order: Order; result: Result; queued?: undefined } | { order: Order; queued: QueuedJob; result?: undefined };

/** Results, then what runs, then what waits. */
export function queueRows({ results, queue }: State): QueueRow[] {
  const finished = new Set(results.map(({ id }) => id));
  return [
    ...results.map((result) => ({ order: result, result })),
    ...queue.jobs.filter(({ job }) => !finished.has(job.id)).map((queued) => ({ order: queued.job, queued })),
  ];
}

/** Until the user moves, the mark follows the work: the first unfinished job, or else the latest result. */
export function selectedRow(state: State, rows: readonly QueueRow[] = queueRows(state)): QueueRow | undefined {
  return (
    rows.find(({ order }) => order.id === state.selected.queue) ?? rows.find(({ queued }) => queued) ?? rows.at(-1)
  );
}

/** What `x` stops: the job that is open or selected, or else whatever runs, or else what is about to. */
export function jobsToStop(state: State): Order[] {
  const { jobs } = state.queue;
  const pointedAt =
    state.page?.kind === "job" ? state.page.id : state.focus === "queue" ? selectedRow(state)?.order.id : undefined;
  const choices = [
    jobs.filter(({ job }) => job.id === pointedAt),
    jobs.filter(({ status }) => status === "running"),
    jobs.slice(0, 1),
  ];
  const chosen = choices.find((choice) => choice.length > 0) ?? [];
  // A check is stopped whole.
  const checkId =
    state.page?.kind === "check" ? jobs.find(({ job }) => job.checkId)?.job.checkId : chosen[0]?.job.checkId;
  return (checkId ? jobs.filter(({ job }) => job.checkId === checkId) : chosen).map(({ job }) => job);
}

export function rowById(state: State, id: string): QueueRow | undefined {
  const result = state.stored?.results.find((each) => each.id === id);
  return result ? { order: result, result } : queueRows(state).find(({ order }) => order.id === id);
}
