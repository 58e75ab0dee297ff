import { causeOf, UserError } from "../core/errors.ts";
import type { GpuProcess } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { recordRunning, WATCH_MS } from "../profile/record.ts";
import { reportOf } from "../profile/report.ts";
import { resultOf } from "../profile/result.ts";
import { ResultStore } from "../results/store.ts";
import { usingStateDir } from "../system/state-dir.ts";
import type { Settings } from "./settings.ts";

/** Gives why it is not in the history, or null. The report is worth having all the same. */
export function keepProfile({ stateDir, readonly }: Settings, result: Result): string | null {
  if (readonly) return "With --readonly, the profile is not kept.";
  try {
    usingStateDir(stateDir, () => new ResultStore(stateDir).save(result));
    return null;
  } catch (error) {
    return `The profile is not kept in the history: ${causeOf(error)}`;
  }
}

/** What was broken off is not kept. */
export async function profileForScreen(
  settings: Settings,
  { pid }: GpuProcess,
  stop: AbortSignal,
): Promise<{ result: Result; unkept: string | null }> {
  if (settings.sampler.sysroot !== "/")
    throw new UserError("Under --sysroot, a PID is not one of this machine's. Leave that out.");
  const recorded = await recordRunning(pid, { pySpy: false, durationMs: WATCH_MS, stop });
  const result = resultOf(reportOf(recorded), recorded.snapshot);
  return { result, unkept: stop.aborted ? "It was broken off." : keepProfile(settings, result) };
}
