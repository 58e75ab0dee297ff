import type { Tensor } from "onnxruntime-node";
import type { DType } from "../../graph/dtype.ts";
import type { HostTensor } from "../../graph/host-tensor.ts";
import type { DeviceTensor } from "../../graph/tensor.ts";
import type { Ort } from "./runtime.ts";

const ORT_TYPE: Partial<Record<DType, Tensor.Type>> = { f32: "float32", f64: "float64", f16: "float16", i32: "int32" };

export class OrtTensor implements DeviceTensor {
  /** A program that carries it puts the new value here. */
  tensor: Tensor;

  constructor(tensor: Tensor) {
    this.tensor = tensor;
  }

  free(): void {
    this.tensor.dispose();
  }
}

/** A view of the same memory, not a copy. */
export function viewOf(ort: Ort, { dtype, data, shape }: HostTensor): Tensor {
  const type = ORT_TYPE[dtype];
  if (!type) throw new Error(`ONNX Runtime has no ${dtype} tensors`);
  return new ort.Tensor(type, data, shape);
}
