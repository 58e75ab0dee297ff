import type { QueuedJob } from "../core/job.ts";
import { joined, known } from "../core/strings.ts";
import { formatElapsed } from "../core/units.ts";
import { nanWords } from "./run-progress.ts";

/** What an unfinished job is doing. */
export function activity(entry: QueuedJob): string {
  if (entry.status === "running" && entry.progress?.trying) return `trying ${entry.progress.trying}`;
  if (entry.status === "running") return entry.progress?.phase ?? "starting";
  if (entry.paused) return "paused";
  if (entry.heldBy && entry.job.command) return `waiting for ${entry.heldBy}`;
  return entry.heldBy ? `waiting for the GPU: ${entry.heldBy}` : "waiting";
}

/** What is wrong with a command that still runs. */
export function troubleOf(entry: QueuedJob): string | null {
  const { answer, output, phase } = (entry.status === "running" && entry.progress) || {};
  if (phase !== "running") return null;
  if (answer?.cause !== "stuck") return output?.lossIsNan ? nanWords(output) : null;
  const lasted = known(answer.stuckSince, (time) => formatElapsed((Date.now() - Date.parse(time)) / 1000));
  return `${joined(["stuck", lasted], " ")}: ${answer.message.replace(/^It has got nowhere[^:]*: /, "")}`;
}
