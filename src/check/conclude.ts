// A check's verdict, once its jobs have all ended.
import type { CheckReport } from "../core/check.ts";
import { messageOf } from "../core/errors.ts";
import type { Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { ResultStore } from "../results/store.ts";
import { allocationOf } from "../system/slurm.ts";
import type { MachineWatch } from "../telemetry/machine-watch.ts";
import { takenSince } from "../telemetry/machine-watch.ts";
import { judge } from "./judge.ts";
import type { Plan } from "./open-check.ts";
import { CheckStore } from "./store.ts";

export const SAMPLER_PATIENCE_MS = 10_000;

export function resultsOf(plan: Plan, stateDir: string): Result[] {
  const store = new ResultStore(stateDir);
  return plan.jobs.flatMap(({ id }) => store.read(id) ?? []);
}

export function allEnded(plan: Plan, stateDir: string): boolean {
  const store = new ResultStore(stateDir);
  return plan.jobs.every(({ id }) => store.has(id));
}

/** With no reading from after the jobs, the errors that they may have raised are unknown. */
function unwatched({ before }: Plan): Snapshot {
  return { ...before, gpus: before.gpus.map((gpu) => ({ ...gpu, xids: null, ecc: null, remappedRows: null })) };
}

export function conclude(plan: Plan, stateDir: string, after: Snapshot | null, { save = true } = {}): CheckReport {
  const { report, toSave } = judge(plan, resultsOf(plan, stateDir), after ?? unwatched(plan));
  const whole = { ...report, finishedAt: new Date().toISOString() };
  if (save) {
    const store = new CheckStore(stateDir);
    store.addToBaseline(toSave);
    store.saveReport(whole);
  }
  return whole;
}

/** A check's files must not be able to stop the runner. Whoever reads the check is told what is wrong with them. */
export function logFailure(error: unknown): void {
  console.error(`A check cannot go on: ${messageOf(error)}`);
}

export async function concludeEnded(stateDir: string, machine: MachineWatch | null): Promise<void> {
  const store = new CheckStore(stateDir);
  for (const id of store.openIds()) {
    try {
      const plan = store.plan(id);
      if (!plan || plan.allotment !== allocationOf(process.env)?.key || !allEnded(plan, stateDir)) continue;
      const sinceMs = Date.now();
      await machine?.until(
        (snapshot) => takenSince(snapshot, sinceMs),
        SAMPLER_PATIENCE_MS,
        () => false,
      );
      conclude(plan, stateDir, machine?.latest ?? null);
    } catch (error) {
      logFailure(error);
    }
  }
}
