// Readings with nothing known, for a source to fill in. Apart from the schemas so that the sampler loads no validator.
import { each, READING_NAMES } from "./gpu-readings.ts";
import { HOST_RATE_NAMES } from "./host-rates.ts";
import type { Gpu, GpuDetails, GpuProcess, Host } from "./reading.ts";

const UNKNOWN_GPU: Gpu = {
  id: "",
  index: 0,
  vendor: "nvidia",
  name: null,
  status: "ok",
  statusReason: null,
  source: null,
  driverVersion: null,
  pciAddress: null,
  pciId: null,
  computeCapability: null,
  ...each(READING_NAMES, null),
  memoryShared: false,
  performanceState: null,
  throttleReasons: null,
  pcie: null,
  nvlink: null,
  fabric: null,
  ecc: null,
  remappedRows: null,
  retiredPages: null,
  recoveryAction: null,
  failedQueries: null,
  details: null,
  xids: null,
  xidCount: null,
  rocm: null,
  migInstances: null,
  processes: null,
};

export const UNKNOWN_DETAILS: Readonly<GpuDetails> = {
  serial: null,
  vbiosVersion: null,
  vgpu: null,
  persistenceMode: null,
  maxMemoryClockMhz: null,
  maxOperatingCelsius: null,
  maxMemoryCelsius: null,
  inforomValid: null,
  sramThresholdExceeded: null,
  repairPending: null,
  unrepairableMemory: null,
  nvlinkEnds: null,
  nvlinkErrors: null,
};

export function unknownGpu({ id, index, vendor }: Pick<Gpu, "id" | "index" | "vendor">): Gpu {
  return { ...UNKNOWN_GPU, id, index, vendor };
}

export function unknownProcess(pid: number): GpuProcess {
  return {
    pid,
    name: null,
    memoryBytes: null,
    foreign: false,
    kind: null,
    migInstanceId: null,
    utilizationPercent: null,
    user: null,
    command: null,
    cpuPercent: null,
    hostMemoryBytes: null,
    runSeconds: null,
    startTicks: null,
    parentPid: null,
    container: null,
    pod: null,
    slurmJob: null,
  };
}

export function unknownHost(): Host {
  return {
    name: null,
    os: null,
    kernel: null,
    arch: null,
    cpu: {
      name: null,
      count: null,
      limitCores: null,
      utilizationPercent: null,
      limitUtilizationPercent: null,
      throttledPercent: null,
      corePercents: null,
      loadAverages: null,
      temperatureCelsius: null,
    },
    memory: {
      totalBytes: null,
      usedBytes: null,
      limitBytes: null,
      limitUsedBytes: null,
      swapTotalBytes: null,
      swapUsedBytes: null,
    },
    disk: null,
    ...each(HOST_RATE_NAMES, null),
    power: null,
  };
}
