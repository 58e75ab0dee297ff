import type { Device } from "../../core/job.ts";
import { formatBytes, MIB } from "../../core/units.ts";
import { type Backend, Declined } from "../../graph/backend.ts";
import { inputBytes, peakBytes } from "../../graph/cost.ts";
import type { Availability, OpenOptions } from "../engine.ts";
import { compile, upload } from "./program.ts";
import { loadRuntime } from "./runtime.ts";

/** Its addresses pass through JavaScript as signed 32-bit numbers, and ops need some room of their own. */
const WASM_BYTES = 1536 * MIB;

const WASM = "It ran on the wasm back end, which has one thread and keeps a right-hand matrix packed between steps.";
const ON_GPU = "TensorFlow keeps integer tensors on the host, and runs an op there when it has no GPU kernel for it.";

export async function availability(device: Device): Promise<Availability> {
  return { usable: true, versions: (await loadRuntime(device, 1)).versions };
}

export async function open(device: Device, { threads }: OpenOptions): Promise<Backend> {
  const { tf, backend, versions, notes } = await loadRuntime(device, threads);
  const onGpu = device.kind === "gpu";
  const where = backend === "wasm" ? WASM : `It ran on ${backend}, on the ${onGpu ? `GPU. ${ON_GPU}` : "CPU."}`;

  function requireRoom(bytes: number): void {
    if (backend !== "wasm" || tf.memory().numBytes + bytes <= WASM_BYTES) return;
    throw new Declined(
      `The wasm back end of tfjs holds at most ${formatBytes(WASM_BYTES)}. Use a smaller size, or install tfjs-node.`,
    );
  }

  return {
    versions,
    threads: onGpu ? null : backend === "wasm" ? 1 : threads,
    async upload(tensor) {
      requireRoom(tensor.data.byteLength);
      return upload(tf, tensor);
    },
    async compile(graph) {
      requireRoom(peakBytes(graph) - inputBytes(graph));
      const program = compile(tf, graph);
      return { ...program, notes: [where, ...notes, ...(program.notes ?? [])] };
    },
  };
}
