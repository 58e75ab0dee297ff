// The GPUs that a command may be given, as they are seen from where it is queued.
import { findDevices, rankedGpus, whyOffLimits } from "../bench/place/devices.ts";
import type { CommandRequest } from "../core/command.ts";
import { gpuDevice } from "../core/device.ts";
import { EXIT, UserError } from "../core/errors.ts";
import type { Candidate } from "../core/job.ts";
import { type GpuOrInstance, instancesOf } from "../core/mig.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import { plural } from "../core/strings.ts";
import { formatBytes } from "../core/units.ts";

function areLinked(a: Gpu, b: Gpu, gpus: readonly Gpu[]): boolean {
  if (a === b || !a.nvlink?.activeLinks || !b.nvlink?.activeLinks) return false;
  const [ours, theirs] = [a.details?.nvlinkEnds, b.details?.nvlinkEnds];
  // A virtual machine may not be told where its links lead.
  if (!ours || !theirs) return true;
  const isSwitch = (end: string): boolean => gpus.every(({ pciAddress }) => pciAddress !== end);
  return ours.some((end) => end === b.pciAddress || (theirs.includes(end) && isSwitch(end)));
}

/** Each device of the machine, and why the caller may not use it. A card with MIG on can be used only by its instances. */
function devicesOf(snapshot: Snapshot, callers: NodeJS.ProcessEnv): { gpu: GpuOrInstance; why: string | null }[] {
  // People take their numbers from nvidia-smi.
  const env: NodeJS.ProcessEnv = { ...callers, CUDA_DEVICE_ORDER: "PCI_BUS_ID" };
  const visible = env.CUDA_VISIBLE_DEVICES;
  return snapshot.gpus.flatMap((card) => {
    const hides = (entries: string | undefined, gpu = card): string | null =>
      whyOffLimits(gpu, snapshot, { ...env, CUDA_VISIBLE_DEVICES: entries });
    if (!card.migInstances) return { gpu: card, why: hides(visible) };
    const instances = instancesOf(card);
    if (instances.length === 0)
      return { gpu: card, why: `GPU ${card.index} has MIG on and no instance. Make one, or turn MIG off.` };
    return instances.map((gpu) => {
      const own = card.migInstances?.filter(({ id }) => id === gpu.id) ?? [];
      // Drivers before 470 name an instance by its card.
      const oldName = `MIG-${card.id}/${own[0]?.gpuInstanceId}/${own[0]?.computeInstanceId}`;
      const named = visible?.split(",").includes(oldName) ? gpu.id : visible;
      return { gpu, why: hides(named, { ...card, migInstances: own }) };
    });
  });
}

/** A card with MIG on stands for the first of its instances that the caller may use. */
function namedGpus(names: readonly string[], snapshot: Snapshot, all: ReturnType<typeof devicesOf>): GpuOrInstance[] {
  const choices = names.flatMap((name) => {
    const instances = all.filter(({ gpu }) => gpu.cardId && name.length >= 8 && gpu.id.startsWith(name));
    if (instances.length > 1) throw new UserError(`"${name}" fits more than one MIG instance. Give more of it.`);
    if (instances.length > 0) return [instances];
    return findDevices(name, snapshot).map(({ id }) => all.filter(({ gpu }) => (gpu.cardId ?? gpu.id) === id));
  });
  const gpus = choices.flatMap((choice) => {
    const best = choice.find(({ why }) => !why) ?? choice[0];
    if (best?.why) throw new UserError(`GPU ${best.gpu.index} cannot be used. ${best.why}`);
    return best?.gpu ?? [];
  });
  return [...new Set(gpus)];
}

function largeEnough(gpus: GpuOrInstance[], count: number, bytes: number): GpuOrInstance[] {
  if (count === 0)
    throw new UserError("--gpu-memory is for a command with a GPU, and this one has none. Leave it out.");
  const enough = gpus.filter(({ memoryTotalBytes }) => (memoryTotalBytes ?? 0) >= bytes);
  if (enough.length >= count) return enough;
  const sizes = [...new Set(gpus.map(({ memoryTotalBytes }) => formatBytes(memoryTotalBytes)))].join(", ");
  throw new UserError(`It would wait for ever for ${formatBytes(bytes)}: the GPUs here have ${sizes}. Ask for less.`);
}

export function candidatesFor(
  { devices, gpus: asked, gpuMemoryBytes }: CommandRequest,
  snapshot: Snapshot,
  env: NodeJS.ProcessEnv,
): { count: number; candidates: Candidate[] } {
  if (devices && asked !== undefined)
    throw new UserError("--gpus and --device both choose the GPUs. Give one of them.");
  const all = devicesOf(snapshot, env);
  // Not the processor's own graphics, beside real cards.
  const vendor = rankedGpus(snapshot)[0]?.vendor;
  let gpus = devices
    ? namedGpus(devices, snapshot, all)
    : all.flatMap(({ gpu, why }) => (gpu.vendor === vendor && !why ? gpu : []));
  const fault = snapshot.notices.find(({ kind }) => kind === "fault");
  if (!devices && asked !== 0 && gpus.length === 0 && fault)
    throw new UserError(`No GPU can be used. ${fault.message} With --gpus 0 it runs without one.`, EXIT.nothingRan);
  const count = devices ? gpus.length : (asked ?? Math.min(1, gpus.length));
  // CUDA gives a process one MIG instance at most, and NCCL does not join them.
  const whole = !devices && count > 1 ? gpus.filter(({ cardId }) => !cardId) : gpus;
  if (count > whole.length) {
    const sliced = whole.length < gpus.length && "MIG instances go one to a job, unless --device names them.";
    const fix = sliced || (all.find(({ why }) => why)?.why ?? `Ask for --gpus ${whole.length}.`);
    throw new UserError(`It would wait for ever for ${plural(count, "GPU")}: ${whole.length} can be used here. ${fix}`);
  }
  gpus = gpuMemoryBytes === undefined ? whole : largeEnough(whole, count, gpuMemoryBytes);
  const candidates = gpus.map((gpu) => ({
    device: gpuDevice(gpu),
    linkedTo: gpus.filter((other) => areLinked(gpu, other, snapshot.gpus)).map(({ id }) => id),
  }));
  return { count, candidates };
}
