// A card that failed its check, or whose job is stuck, may read as well as any other. `snapshot` says so, as the screen does.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CheckReport } from "../core/check.ts";
import { failedCheck } from "../core/failed-check.ts";
import type { QueueState } from "../core/job.ts";
import type { Gpu } from "../core/reading.ts";
import { formatElapsed } from "../core/units.ts";
import type { Answer } from "../remote/ssh/protocol.ts";
import { rulesWith } from "../text/check.ts";
import type { DeviceRow } from "../text/device-row.ts";
import { formatTime } from "../text/facts.ts";
import { stuckMsOn } from "../text/why.ts";
import type { Settings } from "./settings.ts";

export type CardTrouble = Answer<"cardTroubles">[number];
export type Card = Pick<Gpu, "id" | "reservedBy">;

async function checksIn(stateDir: string): Promise<CheckReport[]> {
  if (!existsSync(join(stateDir, "checks"))) return [];
  return (await import("../check/finished.ts")).finishedChecks(stateDir)();
}

async function queueIn(stateDir: string): Promise<QueueState> {
  const { QueueClient } = await import("../queue/client.ts");
  return new QueueClient(stateDir, { readonly: true }).look();
}

/**
 * The checks are read while `reading` is awaited. A replay is of another time. A snapshot needs no state directory, so one
 * that cannot be read is no reason to end it.
 */
export async function cardTroubles(
  { replay, stateDir }: Settings,
  reading: Promise<{ gpus: readonly Card[] }>,
): Promise<CardTrouble[]> {
  if (replay !== null) return [];
  const [{ gpus: cards }, checks] = await Promise.all([reading, checksIn(stateDir).catch(() => [])]);
  // A queued job's cards are reserved.
  const queue = cards.some(({ reservedBy }) => reservedBy) ? await queueIn(stateDir).catch(() => null) : null;
  return cards.map(({ id }) => {
    const report = failedCheck(checks, id);
    const rules = rulesWith(report?.devices.find((device) => device.id === id)?.findings ?? [], "fail");
    return {
      id,
      stuckMs: queue && stuckMsOn(queue, id),
      failedCheck: report ? { id: report.id, finishedAt: report.finishedAt, rules } : null,
    };
  });
}

export function withTrouble(row: DeviceRow, troubles: readonly CardTrouble[]): DeviceRow {
  const trouble = troubles.find(({ id }) => id === row.id);
  if (!trouble || row.state.tone === "bad") return row;
  const { stuckMs, failedCheck: failed } = trouble;
  const words = stuckMs === null ? failed && "failed check" : `stuck ${formatElapsed(stuckMs / 1000)}`;
  return words ? { ...row, state: { words, tone: "bad" } } : row;
}

export function failedCheckLines(gpus: readonly Gpu[], troubles: readonly CardTrouble[]): string[] {
  return gpus.flatMap(({ id, index }) => {
    const check = troubles.find((each) => each.id === id)?.failedCheck;
    if (!check) return [];
    return `GPU ${index} failed its check of ${formatTime(check.finishedAt)} (${check.rules.join(", ")}). \`gpubench-tui show ${check.id}\` says why.`;
  });
}
