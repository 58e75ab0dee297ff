// A card's readings in three groups: fixed, slow to change, and live.
import type { Gpu, MigInstance } from "../../core/reading.ts";
import { joined } from "../../core/strings.ts";
import { cString, FUNCTION_NOT_FOUND, SUCCESS, UNKNOWN_ERROR, u32, u64, versioned } from "./nvml.ts";
import { Device } from "./nvml-device.ts";
import { FABRIC_FAULTS, pciAddress, pciId, throttleReasons, unlessEmpty } from "./values.ts";

const CLOCK = { sm: 1, memory: 2 };
const ECC = { corrected: 0, uncorrected: 1, volatile: 0, aggregate: 1 };
const SLOWDOWN_THRESHOLD = 1;
const MEMORY_TEMPERATURE_FIELD = 82;
const NVLINK_COUNT_FIELD = 91;
const RETIRED_FIELDS = { singleBit: 29, doubleBit: 30, pending: 31 };
const RECOVERY_ACTION_FIELD = 230;
/** Before driver 570. */
const RESET_STATUS_FIELD = 226;
const RECOVERY_ACTIONS = ["none", "reset", "reboot", "drain-p2p", "drain-and-reset", "recover-imex"] as const;
const MAX_NVLINKS = 18;
const LOWEST_PERFORMANCE_STATE = 15;
const FABRIC_STATES = [null, "not-started", "in-progress", "completed"] as const;

const [a, b, c, d] = [Buffer.alloc(128), Buffer.alloc(4), Buffer.alloc(4), Buffer.alloc(4)];
const memoryV2 = versioned(40, 2);
const temperatureV1 = versioned(12, 1);
const fanSpeedV1 = versioned(12, 1);
const fabricV2 = versioned(36, 2);

const thousandths = (value: number | null): number | null => (value === null ? null : value / 1000);
const emptyLink = { txBytesPerSecond: null, rxBytesPerSecond: null, replays: null };

export function readFacts(device: Device, gpu: Gpu): void {
  if (device.ok("DeviceGetPciInfo_v3", a)) {
    gpu.pciAddress = pciAddress(cString(a, 36));
    gpu.pciId = pciId(a.readUInt32LE(28).toString(16).padStart(8, "0"));
  }
  gpu.id = device.text("DeviceGetUUID") ?? gpu.pciAddress ?? gpu.id;
  gpu.name = device.text("DeviceGetName") ?? gpu.name;
  if (device.ok("DeviceGetCudaComputeCapability", b, c)) gpu.computeCapability = `${u32(b)}.${u32(c)}`;
  gpu.maxClockMhz = device.uint("DeviceGetMaxClockInfo", CLOCK.sm);
  gpu.powerDefaultLimitWatts = thousandths(device.uint("DeviceGetPowerManagementDefaultLimit"));
  gpu.slowdownTemperatureCelsius = device.uint("DeviceGetTemperatureThreshold", SLOWDOWN_THRESHOLD) || null;
  gpu.pcie = {
    generation: null,
    maxGeneration: device.uint("DeviceGetMaxPcieLinkGeneration"),
    width: null,
    maxWidth: device.uint("DeviceGetMaxPcieLinkWidth"),
    ...emptyLink,
  };
}

type Memory = Pick<Gpu, "memoryUsedBytes" | "memoryTotalBytes" | "memoryReservedBytes">;

/** From driver 510 the first version counts reserved memory as used, which nvidia-smi does not. */
function memory(device: Device): Memory {
  if (device.ok("DeviceGetMemoryInfo_v2", memoryV2) && u64(memoryV2, 8)) {
    const [memoryTotalBytes, memoryReservedBytes] = [u64(memoryV2, 8), u64(memoryV2, 16)];
    return { memoryUsedBytes: u64(memoryV2, 32), memoryTotalBytes, memoryReservedBytes };
  }
  const total = device.ok("DeviceGetMemoryInfo", a) ? u64(a) : null;
  return { memoryUsedBytes: total ? u64(a, 16) : null, memoryTotalBytes: total || null, memoryReservedBytes: null };
}

function nvlink(device: Device): Gpu["nvlink"] {
  const states: number[] = [];
  for (let link = 0, count = device.field(NVLINK_COUNT_FIELD) ?? MAX_NVLINKS; link < count; link++) {
    const state = device.uint("DeviceGetNvLinkState", link);
    if (state !== null) states.push(state);
  }
  return states.length === 0 ? null : { links: states.length, activeLinks: states.filter(Boolean).length };
}

function fabric(device: Device): Gpu["fabric"] {
  // The second version is the first with a version number in front.
  let info = fabricV2.subarray(4);
  if (!device.ok("DeviceGetGpuFabricInfoV", fabricV2)) {
    info = a.fill(0);
    if (!device.ok("DeviceGetGpuFabricInfo", info)) return null;
  }
  const [status, state] = [info.readUInt32LE(16), FABRIC_STATES[info.readUInt8(24)]];
  if (!state) return null;
  if (state !== "completed") return { state, error: null };
  // The first version has no health mask, and its buffer has zeros there.
  const faults = FABRIC_FAULTS.flatMap(({ fault, isSet }) => (isSet(info.readUInt32LE(28)) ? fault : []));
  return { state, error: joined([status !== SUCCESS && device.nvml.errorText(status), ...faults]) || null };
}

