// Which of a check's jobs may start.
import type { ExecutorContext } from "../bench/executor.ts";
import { ownPids } from "../bench/job/job-child.ts";
import { anyUse, listedUse } from "../core/in-use.ts";
import type { Device, Job } from "../core/job.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import { type MachineWatch, takenSince } from "../telemetry/machine-watch.ts";
import { recovery } from "../text/gpu-state.ts";
import { resultsOf, SAMPLER_TIMEOUT_MS } from "./conclude.ts";
import type { OpenCheck } from "./open-check.ts";
import { CheckStore } from "./store.ts";

const LEFT_OUT = "The check left this out: its GPU was in use, or had not finished the work before it.";

/** Once we have loaded a GPU, its load is ours. In a container so is one process that is listed under the host's PID. */
function laterUse(gpu: Gpu): string | null {
  const all = gpu.processes ?? [];
  const disguised = all.some(({ pid }) => ownPids.includes(pid))
    ? undefined
    : all.findLast(({ foreign, startTicks }) => foreign || startTicks === null);
  return listedUse({ ...gpu, processes: all.filter((process) => process !== disguised) }, ownPids);
}

/** Waits, but not for long, for the GPUs to be free, and notes in the check those that are not. */
async function noteUse(
  check: OpenCheck,
  ids: readonly string[],
  untouched: boolean,
  machine: MachineWatch,
  giveUp: () => boolean,
): Promise<void> {
  const { limits } = check.rules;
  const uses = ({ gpus }: Snapshot): [string, string][] =>
    gpus.flatMap((gpu): [string, string][] => {
      const use = ids.includes(gpu.id) && (untouched ? anyUse(gpu, limits, ownPids) : laterUse(gpu));
      return use ? [[gpu.id, use]] : [];
    });
  const sinceMs = Date.now();
  await machine.driverStarted(giveUp);
  await machine.until(
    (snapshot) => takenSince(snapshot, sinceMs) && snapshot.gpus.length > 0,
    SAMPLER_TIMEOUT_MS,
    giveUp,
  );
  await machine.until((snapshot) => uses(snapshot).length === 0, limits.settleSeconds * 1000, giveUp);
  if (!giveUp()) Object.assign(check.inUse, Object.fromEntries(uses(machine.latest ?? check.before)));
}

/**
 * The jobs of a group that is about to start, with a reason to skip those that must not. This is decided now and not
 * when it was queued, since the work that it waited behind may have been our own.
 */
export async function admit(
  jobs: readonly Job[],
  check: OpenCheck,
  { stateDir, machine, holderOf }: ExecutorContext,
  giveUp: () => boolean,
): Promise<Job[]> {
  const earlier = resultsOf(check, stateDir);
  // A card that has hung once would cost every later stage its whole deadline, and one that needs a reset may hang.
  const sound = ({ id }: Device): boolean =>
    earlier.every(
      ({ devices, status }) => devices.every((device) => device.id !== id) || status === "ok" || status === "skipped",
    ) &&
    (check.force || !check.before.gpus.some((gpu) => gpu.id === id && recovery(gpu)?.tone === "bad"));
  const devicesOf = (job: Job): Device[] => (job.skipReason === null ? job.devices.filter(sound) : []);
  // A command has its GPU before the driver shows it there, and not even --force takes it.
  const lent = jobs.flatMap(devicesOf).flatMap(({ id }) => [holderOf(id)].flatMap((why) => (why ? { id, why } : [])));
  for (const { id, why } of lent) check.inUse[id] = why;
  const ids = jobs.flatMap(devicesOf).flatMap(({ id }) => (id in check.inUse ? [] : id));
  if (ids.length + lent.length > 0) {
    await noteUse(
      check,
      ids,
      earlier.every(({ status }) => status === "skipped"),
      machine,
      giveUp,
    );
    new CheckStore(stateDir).saveOpen(check);
  }
  return jobs.map((job): Job => {
    if (job.skipReason !== null) return job;
    const devices = devicesOf(job).filter(({ id }) => (check.force ? !holderOf(id) : !(id in check.inUse)));
    const enough = devices[0] && devices.length >= Math.min(2, job.devices.length);
    return enough
      ? { ...job, device: devices[0] as Device, devices }
      : { ...job, skipReason: LEFT_OUT, problem: "left-out" };
  });
}
