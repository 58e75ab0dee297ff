// For `snapshot`: the cards whose queued job is stuck.
import type { QueueState } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import { formatElapsed } from "../core/units.ts";
import type { DeviceRow } from "../text/device-row.ts";
import { stuckMsOn } from "../text/why.ts";
import type { Settings } from "./settings.ts";

/** A snapshot needs no state directory, a replay is of another time, and a queued job's cards are reserved. */
export async function queueHere({ stateDir, replay }: Settings, snapshot: Snapshot): Promise<QueueState | undefined> {
  if (replay !== null || !snapshot.gpus.some(({ reservedBy }) => reservedBy)) return undefined;
  const { QueueClient } = await import("../queue/client.ts");
  try {
    return new QueueClient(stateDir, { readonly: true }).look();
  } catch {
    return undefined;
  }
}

export function withStuckJob(row: DeviceRow, queue: QueueState | undefined): DeviceRow {
  const stuckMs = queue && row.state.tone !== "bad" ? stuckMsOn(queue, row.id) : null;
  return stuckMs === null ? row : { ...row, state: { words: `stuck ${formatElapsed(stuckMs / 1000)}`, tone: "bad" } };
}
