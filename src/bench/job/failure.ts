// What an error in a job comes to.
import { messageOf } from "../../core/errors.ts";
import { JobError } from "../../core/problem.ts";
import type { Measurement } from "../../core/result.ts";
import { Declined } from "../../graph/backend.ts";
import { RankError } from "../../graph/capabilities.ts";

export const SMALLER = "Try a smaller size.";

/** Runtimes give no code for it, only these words of their own. */
export function saysOutOfMemory(text: string): boolean {
  return /bad_alloc|allocation failed|failed to allocate|can't allocate|cannot allocate memory|out.of.(device.|host.)?memory/i.test(
    text,
  );
}

export function failureOf(error: unknown): Pick<Measurement, "status" | "reason" | "problem" | "failedRanks"> {
  const reason = messageOf(error).trim().split("\n")[0] ?? "";
  if (error instanceof Declined) return { status: "skipped", reason, problem: "declined" };
  if (saysOutOfMemory(reason))
    return { status: "failed", reason: `It ran out of memory (${reason}).`, problem: "out-of-memory" };
  if (error instanceof RankError) return { status: "failed", reason, problem: error.problem, failedRanks: error.ranks };
  return { status: "failed", reason, problem: error instanceof JobError ? error.problem : undefined };
}
