import type { Device } from "../../core/job.ts";
import type { Backend, Place } from "../../graph/backend.ts";
import type { HostTensor } from "../../graph/host-tensor.ts";
import { torchDevice } from "./device.ts";
import { PythonObject, upload } from "./program.ts";
import type { Python } from "./python.ts";

/** Copies within a device, to and from the host, and between GPUs. */
export function copier(python: Python, own: Device): NonNullable<Backend["prepareCopy"]> {
  const buffers = new WeakMap<HostTensor, Map<string, PythonObject>>();

  async function buffer(tensor: HostTensor, place: Place, role: "source" | "target"): Promise<PythonObject> {
    const ofTensor = buffers.get(tensor) ?? new Map([[`source ${own.id}`, await upload(python, tensor)]]);
    buffers.set(tensor, ofTensor);
    const at = place === "device" ? own : place;
    const name = `${role} ${typeof at === "string" ? at : at.id}`;
    const where = typeof at === "string" ? { kind: "cpu" } : await torchDevice(at);
    const fields = { source: ofTensor.get(`source ${own.id}`)?.key, where, pinned: at === "pinned" };
    const held = ofTensor.get(name) ?? (await PythonObject.made(python, "buffer", fields));
    ofTensor.set(name, held);
    return held;
  }

  return async (tensor, from, to) => {
    const source = (await buffer(tensor, from, "source")).key;
    const target = (await buffer(tensor, to, "target")).key;
    const copy = (repeats: number, indices: Int32Array = new Int32Array()) =>
      python.ask<{ seconds: number; direct: boolean }>("copy", { source, target, repeats, count: indices.length }, [
        indices,
      ]);
    return {
      direct: (await copy(0)).result.direct,
      run: async (repeats) => (await copy(repeats)).result.seconds,
      arrived: async (indices) => (await copy(1, indices)).values,
    };
  };
}
