// The one telemetry format: what the sampler prints, `stream` records and `--replay` reads.
// Every reading may be unknown, which is null. A field that an older recording lacks reads as unknown too.

import * as z from "zod";
import { maybe, maybeFlag, maybeNumber, maybeText } from "./fields.ts";
import { each, READING_NAMES } from "./gpu-readings.ts";
import { HOST_RATE_NAMES } from "./host-rates.ts";

const noticeSchema = z.object({ message: z.string(), fix: maybeText });

const processSchema = z.object({
  pid: z.number(),
  name: maybeText,
  /** GPU memory. */
  memoryBytes: maybeNumber,
  /** The PID belongs to another PID namespace, or may: it is never looked up here and never signalled. */
  foreign: z.boolean().default(false),
  kind: maybe(z.enum(["compute", "graphics", "both"])),
  migInstanceId: maybeNumber,
  utilizationPercent: maybeNumber,
  user: maybeText,
  command: maybeText,
  /** 100 is one core. */
  cpuPercent: maybeNumber,
  hostMemoryBytes: maybeNumber,
  runSeconds: maybeNumber,
  /** When it started, in the kernel's clock ticks since boot. Tells a process from a later one with its PID. */
  startTicks: maybeNumber,
  parentPid: maybeNumber,
  /** The id of its container, in 12 hex digits. */
  container: maybeText,
  /** The name of its Kubernetes pod, or else the pod's UID. */
  pod: maybeText,
  slurmJob: maybeText,
  /** The id of the queued command that it belongs to, in anyone's queue. */
  queuedJob: z.string().optional(),
});

const migInstanceSchema = z.object({
  id: maybeText,
  index: maybeNumber,
  gpuInstanceId: maybeNumber,
  computeInstanceId: maybeNumber,
  name: maybeText,
  memoryUsedBytes: maybeNumber,
  memoryTotalBytes: maybeNumber,
});

/** What seldom changes, or is slow to read. */
const detailsSchema = z.object({
  serial: maybeText,
  vbiosVersion: maybeText,
  /** It is a slice of a card, in a virtual machine. */
  vgpu: maybeFlag,
  persistenceMode: maybeFlag,
  maxMemoryClockMhz: maybeNumber,
  /** Above these the driver lowers the clocks. */
  maxOperatingCelsius: maybeNumber,
  maxMemoryCelsius: maybeNumber,
  inforomValid: maybeFlag,
  /** It has had more uncorrectable SRAM errors than NVIDIA allows a card. */
  sramThresholdExceeded: maybeFlag,
  /** A spare memory channel or TPC will take over at the next reset. */
  repairPending: maybeFlag,
  unrepairableMemory: maybeFlag,
  /** The PCI addresses of the cards and switches at the far ends of its NVLinks. */
  nvlinkEnds: maybe(z.array(z.string())),
  /** Summed over its links, since the driver loaded. `errors` are damaged packets, and `failures` recoveries that failed. */
  nvlinkErrors: maybe(
    z.object({ errors: maybeNumber, replays: maybeNumber, recoveries: maybeNumber, failures: maybeNumber }),
  ),
});

const gpuSchema = z.object({
  /** The UUID where there is one, else the PCI address. */
  id: z.string(),
  /** As nvidia-smi shows it. Other vendors' cards follow NVIDIA's. */
  index: z.number(),
  vendor: z.enum(["nvidia", "amd", "intel", "apple"]),
  name: maybeText,
  status: z.enum(["ok", "lost", "asleep", "stale"]).default("ok"),
  /** The driver's own words, when the status is not ok. */
  statusReason: maybeText,
  /** What read it: nvml, nvidia-smi, amdgpu, i915, xe, powermetrics or ioreg. */
  source: maybeText,
  driverVersion: maybeText,
  /** As sysfs spells it: 0000:c2:00.0. */
  pciAddress: maybeText,
  /** Vendor and device, in lower-case hex: 10de:2330. */
  pciId: maybeText,
  /** NVIDIA's, as in "9.0". */
  computeCapability: maybeText,
  ...each(READING_NAMES, maybeNumber),
  /** The GPU uses the host's memory. `memoryUsedBytes` is then what the GPU holds, not what the host uses. */
  memoryShared: z.boolean().default(false),
  performanceState: maybeText,
  /**
   * power-cap, sw-thermal, hw-thermal, hw-slowdown, power-brake, app-clocks, sync-boost or display-clock.
   * Empty when nothing holds the card back; being idle is no reason.
   */
  throttleReasons: maybe(z.array(z.string())),
  pcie: maybe(
    z.object({
      generation: maybeNumber,
      /** The most that this card and its slot can negotiate. */
      maxGeneration: maybeNumber,
      width: maybeNumber,
      maxWidth: maybeNumber,
      txBytesPerSecond: maybeNumber,
      rxBytesPerSecond: maybeNumber,
      replays: maybeNumber,
    }),
  ),
  nvlink: maybe(z.object({ links: z.number(), activeLinks: z.number() })),
  fabric: maybe(z.object({ state: z.enum(["not-started", "in-progress", "completed"]), error: maybeText })),
  /** Volatile counts are since the driver loaded. */
  ecc: maybe(
    z.object({
      enabled: maybeFlag,
      correctedVolatile: maybeNumber,
      uncorrectedVolatile: maybeNumber,
      correctedLifetime: maybeNumber,
      uncorrectedLifetime: maybeNumber,
    }),
  ),
  remappedRows: maybe(
    z.object({ correctable: maybeNumber, uncorrectable: maybeNumber, pending: maybeFlag, failed: maybeFlag }),
  ),
  /** On cards before Ampere, which take bad memory out of use by the page. */
  retiredPages: maybe(z.object({ singleBit: maybeNumber, doubleBit: maybeNumber, pending: maybeFlag })),
  /** What it takes to make the card usable again. All but the last are the driver's word. */
  recoveryAction: maybe(
    z.enum(["none", "reset", "reboot", "drain-p2p", "drain-and-reset", "recover-imex", "other", "restart-container"]),
  ),
  /** The readings whose query gave an error, which is not the same as having no such reading. Null when none did. */
  failedQueries: maybe(z.array(z.string())),
  /** Only in `snapshot`, a check and nvidia-smi's reports. */
  details: maybe(detailsSchema),
  /** Up to 16 of the Xid errors since sampling began, oldest first; the most serious are kept. Null when they cannot be watched. */
  xids: maybe(z.array(z.object({ time: z.string(), code: z.number() }))),
  /** How many there have been, with those that `xids` leaves out. */
  xidCount: maybeNumber,
  /** How ROCm sees an AMD card. Null where its compute driver is absent. */
  rocm: maybe(
    z.object({
      /** Each compute partition is a device of its own, to ROCm and to Slurm. */
      partitions: z.number(),
      /** The number of its first partition in ROCR_VISIBLE_DEVICES. */
      firstDevice: maybeNumber,
      uuid: maybeText,
      /** We may open its render node. */
      accessible: maybeFlag,
    }),
  ),
  /** Null unless MIG is on. */
  migInstances: maybe(z.array(migInstanceSchema)),
  /** The users whose queued jobs have it, or a MIG instance of it. */
  reservedBy: z.array(z.string()).optional(),
  /** Null when the source cannot list them. */
  processes: maybe(z.array(processSchema)),
  /** One of the snapshot's `servers` runs on it. */
  serving: z.literal(true).optional(),
});

