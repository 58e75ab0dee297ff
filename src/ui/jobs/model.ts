import type { CheckState } from "../../core/check.ts";
import type { Order, QueuedJob, QueueState } from "../../core/job.ts";
import type { Result } from "../../core/result.ts";
import { DAY_MS } from "../../core/units.ts";
import { namesAmong } from "../../text/command-name.ts";
import { selectedDeviceId } from "../devices/model.ts";
import type { State } from "../state/state.ts";

/** All the jobs of a check. Its state is null when its report is not at hand. */
export interface CheckRow {
  state: CheckState | null;
  orders: Order[];
  unfinished: boolean;
}

/** A check's `order` is that of its latest job, under the check's id. */
export type QueueRow = { order: Order } & (
  | { result: Result; queued?: undefined; check?: undefined }
  | { queued: QueuedJob; result?: undefined; check?: undefined }
  | { check: CheckRow; result?: undefined; queued?: undefined }
);

/** Each check's jobs become one row, in the place of its last result or else of its first job. */
export function withChecksAsOne(rows: readonly QueueRow[], { check: latest, checks }: State): QueueRow[] {
  const merged: QueueRow[] = [];
  for (const row of rows) {
    const { order } = row;
    // Older results do not name their check.
    const id = order.checkId ?? checks.find(({ jobIds }) => jobIds.includes(order.id))?.id;
    if (id === undefined) {
      merged.push(row);
      continue;
    }
    const report = checks.find((each) => each.id === id);
    const state =
      typeof latest === "object" && latest?.id === id
        ? latest
        : report
          ? ({ status: "finished", id, report } as const)
          : null;
    const at = merged.findIndex((each) => each.order.id === id);
    const earlier = merged[at]?.check;
    const check = { state, orders: [...(earlier?.orders ?? []), order], unfinished: row.queued !== undefined };
    if (earlier?.unfinished) merged[at] = { order: { ...order, id }, check };
    else merged.push({ order: { ...order, id }, check });
    if (earlier && !earlier.unfinished) merged.splice(at, 1);
  }
  return merged;
}

let last: (Pick<State, "results" | "queue" | "check" | "checks"> & { rows: QueueRow[] }) | undefined;

/** Results, then what runs, then what waits. */
export function queueRows(state: State): QueueRow[] {
  const { results, queue, check, checks } = state;
  if (last?.results === results && last.queue === queue && last.check === check && last.checks === checks)
    return last.rows;
  const finished = new Set(results.map(({ id }) => id));
  const named = namesAmong([...results, ...queue.jobs.map(({ job }) => job)]);
  const jobs = [
    ...results.map((result) => ({ order: named(result), result })),
    ...queue.jobs.filter(({ job }) => !finished.has(job.id)).map((queued) => ({ order: named(queued.job), queued })),
  ];
  last = { results, queue, check, checks, rows: withChecksAsOne(jobs, state) };
  return last.rows;
}

const LATELY_MS = DAY_MS;

/** The commands that are unfinished, or ended in the last day. */
export function currentCommands(state: State): QueueRow[] {
  const isCurrent = ({ result }: QueueRow): boolean =>
    !result || Date.now() - Date.parse(result.finishedAt) < LATELY_MS;
  return queueRows(state).filter((row) => row.order.kind === "command" && isCurrent(row));
}

/** Until the user moves, the mark follows the work: the first unfinished benchmark, or command, or else the latest result. */
export function selectedRow(state: State, rows: readonly QueueRow[] = queueRows(state)): QueueRow | undefined {
  return (
    rows.find(({ order }) => order.id === state.selected.queue) ??
    rows.find(({ queued, check }) => (queued ? queued.job.kind !== "command" : check?.unfinished)) ??
    rows.find(({ queued }) => queued) ??
    rows.at(-1)
  );
}

export const runningCommands = ({ jobs }: QueueState): Order[] =>
  jobs.flatMap(({ status, job }) => (status === "running" && job.kind === "command" ? job : []));

/** The running command that has been given this GPU. */
export function commandOn(queue: QueueState, gpuId: string): Order | undefined {
  return runningCommands(queue).find(({ devices }) => devices.some(({ id }) => id === gpuId));
}

/** What `x` stops: the job that is open or selected; or else a benchmark, running or next; or else a command. */
export function jobsToStop(state: State): Order[] {
  const { jobs } = state.queue;
  const { page } = state;
  const pointedAt =
    page?.kind === "job" || page?.kind === "output"
      ? page.id
      : state.focus === "queue"
        ? selectedRow(state)?.order.id
        : undefined;
  const benchmarks = jobs.filter(({ job }) => job.kind !== "command");
  const onSelected = commandOn(state.queue, selectedDeviceId(state));
  const choices = [
    jobs.filter(({ job }) => pointedAt !== undefined && (job.id === pointedAt || job.checkId === pointedAt)),
    benchmarks.filter(({ status }) => status === "running"),
    benchmarks.slice(0, 1),
    jobs.filter(({ job }) => job === onSelected),
    jobs.filter(({ status }) => status === "running").slice(0, 1),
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
