// An all-reduce is one job over several GPUs, where any other workload is a job for each.
import { gpuDevice } from "../../core/device.ts";
import type { Device, Job } from "../../core/job.ts";
import { rankedGpus, whyOffLimits } from "./devices.ts";
import type { MachineView } from "./place.ts";

function onGpus(job: Job, gpus: readonly Device[], named: boolean): Job {
  const wanted = Number(job.params.ranks ?? gpus.length);
  const skipped = (skipReason: string): Job => ({ ...job, skipReason, problem: "declined" });
  if (wanted > gpus.length)
    return skipped(`ranks=${wanted} takes as many GPUs, and there ${gpus.length > 1 ? "are" : "is"} ${gpus.length}.`);
  if (wanted < 2 && (job.params.nodes ?? 1) === 1) {
    const fix = named ? "Name them, or give --device all" : "Use several --host, or --device cpu";
    return skipped(`all-reduce needs two GPUs or more. ${fix}.`);
  }
  const devices = gpus.slice(0, wanted).toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0));
  return { ...job, device: devices[0] as Device, devices, params: { ...job.params, ranks: wanted }, group: null };
}

/** Makes one job of those on like GPUs. Unless the GPUs were `named`, it takes every one that may be used. */
export function joinRanks(jobs: readonly Job[], named: boolean, { snapshot, env }: MachineView): Job[] {
  const alike = (a: Job, b: Job): boolean => a.engine === b.engine && a.device.vendor === b.device.vendor;
  const runnable = jobs.filter(({ device, skipReason }) => device.kind === "gpu" && skipReason === null);
  return jobs.flatMap((job) => {
    if (!runnable.includes(job)) return { ...job, group: null };
    const together = runnable.filter((other) => alike(job, other));
    if (together[0] !== job) return [];
    const usable = rankedGpus(snapshot).filter(
      (gpu) => gpu.vendor === job.device.vendor && whyOffLimits(gpu, snapshot, env) === null,
    );
    return onGpus(job, named ? together.map(({ device }) => device) : usable.map(gpuDevice), named);
  });
}
