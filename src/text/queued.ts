import type { QueuedJob } from "../core/job.ts";

/** What an unfinished job is doing. */
export function activity(entry: QueuedJob): string {
  if (entry.status === "running" && entry.progress?.trying) return `trying ${entry.progress.trying}`;
  if (entry.status === "running") return entry.progress?.phase ?? "starting";
  if (entry.paused) return "paused";
  if (entry.heldBy && entry.job.command) return `waiting for ${entry.heldBy}`;
  return entry.heldBy ? `waiting for the GPU: ${entry.heldBy}` : "waiting";
}
