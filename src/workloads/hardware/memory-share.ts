// How much of a device's memory a test may fill.
import type { Device } from "../../core/job.ts";
import { GIB } from "../../core/units.ts";
import type { Context } from "../workload.ts";

/** `share` of a GPU's own memory. The host's also holds everyone else's work, so about 1 GiB of that is taken. */
export function safeShare(
  { memoryShared, memoryBytes }: Pick<Device, "memoryShared" | "memoryBytes">,
  share: number,
): number {
  return memoryShared ? Math.min(0.25, Number((GIB / (memoryBytes ?? GIB)).toPrecision(1))) : share;
}

/** An engine's own figure has its context taken off, but for shared memory it knows nothing of a container's limit. */
export function freeOf({ backend, device, freeBytes }: Context): number {
  const own = backend.memory?.().freeBytes;
  return (device.memoryShared ? (freeBytes ?? own) : (own ?? freeBytes)) ?? 0;
}
