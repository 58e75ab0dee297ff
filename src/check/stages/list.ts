// What each stage of a check runs, and the rules that judge it.

import { gpuDevice } from "../../core/device.ts";
import type { JobOptions, Params } from "../../core/job.ts";
import type { Gpu } from "../../core/reading.ts";
import type { Result } from "../../core/result.ts";
import { formatBytes } from "../../core/units.ts";
import { safeShare } from "../../workloads/hardware/memory-share.ts";
import type { CardRule, MachineRule } from "../evidence.ts";
import { allReduceSpeed } from "../rules/all-reduce.ts";
import { stopCelsiusOf } from "../rules/load.ts";
import { pairSpeeds } from "../rules/nvlink.ts";
import { transferSpeed, transfersAtOnce } from "../rules/pcie.ts";
import type { Limits, Sizes } from "../rules/settings.ts";
import { cardSpeed, tensorCores } from "../rules/speed.ts";
import type { StageName } from "./names.ts";

/** What a stage's work depends on. */
export interface StageSetup {
  sizes: Sizes;
  limits: Limits;
  quick: boolean;
  /** The length of a soak. */
  soakSeconds: number | undefined;
  gpuCount: number;
  gpu: Gpu;
  /** CUDA runs on this GPU, and nothing that is installed can multiply there. */
  driverOnly: boolean;
}

export interface StageWork {
  params: Params;
  options: Partial<JobOptions>;
}

export interface Stage {
  /** What it does, in the plural. */
  activity: string;
  workload: string;
  /** In place of the best that can do the work. */
  engine?: string;
  /** One job for each card, or one job on all that can take part. */
  scope: "card" | "machine";
  /** One card is timed at a time. */
  inTurn?: true;
  /** It runs in the user's own PyTorch, and a fault of that only warns. */
  usersSoftware?: true;
  /** Its rate is kept in the baseline. */
  baseline?: true;
  /** Null leaves the stage out, for this GPU. */
  work(setup: StageSetup): StageWork | null;
  rules?: readonly CardRule[];
  machineRules?: readonly MachineRule[];
  /** What follows its activity in a finding that passes. Without it there is none. */
  whenRight?(result: Result): string;
  /** Advice, in place of that for a faulty card. */
  whenWrong?: string;
  whenFailed?: string;
}

/** How a soak's time is shared. */
const SOAK = { compute: 0.6, pulse: 0.2, memtest: 0.2 };
const PULSE_SECONDS = 5;
/** Of the burn's time. */
const MEMTEST_SHARE = 0.1;
/** Cards take turns, and a copy is steady from its first few. */
const ALONE_SECONDS = 0.2;

function burning(
  { sizes, limits, gpu, driverOnly }: StageSetup,
  durationSeconds: number,
  more: Params = {},
): StageWork {
  const params: Params = { celsius: stopCelsiusOf(gpu, limits), ...more };
  if (driverOnly) params.kernel = "own";
  if (sizes.matrixSize !== undefined) params.size = driverOnly ? 8 * Math.ceil(sizes.matrixSize / 8) : sizes.matrixSize;
  if (sizes.memoryShare !== undefined) params.share = sizes.memoryShare;
  return { params, options: { durationSeconds } };
}

function transferring(
  { sizes, gpu }: StageSetup,
  direction: string,
  most = Number.POSITIVE_INFINITY,
): StageWork | null {
  const options = { durationSeconds: Math.min(sizes.copySeconds, most), warmup: 3 };
  return gpu.memoryShared ? null : { params: { mib: sizes.transferMib, direction }, options };
}

const agreed = ({ correctness }: Result): string =>
  `were right: ${correctness?.checkedValues} values agree with ${correctness?.against}.`;

export const STAGES: Record<StageName, Stage> = {
  compute: {
    activity: "matrix products",
    workload: "burn",
    scope: "card",
    baseline: true,
    work: (setup) => burning(setup, setup.soakSeconds ? SOAK.compute * setup.soakSeconds : setup.sizes.burnSeconds),
    rules: [cardSpeed("compute"), tensorCores],
    whenRight: agreed,
  },
  pulse: {
    activity: "steps between idle and full load",
    workload: "burn",
    scope: "card",
    work(setup) {
      const seconds = SOAK.pulse * (setup.soakSeconds ?? 0);
      return seconds > 0 ? burning(setup, seconds, { pulse: Math.min(PULSE_SECONDS, seconds / 4) }) : null;
    },
    whenRight: agreed,
  },
  memtest: {
    activity: "memory tests",
    workload: "memtest",
    scope: "card",
    work: ({ sizes, soakSeconds, gpu }) => ({
      params: {
        mib: sizes.memoryMib,
        share: sizes.memoryShare ?? safeShare(gpuDevice(gpu), 0.9),
        patterns: soakSeconds ? "all" : "basic",
      },
      options: {
        durationSeconds: soakSeconds ? SOAK.memtest * soakSeconds : MEMTEST_SHARE * sizes.burnSeconds,
        warmup: 0,
      },
    }),
    whenRight: ({ memtest }) => `found no bad word in ${formatBytes(memtest?.testedBytes ?? null)}.`,
  },
  memory: {
    activity: "passes over its memory",
    workload: "bandwidth",
    scope: "card",
    baseline: true,
    work: ({ sizes }) => ({
      params: { mib: sizes.memoryMib },
      options: { durationSeconds: sizes.copySeconds, warmup: 3 },
    }),
    rules: [cardSpeed("memory")],
  },
  "to-device": {
    activity: "transfers to the GPU",
    workload: "transfer",
    scope: "card",
    inTurn: true,
    baseline: true,
    work: (setup) => transferring(setup, "to-device", ALONE_SECONDS),
    rules: [transferSpeed("to-device")],
  },
  "to-host": {
    activity: "transfers to the host",
    workload: "transfer",
    scope: "card",
    inTurn: true,
    baseline: true,
    work: (setup) => (setup.quick ? null : transferring(setup, "to-host", ALONE_SECONDS)),
    rules: [transferSpeed("to-host")],
  },
  "all-to-device": {
    activity: "transfers to all GPUs at once",
    workload: "transfer",
    scope: "card",
    work: (setup) => (setup.gpuCount > 1 ? transferring(setup, "to-device") : null),
    rules: [transfersAtOnce],
  },
  // One process does every pair in turn: a process for each would take minutes.
  pairs: {
    activity: "copies between GPUs",
    workload: "peer-copy",
    scope: "machine",
    work: ({ sizes, gpu }) =>
      gpu.migInstances ? null : { params: { mib: sizes.pairMib, pairs: "all" }, options: { samples: 3, warmup: 1 } },
    rules: [pairSpeeds],
    whenWrong:
      "Copies between these GPUs corrupt data. Over PCIe, an IOMMU or ACS does that: turn it off, or set NCCL_P2P_DISABLE=1.",
  },
  "all-reduce": {
    activity: "all-reduces",
    workload: "all-reduce",
    engine: "torch",
    scope: "machine",
    usersSoftware: true,
    work({ sizes: { allReduceMib }, quick, gpu, gpuCount }) {
      if (quick || gpu.migInstances || gpuCount < 2) return null;
      return { params: allReduceMib ? { mib: allReduceMib } : ({} as Params), options: { samples: 5 } };
    },
    machineRules: [allReduceSpeed],
    whenRight: agreed,
    whenWrong: "Data is corrupted on its way between the GPUs. Do not train on this machine; tell the provider.",
    whenFailed:
      "`NCCL_DEBUG=INFO gpubench-tui run all-reduce` shows where it stops. In a container, try a larger /dev/shm.",
  },
};
