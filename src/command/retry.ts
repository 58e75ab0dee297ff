// Whether a failed command is tried again.
import type { Attempt } from "../core/command.ts";
import type { CommandJob } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";

/** The attempt that has failed, if another follows. Otherwise why none does, where the user might expect one. */
export function retryAfter(
  job: CommandJob,
  result: Result,
  snapshot: Snapshot | null,
  logEndOffset: number,
): Attempt | string | null {
  void [job, result, snapshot, logEndOffset];
  return null;
}
