import type { Device } from "../../core/job.ts";
import { type Tensor, tensorsOf } from "../../graph/tensor.ts";
import type { Engine } from "../engine.ts";
import { FORMATS } from "./formats.ts";

/** A node with any other setting asks for something that would be left undone. */
const UNDERSTOOD = ["op", "inputs", "shape", "dtype", "transposeA"];

function whyNot(tensor: Tensor, device: Device): string | null {
  const { op, dtype, inputs, shape } = tensor;
  if (dtype === "fp8") return "cuda does not compute in fp8. Use the torch engine.";
  if (op === "input") return null;
  const plain =
    Object.entries(tensor).every(([key, value]) => UNDERSTOOD.includes(key) || !value) &&
    [tensor, ...inputs].every((each) => each.shape.length === 2 && each.dtype === dtype);
  const whole = inputs.every((each) => String(each.shape) === String(shape));
  if (!plain || !(op === "matmul" || (op === "add" && whole))) {
    return `cuda only multiplies and adds plain matrices, and cannot do this ${op}. Use another engine.`;
  }
  if (op === "add" && dtype !== "f32" && dtype !== "f64")
    return `cuda does not add in ${dtype}. Use --set dtype=f32 or f64.`;
  const capability = Number(device.computeCapability ?? Number.POSITIVE_INFINITY);
  const usable = Object.entries(FORMATS).flatMap(([name, { since }]) => (since <= capability ? name : []));
  if (usable.includes(dtype)) return null;
  return `cuda does not compute in ${dtype} on this card. Use --set dtype=${usable.join(" or ")}.`;
}

export const cuda: Engine = {
  name: "cuda",
  suits: (device) => device.kind === "gpu" && device.vendor === "nvidia",
  suitsWhat: "an NVIDIA GPU (--device 0)",
  declines: (demand, device) =>
    demand.graphs.flatMap(tensorsOf).flatMap((tensor) => whyNot(tensor, device) ?? [])[0] ?? null,
  abilities: ["device-copy", "pageable-transfer", "pinned-transfer", "peer-copy", "watched-memory", "own-kernels"],
  load: () => import("./backend.ts"),
};
