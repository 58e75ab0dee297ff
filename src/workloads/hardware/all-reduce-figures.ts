// Bus bandwidths that others measured on healthy machines. docs/hardware-workloads.md has their sources.
import type { Device } from "../../core/job.ts";
import { GIB } from "../../core/units.ts";

/** Smaller messages are much slower on the same machine: 276 GB/s at 32 MiB where 1 GiB gives 464. */
const LEAST_BYTES = GIB;

/** GB/s by the number of GPUs. Cards on PCIe are left out, since their speed is their host's. */
const HEALTHY: [name: RegExp, figures: Record<number, number>][] = [
  [/\bV100-SXM2\b/, { 8: 110 }],
  [/\bA100-SXM4\b/, { 8: 228 }],
  [/\bH100 80GB HBM3\b/, { 8: 466 }],
  [/\bH200$/, { 4: 363, 8: 468 }],
  [/\bB200$/, { 4: 673, 8: 838 }],
  [/\bMI300X\b/, { 2: 48, 8: 313 }],
];

/** For like cards in one machine, or null. */
export function healthyBusBytesPerSecond(devices: readonly Pick<Device, "name">[], bytes: number): number | null {
  const [, figures] = HEALTHY.find(([name]) => devices.every((device) => name.test(device.name))) ?? [];
  const figure = figures?.[devices.length];
  return figure === undefined || bytes < LEAST_BYTES ? null : figure * 1e9;
}
