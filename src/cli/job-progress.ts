// How far some of the queue's jobs have come, for a command here or on the near side of --host.

import { deviceLabel } from "../core/device.ts";
import { EXIT, UserError } from "../core/errors.ts";
import type { QueuedJob } from "../core/job.ts";
import { known, plural } from "../core/strings.ts";
import type { QueueView } from "../queue/queue.ts";
import { activity } from "../text/queued.ts";
import { jobTitle } from "../text/result.ts";

interface Doing {
  /** Changes when there is something new to tell in a log. */
  key: string;
  text: string;
  /** For a terminal, since it changes all the time. */
  detail: string;
}

export interface JobProgress {
  /** The ids of those that are unfinished. */
  left: string[];
  /** What the first of them is doing. */
  doing: Doing | null;
  /** Why they are all paused, when a crash did that. Nobody meant it, so it is no use waiting. */
  crash: string | null;
}

/** `what` is paused, on `host` if that is not this machine. */
export function pausedLine(what: string, reason: string | null, host?: string): string {
  return `${what}: ${reason}. \`gpubench-tui queue resume${host ? ` --host ${host}` : ""}\` goes on.`;
}

export function noResult(id: string): UserError {
  return new UserError(`Job ${id} left the queue with no result. Was the state directory removed?`, EXIT.failed);
}

const isPaused = (entry: QueuedJob): boolean => entry.status === "waiting" && entry.paused;

function doingOf(entry: QueuedJob, view: QueueView, ids: readonly string[]): Doing | null {
  const { job } = entry;
  if (view.unwritable) return { key: "unwritable", text: view.unwritable, detail: "" };
  if (entry.status === "running") {
    const { progress } = entry;
    const percent =
      progress?.phase === "checking" ? null : known(progress?.fraction, (part) => ` ${Math.round(100 * part)}%`);
    const text = `[${ids.indexOf(job.id) + 1}/${ids.length}] ${jobTitle(job)} on ${deviceLabel(job.device)}`;
    return { key: job.id, text, detail: `: ${activity(entry)}${percent ?? ""}` };
  }
  const waits = (key: string, text: string): Doing => ({ key, text, detail: "" });
  if (entry.paused) return waits("paused", pausedLine("The queue is paused", view.pauseReason));
  if (entry.heldBy) return waits("held", `Waiting for ${deviceLabel(job.device)} to be free: ${entry.heldBy}`);
  const ahead = view.jobs
    .slice(0, view.jobs.indexOf(entry))
    .filter((other) => !isPaused(other) && !other.job.command).length;
  return ahead > 0 ? waits("behind", `Waiting behind ${plural(ahead, "other job")}`) : null;
}

export function progressOf(view: QueueView, ids: readonly string[]): JobProgress {
  const wanted = new Set(ids);
  const left = view.jobs.filter(({ job }) => wanted.has(job.id));
  const [first] = left;
  return {
    left: left.map(({ job }) => job.id),
    doing: first ? doingOf(first, view, ids) : null,
    crash: first && view.pausedByCrash && left.every(isPaused) ? view.pauseReason : null,
  };
}
