import type { Device } from "./job.ts";
import type { Gpu, Host } from "./reading.ts";

const NO_CARD = {
  index: null,
  vendor: null,
  pciAddress: null,
  pciId: null,
  computeCapability: null,
  memoryShared: true,
} as const;

export function cpuDevice(host: Host): Device {
  const memoryBytes = host.memory.limitBytes ?? host.memory.totalBytes;
  return { id: "cpu", name: host.cpu.name ?? "CPU", kind: "cpu", ...NO_CARD, memoryBytes };
}

/** A Vulkan adapter that runs GPU code on the CPU. */
export function softwareDevice(name: string, host: Host): Device {
  return { ...cpuDevice(host), id: "software", name, kind: "software" };
}

export function gpuDevice(gpu: Gpu & { cardId?: string }): Device {
  const { id, index, vendor, pciAddress, pciId, computeCapability, memoryShared } = gpu;
  return {
    id,
    name: gpu.name ?? `GPU ${index}`,
    kind: "gpu",
    index,
    ...(gpu.cardId && { cardId: gpu.cardId }),
    vendor,
    pciAddress,
    pciId,
    computeCapability,
    memoryShared,
    memoryBytes: gpu.memoryTotalBytes,
  };
}

/** `GPU 0`, `CPU`, `software` or `server`. */
export function deviceLabel(device: Pick<Device, "kind" | "index" | "cardId">): string {
  if (device.cardId) return `MIG on GPU ${device.index}`;
  if (device.kind === "gpu") return `GPU ${device.index ?? "?"}`;
  return device.kind === "cpu" ? "CPU" : device.kind;
}

/** Without the words that every product of a maker shares. */
export function shortName(name: string): string {
  return name
    .replace(/\((R|TM)\)|\b(NVIDIA|GeForce|Processor|\d+-Core)\b|CPU @.*$/gi, "")
    .replace(/\s+/g, " ")
    .trim();
}

/** A slice of a card in a virtual machine. Where the driver was not asked, its profile's name tells, as in L4-3Q. */
export function isVgpu({ details, name }: Gpu): boolean {
  return details?.vgpu === true || /^GRID |-\d+[QCAB]$/.test(name ?? "");
}
