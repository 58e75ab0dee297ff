// Linear algebra in plain float64, for checking what an engine computed. It shares no method with the graphs.
import type { DType } from "../graph/dtype.ts";
import { everyIndex, type HostTensor, toFloat64 } from "../graph/host-tensor.ts";

type Vector = Float64Array;

export function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

const halfTables: Partial<Record<DType, Vector>> = {};

/** The value of every 16-bit code. Decoding each of millions of elements anew would take seconds. */
function halfTable(dtype: DType): Vector {
  halfTables[dtype] ??= toFloat64({ dtype, data: Uint16Array.from(everyIndex(0x10000)) });
  return halfTables[dtype];
}

export function times({ shape: [rows = 0, cols = 0], dtype, data }: HostTensor, vector: ArrayLike<number>): Vector {
  const halves = data instanceof Uint16Array ? halfTable(dtype) : null;
  const result = new Float64Array(rows);
  for (let row = 0, at = 0; row < rows; row++) {
    let sum = 0;
    for (let column = 0; column < cols; column++, at++) {
      const stored = data[at] as number;
      sum += (halves ? (halves[stored] as number) : stored) * (vector[column] as number);
    }
    result[row] = sum;
  }
  return result;
}

/** The matrix is f32 or f64. */
export function transposeTimes({ shape: [rows = 0, cols = 0], data }: HostTensor, vector: ArrayLike<number>): Vector {
  const result = new Float64Array(cols);
  for (let row = 0, at = 0; row < rows; row++) {
    const weight = vector[row] as number;
    for (let column = 0; column < cols; column++, at++)
      result[column] = (result[column] as number) + weight * (data[at] as number);
  }
  return result;
}

export function unit(length: number, at: number): Vector {
  return new Float64Array(length).fill(1, at, at + 1);
}

/** Solves AᵀA x = b by conjugate gradients, until what is left of b is this share of it. */
export function solveNormal(a: HostTensor, b: Vector, precision: number): Vector {
  const plus = (u: Vector, scale: number, v: Vector): Vector => u.map((value, at) => value + scale * (v[at] as number));
  let [x, rest, direction]: [Vector, Vector, Vector] = [new Float64Array(b.length), b, b];
  for (let left = dot(b, b), enough = left * precision ** 2; left > enough; ) {
    const image = times(a, direction);
    const step = left / dot(image, image);
    x = plus(x, step, direction);
    rest = plus(rest, -step, transposeTimes(a, image));
    direction = plus(rest, dot(rest, rest) / left, direction);
    left = dot(rest, rest);
  }
  return x;
}
