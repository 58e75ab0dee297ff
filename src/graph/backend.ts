// What a workload sees of an engine that is open on one device.

import type { Device } from "../core/job.ts";
import type { Collective, CollectiveSetup, MemoryTester, ProductQueue, ProductSetup } from "./capabilities.ts";
import type { DType } from "./dtype.ts";
import type { HostTensor } from "./host-tensor.ts";
import type { GgufRun, GgufSetup, Llama, LlamaSetup } from "./language-model.ts";
import type { ModelRuntime } from "./model-file.ts";
import type { DeviceTensor, Graph } from "./tensor.ts";

export interface Run {
  /** By the names of the graph's inputs. */
  inputs: Readonly<Record<string, DeviceTensor>>;
  repeats: number;
  /** For some outputs, the row-major indices of elements to bring back. All else stays on the device. */
  read?: Readonly<Record<string, Int32Array>>;
  /** Asks for `deviceSeconds`. Such a run is not a sample, so it may be slower for being watched. */
  timeDevice?: true;
}

export interface RunOutput {
  /** For all the repeats, until the device had finished. */
  seconds: number;
  /**
   * Of `seconds`, the time that the device spent on the kernels, by its own clock or the engine's profiler. The rest
   * is the host's. Only for a run with `timeDevice`, and only from an engine that can tell.
   */
  deviceSeconds?: number;
  /** What `read` asked for, from the last repeat. */
  values: Record<string, Float64Array>;
}

export interface CompileOptions {
  /** Each op is launched from the host on its own, and nothing is fused. */
  oneByOne?: boolean;
  /** The graph runs as it is written, on the plainest kernels, so that it can check the optimised one. */
  unoptimized?: true;
  /**
   * After each repeat these outputs are the values of the inputs of the same names, and they cannot be `read`. Each is
   * computed after the last use of its input, so that an engine may write it in place.
   */
  carry?: readonly string[];
}

export interface Program {
  /** How it computes, where that is not what one would assume. They go into the result. */
  readonly notes?: readonly string[];
  /** What its method does beyond the graph's own arithmetic, or below 0 what it saves. */
  readonly addedFlops?: number;
  /** From a program that finishes compiling when it first runs: how long that has taken. */
  lateCompileSeconds?(): number;
  /** Where it uses fewer threads than the engine was given. */
  readonly threads?: number;
  run(run: Run): Promise<RunOutput>;
  free(): Promise<void>;
}

/** One end of a copy: the open device, the host's memory (`pinned` is locked in place for DMA), or another GPU. */
export type Place = "device" | "pinned" | "pageable" | Device;

/** The same bytes, copied from one place to another again and again. */
export interface Copy {
  /** False when a copy between two GPUs has to pass through the host. */
  readonly direct: boolean;
  /** Gives the seconds for all the repeats. */
  run(repeats: number): Promise<number>;
  /** Copies once into a wiped destination, and gives these elements of it. */
  arrived(indices: Int32Array): Promise<Float64Array>;
}

/** It is never closed. Native engines are not safe to tear down, and the end of the process frees the device. */
export interface Backend {
  /** Of the libraries that do the work. */
  readonly versions: Record<string, string>;
  /** The CPU threads that compute, or null on a GPU. */
  readonly threads: number | null;
  /** It adds up f16 products in f16, where tensor cores use f32, so its error grows with the length of the sum. */
  readonly sumsInHalf?: true;
  /** Resolves once the values are on the device. The caller leaves `tensor` unchanged while the result lives. */
  upload(tensor: HostTensor): Promise<DeviceTensor>;
  /** `upload` only takes note of the values, and they move with a program, so it says nothing of transfer time. */
  readonly uploadsLate?: true;
  /** What a program carries stays on the device. An engine without this has to copy it on every step. */
  readonly keepsState?: true;
  /** It optimises a graph as a whole unless told `oneByOne`. An engine without this always runs op by op. */
  readonly optimizes?: true;
  compile(graph: Graph, options?: CompileOptions): Promise<Program>;
  /** From an engine with the `onnx-file` ability. */
  readonly files?: ModelRuntime;
  /** From an engine that offers any kind of copy. The copies of one tensor share their buffers. */
  prepareCopy?(tensor: HostTensor, from: Place, to: Place): Promise<Copy>;
  /** A second tensor with the same values, from an engine that can make one without the host. */
  clone?(tensor: DeviceTensor): Promise<DeviceTensor>;
  /** The whole device's memory, from an engine that can read it. */
  memory?(): { usedBytes: number; freeBytes: number };
  /** From an engine with the `own-kernels` ability. */
  memoryTester?(): MemoryTester;
  /** From an engine that can queue work and not wait for it. */
  productQueue?(setup: ProductSetup): Promise<ProductQueue>;
  /** From an engine with the `all-reduce` ability. */
  collective?(setup: CollectiveSetup): Promise<Collective>;
  /** From an engine with the `language-model` ability. */
  llama?(setup: LlamaSetup): Promise<Llama>;
  /** From an engine with the `gguf-file` ability. */
  gguf?(setup: GgufSetup): Promise<GgufRun>;
  /** Frees all that a job has left on the device, so that another can follow. It throws when the device has faulted. */
  release?(): Promise<void>;
  /** From an engine that computes in a process of its own, which counts as a part of the job's. */
  helper?(): { pid: number | null; residentBytes: number; peakBytes: number };
}

/** What only some engines can do, each worded to finish "NAME cannot …". */
export const ABILITIES = {
  "device-copy": "time a copy within the device. Use --set kernel=add",
  "pageable-transfer":
    "time a transfer between the host and a GPU. Use a GPU, with the cuda, torch or ort-webgpu engine",
  "pinned-transfer": "pin the host's memory. Use --set memory=pageable",
  "peer-copy": "copy between GPUs. That takes two cards, and the cuda or torch engine",
  "onnx-file": "run an ONNX file. Use an ort engine, such as ort-cpu or ort-webgpu",
  "watched-memory": "fill and free a device's memory at will. Use ort-cpu, ort-webgpu, cuda or torch",
  "own-kernels": "run our own CUDA kernels. That takes an NVIDIA GPU and the cuda engine",
  "all-reduce": "run an all-reduce. That takes the torch engine, on the CPU or on NVIDIA or AMD GPUs",
  "language-model": "run a language model. That takes the torch engine",
  "gguf-file": "run a GGUF file. That takes the llama-bench engine",
} as const;

export type Ability = keyof typeof ABILITIES;

/** What a workload asks of an engine. It is known without loading the engine, so `auto` can choose by it. */
export interface Demand {
  graphs: Graph[];
  ability?: Ability;
  /** The format of work that is no graph. */
  dtype?: DType;
}

/** This engine cannot run this job here. The job is skipped, with the message as the reason. */
export class Declined extends Error {}

export async function uploadAll(
  backend: Backend,
  data: Readonly<Record<string, HostTensor>>,
): Promise<Record<string, DeviceTensor>> {
  const held: Record<string, DeviceTensor> = {};
  for (const [name, tensor] of Object.entries(data)) held[name] = await backend.upload(tensor);
  return held;
}
