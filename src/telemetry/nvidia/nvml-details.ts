import type { GpuDetails } from "../../core/reading.ts";
import { CORRUPTED_INFOROM, SUCCESS, versioned } from "./nvml.ts";
import type { Device } from "./nvml-device.ts";

const THRESHOLD = { memoryMax: 2, gpuMax: 3 };
const MEMORY_CLOCK = 2;
const VGPU_GUEST = 2;

/** From Ada and Hopper on, a card gives the distance to its limit in place of the limit. */
function limitFromMargin(device: Device): number | null {
  const margin = versioned(8, 1);
  const celsius = device.ok("DeviceGetMarginTemperature", margin) ? device.uint("DeviceGetTemperature", 0) : null;
  return celsius === null ? null : celsius + margin.readInt32LE(4);
}

/** Validating the InfoROM reads the card's flash, so this is not for every tick. */
export function readDetails(device: Device): GpuDetails {
  const equals = (value: number | null, expected: number): boolean | null =>
    value === null ? null : value === expected;
  const [sram, repair, unrepairable] = [versioned(104, 1), versioned(12, 1), Buffer.alloc(4)];
  const inforom = device.call("DeviceValidateInforom");
  return {
    serial: device.text("DeviceGetSerial"),
    vbiosVersion: device.text("DeviceGetVbiosVersion"),
    vgpu: equals(device.uint("DeviceGetVirtualizationMode"), VGPU_GUEST),
    persistenceMode: equals(device.uint("DeviceGetPersistenceMode"), 1),
    maxMemoryClockMhz: device.uint("DeviceGetMaxClockInfo", MEMORY_CLOCK),
    maxOperatingCelsius: device.uint("DeviceGetTemperatureThreshold", THRESHOLD.gpuMax) || limitFromMargin(device),
    maxMemoryCelsius: device.uint("DeviceGetTemperatureThreshold", THRESHOLD.memoryMax) || null,
    inforomValid: inforom === SUCCESS || (inforom === CORRUPTED_INFOROM ? false : null),
    sramThresholdExceeded: device.ok("DeviceGetSramEccErrorStatus", sram) ? sram.readUInt32LE(96) !== 0 : null,
    repairPending: device.ok("DeviceGetRepairStatus", repair) ? repair.subarray(4).some(Boolean) : null,
    unrepairableMemory: device.ok("DeviceGetUnrepairableMemoryFlag_v1", unrepairable)
      ? unrepairable.some(Boolean)
      : null,
  };
}
