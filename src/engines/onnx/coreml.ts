import type { InferenceSession } from "onnxruntime-node";
import type { Device } from "../../core/job.ts";
import type { Backend } from "../../graph/backend.ts";
import type { Availability, OpenOptions } from "../engine.ts";
import { fileRuntime } from "./files.ts";
import { compile, NO_FALLBACK } from "./program.ts";
import { loadOrt, type Ort, versionsOf } from "./runtime.ts";
import { OrtTensor, viewOf } from "./tensor.ts";

/** The older format computes in f16 on the GPU, whatever the model says. */
const CREATE_MLPROGRAM = 0x010;
/** CoreML cannot be denied the CPU, but it can be denied the Neural Engine. */
const USE_CPU_AND_GPU = 0x020;

const UNITS =
  "CoreML was allowed the GPU and the CPU, and not the Neural Engine. It does not say which of them it used.";

export async function availability(): Promise<Availability> {
  return { usable: true, versions: versionsOf(loadOrt("coreml")) };
}

/** The GPU shares the host's memory, so inputs are simply fed. */
export function coremlBackend(ort: Ort, options: InferenceSession.SessionOptions): Backend {
  return {
    versions: { ...versionsOf(ort), computeUnits: "CPU and GPU" },
    threads: null,
    sumsInHalf: true,
    uploadsLate: true,
    optimizes: true,
    upload: async (tensor) => new OrtTensor(viewOf(ort, tensor)),
    async compile(graph, how) {
      const program = await compile(ort, graph, options, how);
      return { ...program, notes: [UNITS, ...(program.notes ?? [])] };
    },
  };
}

export async function open(_device: Device, { threads }: OpenOptions): Promise<Backend> {
  const provider = { name: "coreml", coreMlFlags: CREATE_MLPROGRAM | USE_CPU_AND_GPU } as const;
  const [ort, options] = [loadOrt("coreml"), { ...NO_FALLBACK, executionProviders: [provider] }];
  return { ...coremlBackend(ort, options), files: fileRuntime(ort, options, threads) };
}
