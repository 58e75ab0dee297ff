// The GPUs that a command may be given, as they are seen from where it is queued.
import { findDevices, rankedGpus, whyOffLimits } from "../bench/place/devices.ts";
import type { CommandRequest } from "../core/command.ts";
import { gpuDevice } from "../core/device.ts";
import { EXIT, UserError } from "../core/errors.ts";
import type { Candidate } from "../core/job.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import { plural } from "../core/strings.ts";

/** A number would depend on CUDA's own order, so it is used only where there is no UUID. */
function visibleAs({ vendor, id, index, rocm }: Gpu): string | null {
  if (vendor === "nvidia") return id.startsWith("GPU-") ? id : String(index);
  if (!rocm || rocm.firstDevice === null) return rocm?.uuid ?? null;
  const { firstDevice, partitions } = rocm;
  return Array.from({ length: partitions }, (_, at) => firstDevice + at).join(",");
}

function areLinked(a: Gpu, b: Gpu, gpus: readonly Gpu[]): boolean {
  if (a === b || !a.nvlink?.activeLinks || !b.nvlink?.activeLinks) return false;
  const [ours, theirs] = [a.details?.nvlinkEnds, b.details?.nvlinkEnds];
  // A virtual machine may not be told where its links lead.
  if (!ours || !theirs) return true;
  const isSwitch = (end: string): boolean => gpus.every(({ pciAddress }) => pciAddress !== end);
  return ours.some((end) => end === b.pciAddress || (theirs.includes(end) && isSwitch(end)));
}

function namedGpus(names: readonly string[], snapshot: Snapshot, env: NodeJS.ProcessEnv): Gpu[] {
  const ids = names.flatMap((name) => findDevices(name, snapshot)).map(({ id }) => id);
  const gpus = [...new Set(ids)].flatMap((id) => snapshot.gpus.find((gpu) => gpu.id === id) ?? []);
  for (const gpu of gpus) {
    const why = whyOffLimits(gpu, snapshot, env);
    if (why) throw new UserError(`GPU ${gpu.index} cannot be used. ${why}`);
  }
  return gpus;
}

export function candidatesFor(
  { devices, gpus: asked }: CommandRequest,
  snapshot: Snapshot,
  env: NodeJS.ProcessEnv,
): { count: number; candidates: Candidate[] } {
  if (devices && asked !== undefined)
    throw new UserError("--gpus and --device both choose the GPUs. Give one of them.");
  // Not the processor's own graphics, beside real cards.
  const vendor = rankedGpus(snapshot)[0]?.vendor;
  const gpus = devices
    ? namedGpus(devices, snapshot, env)
    : snapshot.gpus.filter((gpu) => gpu.vendor === vendor && !whyOffLimits(gpu, snapshot, env));
  const fault = snapshot.notices.find(({ kind }) => kind === "fault");
  if (!devices && asked !== 0 && gpus.length === 0 && fault)
    throw new UserError(`No GPU can be used. ${fault.message} With --gpus 0 it runs without one.`, EXIT.nothingRan);
  const count = devices ? gpus.length : (asked ?? Math.min(1, gpus.length));
  if (count > gpus.length) {
    const hidden = snapshot.gpus.flatMap((gpu) => whyOffLimits(gpu, snapshot, env) ?? [])[0];
    const fix = hidden ?? `Ask for --gpus ${gpus.length}.`;
    throw new UserError(`It would wait for ever for ${plural(count, "GPU")}: ${gpus.length} can be used here. ${fix}`);
  }
  const candidates = gpus.map((gpu) => ({
    device: gpuDevice(gpu),
    visibleAs: visibleAs(gpu),
    linkedTo: gpus.filter((other) => areLinked(gpu, other, snapshot.gpus)).map(({ id }) => id),
  }));
  return { count, candidates };
}
