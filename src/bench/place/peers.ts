import { gpuDevice } from "../../core/device.ts";
import type { Device, Job, Params } from "../../core/job.ts";
import { findDevices, rankedGpus, whyOffLimits } from "./devices.ts";
import type { MachineView } from "./place.ts";

/** The part of a job that says which other GPUs it copies to, or why there are none. */
export function withPeers(device: Device, params: Params, { snapshot, env }: MachineView): Partial<Job> {
  const [named] = params.to === undefined ? [] : findDevices(String(params.to), snapshot);
  if (named?.id === device.id) return { skipReason: `to=${params.to} is the sending GPU itself. Name another.` };
  const others = rankedGpus(snapshot).filter(
    (gpu) => gpu.id !== device.id && gpu.vendor === device.vendor && (!named || gpu.id === named.id),
  );
  const usable = others.filter((gpu) => whyOffLimits(gpu, snapshot, env) === null).map(gpuDevice);
  const [best] = usable;
  if (!best) {
    const why = others[0] && `GPU ${others[0].index}: ${whyOffLimits(others[0], snapshot, env)}`;
    return { skipReason: `peer-copy needs a second ${device.vendor?.toUpperCase()} GPU. ${why ?? "There is none."}` };
  }
  return params.pairs === "all"
    ? { devices: [device, ...usable] }
    : { devices: [device, best], params: { ...params, to: best.index ?? 0 } };
}
