import { GPU_READINGS, READING_NAMES, type Unit } from "../core/gpu-readings.ts";
import { HOST_RATE_NAMES, HOST_RATES } from "../core/host-rates.ts";
import type { Gpu, Host, Snapshot } from "../core/reading.ts";
import { unknownGpu } from "../core/unknown.ts";
import { type Exposition, epochSeconds, ratio, scaled, type Value } from "./exposition.ts";

type Row<Of> = [name: string, help: string, read: (of: Of) => Value];

const STATUSES: readonly Gpu["status"][] = ["ok", "lost", "asleep", "stale"];
const MAX_GPUS = 256;

const BASE_UNITS: Partial<Record<Unit, number>> = { "%": 0.01, MHz: 1e6 };

const GPU: readonly Row<Gpu>[] = [
  ...READING_NAMES.flatMap((name): Row<Gpu>[] => {
    const { metric, help, unit } = GPU_READINGS[name];
    const factor = BASE_UNITS[unit];
    return metric ? [[metric, help, (gpu) => (factor ? scaled(gpu[name], factor) : gpu[name])]] : [];
  }),
  [
    "needs_reset",
    "1 when the driver asks for a reset or a reboot.",
    (gpu) => gpu.recoveryAction && gpu.recoveryAction !== "none",
  ],
  [
    "throttled",
    "1 when something holds the clocks back.",
    (gpu) => gpu.throttleReasons && gpu.throttleReasons.length > 0,
  ],
  ["pcie_generation", "The generation of the PCIe link.", (gpu) => gpu.pcie?.generation],
  ["pcie_lanes", "The width of the PCIe link.", (gpu) => gpu.pcie?.width],
  ["pcie_max_lanes", "The greatest width of the PCIe link.", (gpu) => gpu.pcie?.maxWidth],
  ["pcie_transmit_bytes_per_second", "PCIe traffic from the GPU.", (gpu) => gpu.pcie?.txBytesPerSecond],
  ["pcie_receive_bytes_per_second", "PCIe traffic to the GPU.", (gpu) => gpu.pcie?.rxBytesPerSecond],
  ["pcie_replays_total", "PCIe packets that were sent again.", (gpu) => gpu.pcie?.replays],
  ["nvlink_links", "NVLink links in all.", (gpu) => gpu.nvlink?.links],
  ["nvlink_active_links", "NVLink links that are up.", (gpu) => gpu.nvlink?.activeLinks],
  ["ecc_corrected_errors_total", "Corrected errors since the driver loaded.", (gpu) => gpu.ecc?.correctedVolatile],
  [
    "ecc_uncorrected_errors_total",
    "Uncorrected errors since the driver loaded.",
    (gpu) => gpu.ecc?.uncorrectedVolatile,
  ],
  ["row_remap_pending", "1 when a memory row waits for a reset.", (gpu) => gpu.remappedRows?.pending],
  ["row_remap_failed", "1 when a memory row could not be remapped.", (gpu) => gpu.remappedRows?.failed],
  ["processes", "Processes that use the GPU.", (gpu) => gpu.processes?.length],
];

const HOST: readonly Row<Host>[] = [
  ["cpu_cores", "The machine's logical cores.", ({ cpu }) => cpu.count],
  ["cpu_limit_cores", "The cores that may be used, when that is not all.", ({ cpu }) => cpu.limitCores],
  ["cpu_utilization_ratio", "Use of all cores.", ({ cpu }) => ratio(cpu.utilizationPercent)],
  ["cpu_temperature_celsius", "The temperature of the CPU.", ({ cpu }) => cpu.temperatureCelsius],
  ["memory_used_bytes", "Memory that is not available.", ({ memory }) => memory.usedBytes],
  ["memory_total_bytes", "Memory in all.", ({ memory }) => memory.totalBytes],
  ["memory_limit_bytes", "The memory that may be used, when that is not all.", ({ memory }) => memory.limitBytes],
  ["swap_used_bytes", "Swap in use.", ({ memory }) => memory.swapUsedBytes],
  ["disk_free_bytes", "Free space where the state directory is.", ({ disk }) => disk?.freeBytes],
  ...HOST_RATE_NAMES.map((name): Row<Host> => [...HOST_RATES[name], (host) => host[name]]),
];

/** The snapshot, with the GPUs that an earlier one listed and it does not as lost. */
export function keepingLost(earlier: Snapshot | null, snapshot: Snapshot): Snapshot {
  const listed = ({ id, pciAddress }: Gpu): boolean =>
    snapshot.gpus.some((gpu) => gpu.id === id || (pciAddress !== null && gpu.pciAddress === pciAddress));
  const lost = (earlier?.gpus ?? [])
    .filter((gpu) => !listed(gpu))
    .map((gpu): Gpu => ({ ...unknownGpu(gpu), name: gpu.name, pciAddress: gpu.pciAddress, status: "lost" }));
  return { ...snapshot, gpus: [...snapshot.gpus, ...lost].slice(0, MAX_GPUS) };
}

function addGpu(out: Exposition, gpu: Gpu): void {
  const labels = { gpu: gpu.index, uuid: gpu.id };
  const { name, vendor, driverVersion: driver, pciAddress: pci_address } = gpu;
  out.add("gpu_info", "What the GPU is.", 1, { ...labels, name, vendor, driver, pci_address });
  out.addState("gpu_status", "1 for the GPU's state. Only ok has readings.", "status", STATUSES, gpu.status, labels);
  // An Xid is often the last thing that a lost card says.
  const xid = gpu.xids?.at(-1);
  out.add("gpu_last_xid_code", "The latest Xid error since serving began.", xid?.code, labels);
  out.add("gpu_last_xid_timestamp_seconds", "When that Xid came.", epochSeconds(xid?.time ?? null), labels);
  if (gpu.status !== "ok") return;
  for (const [metric, help, read] of GPU) out.add(`gpu_${metric}`, help, read(gpu), labels);
  for (const reason of gpu.throttleReasons ?? [])
    out.add("gpu_throttle_reason", "1 for each thing that holds the clocks back.", 1, { ...labels, reason });
}

/** `snapshot` is null until the first reading. */
export function addReadings(out: Exposition, snapshot: Snapshot | null): void {
  const stale = !snapshot || snapshot.stale || snapshot.gpus.some(({ status }) => status === "stale");
  out.add("readings_stale", "1 when readings are left out because they do not arrive.", stale);
  if (!snapshot) return;
  const faults = snapshot.notices.filter(({ kind }) => kind === "fault");
  out.add("driver_faults", "Drivers or devices that are there and do not work.", faults.length);
  for (const gpu of snapshot.gpus) addGpu(out, gpu);
  if (!snapshot.stale) for (const [name, help, read] of HOST) out.add(`host_${name}`, help, read(snapshot.host));
}
