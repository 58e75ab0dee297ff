// A check's verdict, once its jobs have all ended.

import type { CheckReport } from "../core/check.ts";
import { messageOf } from "../core/errors.ts";
import type { Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { ResultStore } from "../results/store.ts";
import { allocationOf } from "../system/slurm.ts";
import { readFaultRecord } from "../telemetry/faults/record.ts";
import { isDriverStarting } from "../telemetry/feed.ts";
import type { MachineWatch } from "../telemetry/machine-watch.ts";
import { takenSince } from "../telemetry/machine-watch.ts";
import { judge } from "./judge.ts";
import type { OpenCheck } from "./open-check.ts";
import { CheckStore } from "./store.ts";

export const SAMPLER_PATIENCE_MS = 10_000;

export function resultsOf(check: OpenCheck, stateDir: string): Result[] {
  const store = new ResultStore(stateDir);
  return check.jobs.flatMap(({ id }) => store.read(id) ?? []);
}

export function allEnded(check: OpenCheck, stateDir: string): boolean {
  const store = new ResultStore(stateDir);
  return check.jobs.every(({ id }) => store.has(id));
}

/** With no reading from after the jobs, the errors that they may have raised are unknown. */
function unwatched({ before }: OpenCheck): Snapshot {
  return { ...before, gpus: before.gpus.map((gpu) => ({ ...gpu, xids: null, ecc: null, remappedRows: null })) };
}

export function conclude(
  check: OpenCheck,
  stateDir: string,
  after: Snapshot | null,
  { save = true } = {},
): CheckReport {
  const record = readFaultRecord(check.sysroot, check.before.gpus);
  const { report, toSave } = judge(check, resultsOf(check, stateDir), {
    after: after && !isDriverStarting(after) ? after : unwatched(check),
    record,
  });
  if (save) {
    const store = new CheckStore(stateDir);
    store.addToBaseline(toSave);
    store.saveReport(report);
  }
  return report;
}

/** A check's files must not be able to stop the runner. Whoever reads the check is told what is wrong with them. */
export function logFailure(error: unknown): void {
  console.error(`A check cannot go on: ${messageOf(error)}`);
}

export async function concludeEnded(stateDir: string, machine: MachineWatch | null): Promise<CheckReport[]> {
  const store = new CheckStore(stateDir);
  const reports: CheckReport[] = [];
  for (const id of store.openIds()) {
    try {
      const check = store.open(id);
      if (!check || check.allotment !== allocationOf(process.env)?.key || !allEnded(check, stateDir)) continue;
      const sinceMs = Date.now();
      await machine?.until(
        (snapshot) => takenSince(snapshot, sinceMs),
        SAMPLER_PATIENCE_MS,
        () => false,
      );
      reports.push(conclude(check, stateDir, machine?.latest ?? null));
    } catch (error) {
      logFailure(error);
    }
  }
  return reports;
}
