import type { Device } from "../../core/job.ts";
import type { Backend } from "../../graph/backend.ts";
import type { Availability, OpenOptions } from "../engine.ts";
import { fileRuntime } from "./files.ts";
import { compile } from "./program.ts";
import { loadOrt, versionsOf } from "./runtime.ts";
import { OrtTensor, viewOf } from "./tensor.ts";

export async function availability(): Promise<Availability> {
  return { usable: true, versions: versionsOf(loadOrt("cpu")) };
}

export async function open(_device: Device, { threads }: OpenOptions): Promise<Backend> {
  const ort = loadOrt("cpu");
  return {
    versions: versionsOf(ort),
    threads,
    upload: async (tensor) => new OrtTensor(viewOf(ort, tensor)),
    // Left to itself, ONNX Runtime counts the machine's cores and not the ones that we may use.
    compile: (graph, how) => compile(ort, graph, { executionProviders: ["cpu"], intraOpNumThreads: threads }, how),
    optimizes: true,
    keepsState: true,
    files: fileRuntime(ort, { executionProviders: ["cpu"] }, threads),
  };
}