const serverEngineSchema = z.enum(["vllm", "sglang", "tgi", "llama.cpp", "ollama"]);

/** An inference server. Rates and latencies are means over the last few seconds. */
const serverSchema = z.object({
  engine: maybe(serverEngineSchema),
  url: maybeText,
  /** Null for one that is known only by its URL. */
  pid: maybeNumber,
  model: maybeText,
  gpuIndexes: z.array(z.number()).default([]),
  runningRequests: maybeNumber,
  waitingRequests: maybeNumber,
  kvCachePercent: maybeNumber,
  outputTokensPerSecond: maybeNumber,
  firstTokenSeconds: maybeNumber,
  tokenSeconds: maybeNumber,
  preemptionsPerSecond: maybeNumber,
  /** Why readings are missing. */
  problem: maybeText,
});

const hostSchema = z.object({
  name: maybeText,
  os: maybeText,
  kernel: maybeText,
  arch: maybeText,
  cpu: z
    .object({
      name: maybeText,
      /** The machine's logical cores. */
      count: maybeNumber,
      /** The share that a cgroup quota or cpuset allows, when that is less than the machine. */
      limitCores: maybeNumber,
      /** Of the whole machine. */
      utilizationPercent: maybeNumber,
      /** This cgroup's use, as a share of `limitCores`. */
      limitUtilizationPercent: maybeNumber,
      /** The share of scheduling periods in which the quota stopped this cgroup. */
      throttledPercent: maybeNumber,
      corePercents: maybe(z.array(z.number().nullable())),
      loadAverages: maybe(z.array(z.number())),
      temperatureCelsius: maybeNumber,
    })
    .prefault({}),
  memory: z
    .object({
      totalBytes: maybeNumber,
      /** Total less available, for the whole machine. */
      usedBytes: maybeNumber,
      /** A cgroup's limit, when that is less than the machine. */
      limitBytes: maybeNumber,
      /** That cgroup's working set. */
      limitUsedBytes: maybeNumber,
      swapTotalBytes: maybeNumber,
      swapUsedBytes: maybeNumber,
    })
    .prefault({}),
  disk: maybe(z.object({ path: z.string(), totalBytes: z.number(), freeBytes: z.number() })),
  ...each(HOST_RATE_NAMES, maybeNumber),
  power: maybe(z.object({ onBattery: maybeFlag, lowPowerMode: maybeFlag, thermalPressure: maybeText })),
});

export const snapshotSchema = z.object({
  schema: z.literal(1),
  /** Null only in a replayed file that does not say. */
  time: maybeText,
  /** Readings have stopped arriving, and these are the last that did. */
  stale: z.boolean().default(false),
  host: hostSchema.prefault({}),
  gpus: z.array(gpuSchema),
  /** Absent from a file that knows nothing of servers. */
  servers: z.array(serverSchema).optional(),
  notices: z
    .array(
      noticeSchema.extend({
        /** `fault`: a driver or device that is there does not work. `no-gpu`: why there is none. */
        kind: z.enum(["fault", "no-gpu", "info"]).default("info"),
        /** For the few that a program has to tell from the rest. */
        code: z
          .enum(["driver-starting", "gpu-lost", "container-lost-gpus", "impossible-reading", "cut-short", "incomplete"])
          .optional(),
      }),
    )
    .default([]),
});

export type Snapshot = z.infer<typeof snapshotSchema>;
export type Notice = Snapshot["notices"][number];
export type Host = z.infer<typeof hostSchema>;
export type Gpu = z.infer<typeof gpuSchema>;
export type Server = z.infer<typeof serverSchema>;
export type ServerEngine = z.infer<typeof serverEngineSchema>;
export type GpuDetails = z.infer<typeof detailsSchema>;
export type GpuProcess = z.infer<typeof processSchema>;
export type MigInstance = z.infer<typeof migInstanceSchema>;
