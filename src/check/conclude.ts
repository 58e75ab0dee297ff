// A check's verdict, once its jobs have all ended.

import type { CheckReport } from "../core/check.ts";
import { messageOf } from "../core/errors.ts";
import type { QueueState } from "../core/job.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { Queue } from "../queue/queue.ts";
import { ResultStore } from "../results/store.ts";
import { allocationOf } from "../system/slurm.ts";
import { readFaultRecord } from "../telemetry/faults/record.ts";
import { isDriverStarting, takeSnapshot } from "../telemetry/feed.ts";
import type { MachineWatch } from "../telemetry/machine-watch.ts";
import { takenSince } from "../telemetry/machine-watch.ts";
import { judge } from "./judge.ts";
import type { OpenCheck } from "./open-check.ts";
import { CheckStore } from "./store.ts";

export const SAMPLER_TIMEOUT_MS = 10_000;
const SUBMIT_TIMEOUT_MS = 5000;

export function resultsOf(check: OpenCheck, stateDir: string): Result[] {
  const store = new ResultStore(stateDir);
  return check.jobs.flatMap(({ id }) => store.read(id) ?? []);
}

/** A job with no result has ended once it has left the queue: its result was deleted. It enters just after its check is saved. */
export function allEnded(check: OpenCheck, stateDir: string, queue: QueueState): boolean {
  const store = new ResultStore(stateDir);
  const lacking = new Set(check.jobs.flatMap(({ id }) => (store.has(id) ? [] : id)));
  if (lacking.size === 0) return true;
  if (queue.jobs.some(({ job }) => lacking.has(job.id))) return false;
  return lacking.size < check.jobs.length || new CheckStore(stateDir).ageMs(check.id) > SUBMIT_TIMEOUT_MS;
}

/** The runner's sampler leaves out what is slow to read, such as the SRAM's, the InfoROM's and the links' errors. */
async function withDetails(after: Snapshot | null, stateDir: string): Promise<Snapshot | null> {
  if (!after?.gpus.some(({ vendor, status }) => vendor === "nvidia" && status === "ok")) return after;
  const { gpus } = await takeSnapshot({ intervalMs: 1000, sysroot: "/", diskPath: stateDir }, "first", {
    details: true,
  });
  const detailsOf = (id: string): Gpu["details"] =>
    gpus.find((gpu) => gpu.id === id && gpu.source === "nvml")?.details ?? null;
  return { ...after, gpus: after.gpus.map((gpu) => ({ ...gpu, details: detailsOf(gpu.id) })) };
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
      if (!check || check.allotment !== allocationOf(process.env)?.key) continue;
      if (!allEnded(check, stateDir, new Queue(stateDir).read())) continue;
      const sinceMs = Date.now();
      await machine?.until(
        (snapshot) => takenSince(snapshot, sinceMs),
        SAMPLER_TIMEOUT_MS,
        () => false,
      );
      reports.push(conclude(check, stateDir, await withDetails(machine?.latest ?? null, stateDir)));
    } catch (error) {
      logFailure(error);
    }
  }
  return reports;
}
