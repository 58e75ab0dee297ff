import { EXIT, UserError } from "../../core/errors.ts";
import type { QueuedJob } from "../../core/job.ts";
import type { Result } from "../../core/result.ts";
import { plural, suggest } from "../../core/strings.ts";
import { formatSeconds } from "../../core/units.ts";
import { hasWork, MAX_JOBS, QueueClient } from "../../queue/client.ts";
import type { QueueView } from "../../queue/queue.ts";
import { matchId, ResultStore } from "../../results/store.ts";
import { namesAmong } from "../../text/command-name.ts";
import { jobTitle } from "../../text/result.ts";
import { queuedEntry, rest, stopJobs } from "../follow.ts";
import { noResult, pausedLine } from "../job-progress.ts";
import { Output } from "../output.ts";
import { finishedLately, queueTable } from "../queue-table.ts";
import { requireWritable, type Settings } from "../settings.ts";

interface Tags {
  tag?: string[];
}

const clientOf = ({ stateDir, readonly }: Settings): QueueClient => new QueueClient(stateDir, { readonly });

function print(settings: Settings, view: QueueView, more: object = {}): void {
  const { pauseReason, unreadable } = view;
  const output = new Output(settings);
  for (const path of unreadable)
    output.warn(`${path} is damaged, or from a newer gpubench-tui, and its jobs are not run.`);
  const { results, older } = finishedLately(new ResultStore(settings.stateDir, settings), view.jobs);
  const named = namesAmong([...results, ...view.jobs.map(({ job }) => job)]);
  const [finished, jobs] = [results.map(named), view.jobs.map((entry) => ({ ...entry, job: named(entry.job) }))];
  if (settings.json) {
    const summaries = finished.map(({ detail: _, ...summary }) => summary);
    output.json({
      paused: pauseReason !== null,
      pauseReason,
      jobs: jobs.map(queuedEntry),
      finished: summaries,
      ...more,
    });
    return;
  }
  const { headings, rows } = queueTable(finished, jobs);
  if (rows.length > 0) output.table(headings, rows, "", { fit: true });
  if (older > 0) output.line(`\`gpubench-tui history\` has ${plural(older, "earlier command")}.`, "muted");
  if (jobs.length === 0) output.line("The queue is empty.");
  if (pauseReason) output.line(pausedLine("The queue is paused", pauseReason), "warn");
}

export function list(settings: Settings): number {
  print(settings, clientOf(settings).look());
  return EXIT.done;
}

/** The jobs that the user means, finished or not. A tag that no job has is a mistake, and not a success. */
function jobsMeant(
  { stateDir }: Settings,
  { jobs }: QueueView,
  given: readonly string[],
  tags: readonly string[],
): string[] {
  const store = new ResultStore(stateDir, { readonly: true });
  const unfinished = jobs.map(({ job }) => job);
  const known = new Set([...unfinished.map(({ id }) => id), ...store.ids()]);
  const named = given.flatMap((id) =>
    id === "all" ? unfinished.map((job) => job.id) : known.has(id) ? id : matchId(id, [...known], "job"),
  );
  const all = tags.length > 0 ? [...store.entries(), ...unfinished] : [];
  const tagged = tags.flatMap((tag) => {
    const found = all.filter((job) => job.tag === tag).map(({ id }) => id);
    if (found.length > 0) return found;
    throw new UserError(
      `No job has the tag "${tag}". ${suggest(tag, [...new Set(all.flatMap((job) => job.tag ?? []))])}`,
    );
  });
  return [...new Set([...named, ...tagged])];
}

