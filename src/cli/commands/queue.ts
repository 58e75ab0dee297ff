import { EXIT, UserError } from "../../core/errors.ts";
import { plural } from "../../core/strings.ts";
import { formatSeconds } from "../../core/units.ts";
import { hasWork, QueueClient } from "../../queue/client.ts";
import type { QueueView } from "../../queue/queue.ts";
import { matchId, ResultStore } from "../../results/store.ts";
import { devicesLabel } from "../../text/command.ts";
import { activity } from "../../text/queued.ts";
import { jobTitle } from "../../text/result.ts";
import { queuedEntry, rest, stopJobs } from "../follow.ts";
import { pausedLine } from "../job-progress.ts";
import { Output } from "../output.ts";
import { requireWritable, type Settings } from "../settings.ts";

const clientOf = ({ stateDir, readonly }: Settings): QueueClient => new QueueClient(stateDir, { readonly });

function print(settings: Settings, { jobs, pauseReason, unreadable }: QueueView): void {
  const output = new Output(settings);
  for (const path of unreadable)
    output.warn(`${path} is damaged, or from a newer gpubench-tui, and its jobs are not run.`);
  if (settings.json) {
    output.json({ paused: pauseReason !== null, pauseReason, jobs: jobs.map(queuedEntry) });
    return;
  }
  const rows = jobs.map((entry) => [
    entry.job.id,
    jobTitle(entry.job),
    devicesLabel(entry.job),
    entry.job.engine,
    entry.status === "running" && !entry.job.command ? `running: ${activity(entry)}` : activity(entry),
  ]);
  if (rows.length > 0) output.table(["Id", "Workload", "Device", "Engine", "Status"], rows);
  else output.line("The queue is empty.");
  if (pauseReason) output.line(pausedLine("The queue is paused", pauseReason), "warn");
}

export function list(settings: Settings): number {
  print(settings, clientOf(settings).look());
  return EXIT.done;
}

export async function stop(settings: Settings, given: string[]): Promise<number> {
  requireWritable(settings);
  const client = clientOf(settings);
  const unfinished = client.look().jobs.map(({ job }) => job.id);
  const find = (id: string): string =>
    unfinished.includes(id)
      ? id
      : matchId(id, [...new Set([...unfinished, ...new ResultStore(settings.stateDir).ids()])], "job");
  const wanted = given.includes("all") ? unfinished : given.map(find);
  const ids = unfinished.filter((id) => wanted.includes(id));
  const output = new Output(settings);
  for (const { status, job } of client.look().jobs) {
    if (status !== "running" || !job.command || !ids.includes(job.id)) continue;
    output.remark(
      `${job.workload} gets SIGTERM, and SIGKILL if it has not ended in ${formatSeconds(job.command.graceSeconds)}.`,
    );
  }
  await stopJobs(client, ids);
  for (const id of wanted.filter((each) => !ids.includes(each))) output.remark(`Job ${id} had already finished.`);
  output.remark(`Stopped ${plural(ids.length, "job")}.`);
  if (settings.json) print(settings, client.look());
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

/** Its status is 1 when a job that it waited for failed or was wrong. */
export async function wait(settings: Settings): Promise<number> {
  const client = clientOf(settings);
  const store = new ResultStore(settings.stateDir, settings);
  const seen = new Set<string>();
  let view = client.look();
  for (let told: string | undefined; hasWork(view); view = client.look()) {
    if (view.unwritable && view.unwritable !== told) new Output(settings).warn(view.unwritable);
    told = view.unwritable;
    for (const { job } of view.jobs) seen.add(job.id);
    await rest(view);
  }
  if (view.jobs.length > 0) throw new UserError(pausedLine("The queue is paused", view.pauseReason), EXIT.nothingRan);
  if (settings.json) print(settings, view);
  const bad = [...seen].filter((id) => ["failed", "wrong"].includes(store.read(id)?.status ?? ""));
  if (bad.length === 0) return EXIT.done;
  throw new UserError(
    `${plural(bad.length, "job")} did not succeed. See \`gpubench-tui show ${bad[0]}\`.`,
    EXIT.failed,
  );
}