function ecc(device: Device): Gpu["ecc"] {
  const mode = device.firstUint("DeviceGetEccMode");
  const count = (type: number, span: number): number | null => device.ulong("DeviceGetTotalEccErrors", type, span);
  return unlessEmpty({
    enabled: mode === null ? null : mode === 1,
    correctedVolatile: count(ECC.corrected, ECC.volatile),
    uncorrectedVolatile: count(ECC.uncorrected, ECC.volatile),
    correctedLifetime: count(ECC.corrected, ECC.aggregate),
    uncorrectedLifetime: count(ECC.uncorrected, ECC.aggregate),
  });
}

function retiredPages(device: Device): Gpu["retiredPages"] {
  const singleBit = device.field(RETIRED_FIELDS.singleBit);
  if (singleBit === null) return null;
  const pending = device.field(RETIRED_FIELDS.pending);
  return {
    singleBit,
    doubleBit: device.field(RETIRED_FIELDS.doubleBit),
    pending: pending === null ? null : pending > 0,
  };
}

export function readSlow(device: Device, gpu: Gpu): void {
  gpu.powerLimitWatts = thousandths(device.uint("DeviceGetEnforcedPowerLimit"));
  gpu.encoderPercent = device.firstUint("DeviceGetEncoderUtilization");
  gpu.decoderPercent = device.firstUint("DeviceGetDecoderUtilization");
  // A card without the sensor may answer 0.
  gpu.memoryTemperatureCelsius = device.field(MEMORY_TEMPERATURE_FIELD) || null;
  gpu.fanPercent = device.uint("DeviceGetFanSpeed");
  gpu.fanRpm = device.ok("DeviceGetFanSpeedRPM", fanSpeedV1) ? u32(fanSpeedV1, 8) : null;
  gpu.nvlink = nvlink(device);
  gpu.fabric = fabric(device);
  gpu.ecc = ecc(device);
  gpu.remappedRows = device.ok("DeviceGetRemappedRows", a, b, c, d)
    ? { correctable: u32(a), uncorrectable: u32(b), pending: u32(c) !== 0, failed: u32(d) !== 0 }
    : null;
  gpu.retiredPages = gpu.remappedRows ? null : retiredPages(device);
  const action = device.field(RECOVERY_ACTION_FIELD) ?? device.field(RESET_STATUS_FIELD);
  // An action that is newer than this list is still a call for one.
  gpu.recoveryAction = action === null ? null : (RECOVERY_ACTIONS[action] ?? "other");
  if (gpu.pcie) gpu.pcie.replays = device.uint("DeviceGetPcieReplayCounter");
}

/** Null unless MIG is on. Instances come and go, so their handles are not kept for long. */
export function migDevices(device: Device): { device: Device; instance: MigInstance }[] | null {
  if (device.firstUint("DeviceGetMigMode") !== 1) return null;
  return Array.from({ length: device.uint("DeviceGetMaxMigDeviceCount") ?? 0 }).flatMap((_, index) => {
    if (!device.ok("DeviceGetMigDeviceHandleByIndex", index, a)) return [];
    const part = new Device(device.nvml, a.readBigUInt64LE());
    const { memoryUsedBytes, memoryTotalBytes } = memory(part);
    const instance = {
      id: part.text("DeviceGetUUID"),
      index,
      gpuInstanceId: part.uint("DeviceGetGpuInstanceId"),
      computeInstanceId: part.uint("DeviceGetComputeInstanceId"),
      name: part.text("DeviceGetName"),
      memoryUsedBytes,
      memoryTotalBytes,
    };
    return { device: part, instance };
  });
}

function temperature(device: Device): number | null {
  if (device.ok("DeviceGetTemperatureV", temperatureV1)) return temperatureV1.readInt32LE(8);
  return device.uint("DeviceGetTemperature", 0);
}

function throttleMask(device: Device): number | null {
  let status = device.call("DeviceGetCurrentClocksEventReasons", a);
  if (status === FUNCTION_NOT_FOUND) status = device.call("DeviceGetCurrentClocksThrottleReasons", a);
  return status === SUCCESS ? u32(a) : null;
}

export function readLive(device: Device, gpu: Gpu): void {
  const status = device.call("DeviceGetUtilizationRates", a);
  gpu.utilizationPercent = status === SUCCESS ? u32(a) : null;
  gpu.memoryBusyPercent = status === SUCCESS ? u32(a, 4) : null;
  Object.assign(gpu, memory(device));
  gpu.temperatureCelsius = temperature(device);
  // Some drivers say only "Unknown Error" of a card that has fallen off the bus, but then they say it of everything.
  if (status === UNKNOWN_ERROR && gpu.memoryTotalBytes === null && gpu.temperatureCelsius === null) {
    device.lost ??= status;
  }
  gpu.powerWatts = thousandths(device.uint("DeviceGetPowerUsage"));
  gpu.energyJoules = thousandths(device.ulong("DeviceGetTotalEnergyConsumption"));
  gpu.clockMhz = device.uint("DeviceGetClockInfo", CLOCK.sm);
  gpu.memoryClockMhz = device.uint("DeviceGetClockInfo", CLOCK.memory);
  const state = device.uint("DeviceGetPerformanceState");
  gpu.performanceState = state !== null && state <= LOWEST_PERFORMANCE_STATE ? `P${state}` : null;
  const mask = throttleMask(device);
  gpu.throttleReasons = mask === null ? null : throttleReasons(mask);
  if (gpu.pcie) {
    gpu.pcie.generation = device.uint("DeviceGetCurrPcieLinkGeneration");
    gpu.pcie.width = device.uint("DeviceGetCurrPcieLinkWidth");
  }
}
