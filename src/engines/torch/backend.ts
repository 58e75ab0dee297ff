import type { Device } from "../../core/job.ts";
import type { Backend } from "../../graph/backend.ts";
import { inputBytes, peakBytes } from "../../graph/cost.ts";
import type { DType } from "../../graph/dtype.ts";
import { tensorsOf } from "../../graph/tensor.ts";
import { dropFormatOverrides, showCudaOnly } from "../cuda/environment.ts";
import type { Availability, OpenOptions } from "../engine.ts";
import { openCollective } from "./collective.ts";
import { copier } from "./copies.ts";
import { chipOf, torchDevice } from "./device.ts";
import { openLlama } from "./llama.ts";
import { productQueue } from "./product-queue.ts";
import { compile, PythonObject, upload } from "./program.ts";
import { Python } from "./python.ts";
import type { Rank } from "./rank.ts";

const FP8_ON_CPU = "Few CPUs multiply in fp8. On the others, PyTorch widens the factors first.";

const STRICT_F32 =
  "Our f32 is strict. PyTorch's default lets cuDNN use TF32 for convolutions on Ampere and newer, which is faster: dtype=tf32 measures that.";

/** The tensor cores and oneDNN work in this layout, and would otherwise convert around every convolution. */
function prefersChannelsLast({ kind, vendor, computeCapability }: Device, dtype: DType): boolean {
  if (kind === "cpu") return dtype === "f32" || dtype === "bf16";
  return vendor === "nvidia" && Number(computeCapability ?? 7) >= 7 && dtype !== "f32" && dtype !== "f64";
}

interface Opened {
  versions: Record<string, string>;
  threads: number;
}

/** Importing PyTorch takes seconds, so one Python answers for all the devices of a probe, and ends with it. */
let asked: Python | undefined;

export async function availability(device: Device, all: readonly Device[] = [device]): Promise<Availability> {
  showCudaOnly(all);
  asked ??= new Python();
  // A missing PyTorch is the first thing to mend, and is found without waking a driver.
  await asked.ask("reach", { where: { kind: "cpu" } });
  const { result } = await asked.ask<Opened>("reach", { where: await torchDevice(device) });
  return { usable: true, versions: result.versions };
}

/** Each rank has a Python of its own. One more would hold a context on the first GPU, and might lock its rank out. */
function ranksOnly(): Backend {
  const ranks: Rank[] = [];
  const versions = {};
  const refuse = (): never => {
    throw new Error("This engine was opened for an all-reduce");
  };
  const total = (field: "residentBytes" | "peakBytes"): number =>
    ranks.reduce((sum, { memory }) => sum + memory[field], 0);
  return {
    versions,
    threads: null,
    upload: refuse,
    compile: refuse,
    async collective(setup) {
      const collective = await openCollective(setup, ranks);
      Object.assign(versions, collective.versions);
      return collective;
    },
    helper: () => ({
      pid: ranks[0]?.pid ?? null,
      residentBytes: total("residentBytes"),
      peakBytes: total("peakBytes"),
    }),
  };
}

export async function open(device: Device, { threads, peers = [], ability }: OpenOptions): Promise<Backend> {
  showCudaOnly([device, ...peers]);
  if (ability === "all-reduce") return ranksOnly();
  dropFormatOverrides();
  const python = new Python();
  await python.ask("reach", { where: { kind: "cpu" } });
  const where = await torchDevice(device);
  const { result } = await python.ask<Opened>("open", { where, threads });
  // A program takes its memory only while it runs, and that much is not free for anything else.
  let promisedBytes = 0;

  function memory(): { usedBytes: number; freeBytes: number } {
    const { freeBytes = 0, totalBytes = 0 } = python.memory ?? {};
    return { usedBytes: totalBytes - freeBytes, freeBytes: Math.max(0, freeBytes - promisedBytes) };
  }

  return {
    versions: result.versions,
    threads: device.kind === "cpu" ? result.threads : null,
    upload: (tensor) => upload(python, tensor),
    keepsState: true,
    async compile(graph, options) {
      promisedBytes = Math.max(promisedBytes, peakBytes(graph) - inputBytes(graph));
      const tensors = tensorsOf(graph);
      const convolution = tensors.find(({ op }) => op === "conv");
      const channelsLast = convolution !== undefined && prefersChannelsLast(device, convolution.dtype);
      const notes = [
        device.kind === "cpu" && tensors.some(({ dtype }) => dtype === "fp8") && FP8_ON_CPU,
        tensors.some(({ op, dtype }) => dtype === "f32" && (op === "conv" || op === "linear")) && STRICT_F32,
      ].flatMap((note) => note || []);
      return { ...(await compile(python, graph, options?.carry ?? [], channelsLast)), notes };
    },
    // Apple's events and pinned memory are not CUDA's.
    ...(device.vendor !== "apple" && { productQueue: (setup) => productQueue(python, setup) }),
    llama: async (setup) => openLlama(python, where, await chipOf(device), setup),
    async release() {
      promisedBytes = 0;
      await python.ask("release", {});
    },
    prepareCopy: copier(python, device),
    clone: (tensor) => PythonObject.made(python, "clone", { source: (tensor as PythonObject).key }),
    ...(python.memory?.totalBytes !== undefined && { memory }),
    helper: () => ({
      pid: python.pid,
      residentBytes: python.memory?.residentBytes ?? 0,
      peakBytes: python.memory?.peakBytes ?? 0,
    }),
  };
}