export async function stop(settings: Settings, given: string[], { tag = [] }: Tags): Promise<number> {
  requireWritable(settings);
  if (given.length + tag.length === 0) throw new UserError("Say which jobs to stop: their ids, --tag NAME, or all.");
  const [client, output] = [clientOf(settings), new Output(settings)];
  const view = client.look();
  const wanted = new Set(jobsMeant(settings, view, given, tag));
  const jobs = view.jobs.filter(({ job }) => wanted.has(job.id));
  for (const { status, job } of jobs) {
    if (status !== "running" || !job.command) continue;
    output.remark(
      `${jobTitle(job)} gets SIGTERM, and SIGKILL if it has not ended in ${formatSeconds(job.command.graceSeconds)}.`,
    );
  }
  await stopJobs(
    client,
    jobs.map(({ job }) => job.id),
  );
  for (const { job } of jobs) wanted.delete(job.id);
  for (const id of tag.length > 0 ? [] : wanted) output.remark(`Job ${id} had already finished.`);
  output.remark(`Stopped ${plural(jobs.length, "job")}.`);
  if (settings.json) print(settings, client.look());
  return EXIT.done;
}

export function move(settings: Settings, args: string[], { tag = [] }: Tags): number {
  requireWritable(settings);
  const [given, place] = [args.slice(0, -1), args.at(-1)];
  if ((place !== "first" && place !== "last") || given.length + tag.length === 0)
    throw new UserError("Give the jobs, and then first or last: gpubench-tui queue move ID first");
  const client = clientOf(settings);
  const view = client.look();
  const waiting = new Set(view.jobs.flatMap(({ status, job }) => (status === "waiting" ? job.id : [])));
  const tagged = jobsMeant(settings, view, [], tag).filter((id) => waiting.has(id));
  const ids = [...jobsMeant(settings, view, given, []), ...tagged];
  if (ids.length === 0) throw new UserError("None of those jobs is waiting, so there is nothing to move.");
  client.move(ids, place === "first" ? -MAX_JOBS : MAX_JOBS);
  print(settings, client.look());
  return EXIT.done;
}

function change(settings: Settings, action: "pause" | "resume"): number {
  requireWritable(settings);
  const client = clientOf(settings);
  client[action]();
  print(settings, client.look());
  return EXIT.done;
}

export const pause = (settings: Settings): number => change(settings, "pause");
export const resume = (settings: Settings): number => change(settings, "resume");

/** With no job named, it waits for all, and a job that was stopped or skipped is no failure. */
export async function wait(settings: Settings, given: string[], { tag = [] }: Tags): Promise<number> {
  const [client, output] = [clientOf(settings), new Output(settings)];
  const everything = given.length + tag.length === 0;
  const seen = new Set(everything ? [] : jobsMeant(settings, client.look(), given, tag));
  const left = (view: QueueView): QueuedJob[] =>
    view.jobs.filter(({ job }) => everything || seen.has(job.id) || tag.includes(job.tag ?? ""));
  let view = client.look();
  for (
    let told: string | undefined;
    hasWork({ ...view, jobs: left(view) }) && left(view).length > 0;
    view = client.look()
  ) {
    if (view.unwritable && view.unwritable !== told) output.warn(view.unwritable);
    told = view.unwritable;
    for (const { job } of left(view)) seen.add(job.id);
    await rest(view);
  }
  if (left(view).length > 0) throw new UserError(pausedLine("The queue is paused", view.pauseReason), EXIT.nothingRan);
  const store = new ResultStore(settings.stateDir, settings);
  const results = [...seen].flatMap((id) => {
    const { detail: _, ...summary } = store.read(id) ?? {};
    return "id" in summary ? (summary as Omit<Result, "detail">) : [];
  });
  if (settings.json) print(settings, view, everything ? {} : { results });
  if (!everything && results.length < seen.size) throw noResult([...seen].find((id) => !store.has(id)) ?? "");
  const bad = results.filter(({ status }) =>
    everything ? status === "failed" || status === "wrong" : status !== "ok",
  );
  if (!bad[0]) return EXIT.done;
  throw new UserError(
    `${plural(bad.length, "job")} did not succeed. See \`gpubench-tui ${bad[0].command ? "why" : "show"} ${bad[0].id}\`.`,
    EXIT.failed,
  );
}
