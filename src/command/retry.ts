// Whether a failed command is tried again.
import type { Attempt } from "../core/command.ts";
import type { CommandJob, Device } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import type { Cause } from "../core/why.ts";

/** Anything else, a crash or a kill included, is taken for the program's own doing or the user's. */
const MAY_PASS: readonly Cause[] = ["hardware", "network", "collective-timeout", "stuck"];

function isBroken({ id, cardId }: Device, snapshot: Snapshot | null): boolean {
  const gpu = snapshot?.gpus.find((each) => each.id === (cardId ?? id));
  return gpu !== undefined && (gpu.status === "lost" || (gpu.recoveryAction ?? "none") !== "none");
}

/** The attempt that has failed, if another follows. Otherwise why none does, where the user might expect one. */
export function retryAfter(
  job: CommandJob,
  result: Result,
  snapshot: Snapshot | null,
  logEndOffset: number,
): Attempt | string | null {
  const { retries, attempts, gpus, named } = job.command;
  if (result.status !== "failed" || result.problem === "deadline" || attempts.length >= retries) return null;
  const broken = job.devices.filter((device) => isBroken(device, snapshot));
  const cause = broken.length > 0 ? "hardware" : (result.cause ?? "unknown");
  if (!MAY_PASS.includes(cause) && !(cause === "gpu-out-of-memory" && result.answer?.kind === "neighbour"))
    return `It was not tried again: its cause, ${cause}, is not one that passes by itself.`;
  // Where nothing tells which card it was, all are avoided.
  const faultyGpus = (broken.length > 0 ? broken : cause === "hardware" ? job.devices : []).map(({ id }) => id);
  const avoided = [...faultyGpus, ...attempts.flatMap((attempt) => attempt.faultyGpus)];
  if ((job.candidates ?? []).filter(({ device }) => !avoided.includes(device.id)).length < gpus)
    return `It was not tried again: a GPU was at fault, and ${named ? "--device allows" : "there are"} too few others.`;
  const { startedAt, finishedAt, reason, command } = result;
  return {
    startedAt: startedAt ?? finishedAt,
    finishedAt,
    cause,
    reason,
    exitCode: command?.exitCode ?? null,
    faultyGpus,
    logEndOffset,
  };
}
