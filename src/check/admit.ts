import { anyUse, listedUse } from "../core/in-use.ts";
import type { Device, Job } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import type { MachineWatch } from "../telemetry/machine-watch.ts";
import { takenSince } from "../telemetry/machine-watch.ts";
import { logFailure, resultsOf, SAMPLER_PATIENCE_MS } from "./conclude.ts";
import { LEFT_OUT } from "./judge.ts";
import type { Plan } from "./open-check.ts";
import { CheckStore } from "./store.ts";

/** Waits, but not for long, for the GPUs to be free, and notes in the plan those that are not. */
async function noteUse(
  plan: Plan,
  ids: readonly string[],
  untouched: boolean,
  machine: MachineWatch,
  giveUp: () => boolean,
): Promise<void> {
  const { limits } = plan.rules;
  const uses = ({ gpus }: Snapshot): [string, string][] =>
    gpus.flatMap((gpu): [string, string][] => {
      // After our own first stage, a high load is the echo of that.
      const use = ids.includes(gpu.id) && (untouched ? anyUse(gpu, limits) : listedUse(gpu));
      return use ? [[gpu.id, use]] : [];
    });
  const sinceMs = Date.now();
  await machine.until(
    (snapshot) => takenSince(snapshot, sinceMs) && snapshot.gpus.length > 0,
    SAMPLER_PATIENCE_MS,
    giveUp,
  );
  await machine.until((snapshot) => uses(snapshot).length === 0, limits.settleSeconds * 1000, giveUp);
  if (!giveUp()) Object.assign(plan.inUse, Object.fromEntries(uses(machine.latest ?? plan.before)));
}

async function screen(
  jobs: readonly Job[],
  plan: Plan,
  stateDir: string,
  machine: MachineWatch,
  giveUp: () => boolean,
): Promise<Job[]> {
  const earlier = resultsOf(plan, stateDir);
  // A card that has hung once would cost every later stage its whole deadline.
  const sound = ({ id }: Device): boolean =>
    earlier.every(({ device, status }) => device.id !== id || status === "ok" || status === "skipped");
  const devicesOf = (job: Job): Device[] => (job.skipReason === null ? job.devices.filter(sound) : []);
  const ids = jobs.flatMap(devicesOf).flatMap(({ id }) => (id in plan.inUse ? [] : id));
  if (ids.length > 0) {
    await noteUse(
      plan,
      ids,
      earlier.every(({ status }) => status === "skipped"),
      machine,
      giveUp,
    );
    new CheckStore(stateDir).savePlan(plan);
  }
  return jobs.map((job) => {
    const [device, ...peers] = devicesOf(job).filter(({ id }) => plan.force || !(id in plan.inUse));
    if (!device || (job.devices.length > 1 && peers.length === 0))
      return { ...job, skipReason: job.skipReason ?? LEFT_OUT };
    return { ...job, device, devices: [device, ...peers] };
  });
}

/**
 * The jobs of a group that is about to start, with a reason to skip those of a check that must not. This is decided
 * now and not when it was queued, since the work that it waited behind may have been our own.
 */
export async function admit(
  jobs: readonly Job[],
  stateDir: string,
  machine: MachineWatch,
  giveUp: () => boolean,
): Promise<readonly Job[]> {
  const id = jobs[0]?.checkId;
  if (id === undefined) return jobs;
  try {
    const plan = new CheckStore(stateDir).plan(id);
    if (plan) return await screen(jobs, plan, stateDir, machine, giveUp);
  } catch (error) {
    logFailure(error);
  }
  return jobs.map((job) => ({
    ...job,
    skipReason: "Its check's files cannot be read or written. Run the check again.",
  }));
}
