// A card that failed its check may read as well as any other, so `snapshot` says so, as the screen does.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CheckReport } from "../core/check.ts";
import { failedCheck } from "../core/failed-check.ts";
import type { Gpu } from "../core/reading.ts";
import { rulesWith } from "../text/check.ts";
import type { DeviceRow } from "../text/device-row.ts";
import { formatTime } from "../text/facts.ts";
import type { Settings } from "./settings.ts";

/** A snapshot needs no state directory, so one that cannot be read is no reason to end it. */
export async function checksHere({ replay, stateDir }: Settings): Promise<CheckReport[]> {
  if (replay !== null || !existsSync(join(stateDir, "checks"))) return [];
  const { finishedChecks } = await import("../check/finished.ts");
  try {
    return finishedChecks(stateDir)();
  } catch {
    return [];
  }
}

export function withFailedCheck(row: DeviceRow, checks: readonly CheckReport[]): DeviceRow {
  const shown = row.state.tone !== "bad" && failedCheck(checks, row.id);
  return shown ? { ...row, state: { words: "failed check", tone: "bad" } } : row;
}

export function failedCheckLines(gpus: readonly Gpu[], checks: readonly CheckReport[]): string[] {
  return gpus.flatMap(({ id, index }) => {
    const report = failedCheck(checks, id);
    if (!report) return [];
    const rules = rulesWith(report.devices.find((device) => device.id === id)?.findings ?? [], "fail").join(", ");
    return `GPU ${index} failed its check of ${formatTime(report.finishedAt)} (${rules}). \`gpubench-tui show ${report.id}\` says why.`;
  });
}
