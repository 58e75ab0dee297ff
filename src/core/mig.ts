// A MIG instance as a device of its own.
import type { Gpu, Snapshot } from "./reading.ts";
import { unknownGpu } from "./unknown.ts";

/** `cardId` is that of the card which an instance is a part of. */
export type GpuOrInstance = Gpu & { cardId?: string };

/** The driver gives an instance's memory and processes. Load and power are the whole card's, and so unknown here. */
export function instancesOf(card: Gpu): GpuOrInstance[] {
  const { index, vendor, status, statusReason, pciAddress, pciId, computeCapability, recoveryAction } = card;
  return (card.migInstances ?? []).flatMap(({ id, name, gpuInstanceId, memoryUsedBytes, memoryTotalBytes }) => {
    if (id === null) return [];
    const processes = card.processes?.filter(({ migInstanceId }) => (migInstanceId ?? gpuInstanceId) === gpuInstanceId);
    return {
      ...unknownGpu({ id, index, vendor }),
      ...{ status, statusReason, pciAddress, pciId, computeCapability, recoveryAction },
      ...{ name: name ?? card.name, memoryUsedBytes, memoryTotalBytes, processes: processes ?? null, cardId: card.id },
    };
  });
}

export function withInstances(snapshot: Snapshot): Snapshot & { gpus: GpuOrInstance[] } {
  const { gpus } = snapshot;
  return gpus.some((gpu) => gpu.migInstances)
    ? { ...snapshot, gpus: [...gpus, ...gpus.flatMap(instancesOf)] }
    : snapshot;
}
