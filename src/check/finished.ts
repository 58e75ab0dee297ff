// What the latest checks said of each card.

import type { CheckReport } from "../core/check.ts";
import { UserError } from "../core/errors.ts";
import { failedCheck } from "../core/failed-check.ts";
import { CheckStore } from "./store.ts";

/** A card keeps its verdict until this many checks have passed it by. */
const LISTED_CHECKS = 20;

/** Those that loaded the cards, and the latest of the others. A report never changes, so each is read once. */
export function finishedChecks(stateDir: string): () => CheckReport[] {
  const store = new CheckStore(stateDir);
  const read = new Map<string, CheckReport | null>();
  return () => {
    const reports: CheckReport[] = [];
    for (const id of store.ids().reverse()) {
      if (reports.length >= LISTED_CHECKS) break;
      try {
        if (!read.get(id)) read.set(id, store.report(id));
      } catch (error) {
        // The latest is reported where it is shown, and an older one is not missed.
        if (!(error instanceof UserError)) throw error;
      }
      const report = read.get(id);
      if (report && (report.jobIds.length > 0 || reports.length === 0)) reports.unshift(report);
    }
    return reports;
  };
}

/** The cards that failed the last check that judged them. `reports` are oldest first. */
export function failedGpuIds(reports: readonly CheckReport[]): Set<string> {
  const ids = new Set(reports.flatMap(({ devices }) => devices.map(({ id }) => id)));
  return new Set([...ids].filter((id) => failedCheck(reports, id)));
}
