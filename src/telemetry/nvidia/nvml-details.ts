import type { GpuDetails } from "../../core/reading.ts";
import { UNKNOWN_DETAILS } from "../../core/unknown.ts";
import { CORRUPTED_INFOROM, cString, SUCCESS, versioned } from "./nvml.ts";
import type { Device } from "./nvml-device.ts";
import { pciAddress, unlessEmpty } from "./values.ts";

const THRESHOLD = { memoryMax: 2, gpuMax: 3 };
const MEMORY_CLOCK = 2;
const VGPU_GUEST = 2;

/** From Ada and Hopper on, a card gives the distance to its limit in place of the limit. */
function limitFromMargin(device: Device): number | null {
  const margin = versioned(8, 1);
  const celsius = device.ok("DeviceGetMarginTemperature", margin) ? device.uint("DeviceGetTemperature", 0) : null;
  return celsius === null ? null : celsius + margin.readInt32LE(4);
}

const MAX_NVLINKS = 18;
/** nvmlPciInfo_t, and the offset of its busId. */
const [PCI_INFO_BYTES, BUS_ID] = [68, 36];

function nvlinkEnds(device: Device): string[] | null {
  const info = Buffer.alloc(PCI_INFO_BYTES);
  const ends = new Set<string>();
  for (let link = 0; link < MAX_NVLINKS; link++) {
    const up = device.uint("DeviceGetNvLinkState", link) && device.ok("DeviceGetNvLinkRemotePciInfo_v2", link, info);
    const address = up && pciAddress(cString(info, BUS_ID));
    if (address) ends.add(address);
  }
  return ends.size > 0 ? [...ends] : null;
}

/** nvmlNvLinkErrorCounter_t up to Hopper, and the fields of NVLink 5 that took their place. */
const LINK_ERRORS = {
  errors: { counters: [2, 3], fields: [206, 207, 208, 210, 211, 221] },
  replays: { counters: [0], fields: [] },
  recoveries: { counters: [1], fields: [213] },
  failures: { counters: [], fields: [214] },
};

function nvlinkErrors(device: Device): GpuDetails["nvlinkErrors"] {
  const links = Array.from({ length: MAX_NVLINKS }, (_, link) => link).filter(
    (link) => device.uint("DeviceGetNvLinkState", link) !== null,
  );
  const total = ({ counters, fields }: { counters: number[]; fields: number[] }): number | null => {
    const counts = links
      .flatMap((link) => [
        ...counters.map((counter) => device.ulong("DeviceGetNvLinkErrorCounter", link, counter)),
        ...fields.map((id) => device.field(id, link)),
      ])
      .filter((count) => count !== null);
    return counts.length === 0 ? null : counts.reduce((sum, count) => sum + count);
  };
  const { errors, replays, recoveries, failures } = LINK_ERRORS;
  return unlessEmpty({
    errors: total(errors),
    replays: total(replays),
    recoveries: total(recoveries),
    failures: total(failures),
  });
}

export function readLinks(device: Device): GpuDetails {
  return { ...UNKNOWN_DETAILS, nvlinkEnds: nvlinkEnds(device) };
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
    nvlinkEnds: nvlinkEnds(device),
    nvlinkErrors: nvlinkErrors(device),
  };
}
