import { causeOf } from "../core/errors.ts";
import type { Result } from "../core/result.ts";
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
