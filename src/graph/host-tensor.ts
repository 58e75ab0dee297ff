import { type DType, decodeFp8, decodeHalf, encoderOf } from "./dtype.ts";
import { elementCount, type Shape } from "./tensor.ts";

/** f16, bf16 and fp8 are held as their codes. */
export type HostArray = Float64Array | Float32Array | Uint16Array | Uint8Array | Int32Array;

/** Values in the host's memory, in row-major order. */
export interface HostTensor {
  dtype: DType;
  shape: Shape;
  data: HostArray;
}

const ARRAY = {
  f64: Float64Array,
  f32: Float32Array,
  tf32: Float32Array,
  f16: Uint16Array,
  bf16: Uint16Array,
  fp8: Uint8Array,
  i32: Int32Array,
};

export function zeros(shape: Shape, dtype: DType): HostTensor {
  return { dtype, shape, data: new ARRAY[dtype](elementCount(shape)) };
}

/** The values rounded to the dtype. */
export function fromValues(values: ArrayLike<number>, shape: Shape, dtype: DType): HostTensor {
  const tensor = zeros(shape, dtype);
  const encode = encoderOf(dtype);
  tensor.data.set(encode ? Uint16Array.from(values, encode) : values);
  return tensor;
}

/** Gives each element's exact value, by its row-major index. */
export function reader({ dtype, data }: Pick<HostTensor, "dtype" | "data">): (index: number) => number {
  if (dtype === "f16" || dtype === "bf16") return (index) => decodeHalf(dtype, data[index] as number);
  if (dtype === "fp8") return (index) => decodeFp8(data[index] as number);
  return (index) => data[index] as number;
}

export function toFloat64(tensor: Pick<HostTensor, "dtype" | "data">): Float64Array {
  const valueAt = reader(tensor);
  return new Float64Array(tensor.data.length).map((_, index) => valueAt(index));
}

/** These elements of a tensor, by their row-major indices. */
export function pick(tensor: Pick<HostTensor, "dtype" | "data">, indices: Int32Array): Float64Array {
  const valueAt = reader(tensor);
  const values = new Float64Array(indices.length);
  for (let at = 0; at < values.length; at++) values[at] = valueAt(indices[at] as number);
  return values;
}

export function everyIndex(count: number): Int32Array {
  return new Int32Array(count).map((_, at) => at);
}

/** Fills the rest of an array by repeating its start. */
export function repeatToFill(data: HostArray, filled: number): void {
  for (let at = filled; at < data.length; at += filled) data.copyWithin(at, 0, filled);
}
