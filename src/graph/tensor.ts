import { BYTES, type DType } from "./dtype.ts";
import type { NetworkOperation } from "./network-operation.ts";

export type Shape = readonly number[];

/** Each element on its own. `log` is the natural one. */
export const UNARY_OPS = ["neg", "abs", "sqrt", "exp", "log", "tanh"] as const;
/** Two tensors of one dtype, broadcast as in NumPy. A comparison gives 1 or 0 in that same dtype. */
export const BINARY_OPS = ["add", "sub", "mul", "div", "min", "max", "less", "greater", "equal"] as const;

export type UnaryOp = (typeof UNARY_OPS)[number];
export type BinaryOp = (typeof BINARY_OPS)[number];

/** How a tensor is computed from its inputs, which are named in brackets. Axes count from 0 and are never negative. */
export type Operation =
  | { op: "input"; name: string }
  /** In row-major order. A scalar has the shape []. */
  | { op: "constant"; values: readonly number[] }
  | { op: UnaryOp }
  | { op: BinaryOp }
  /** [condition, a, b], broadcast: a where the condition is not 0, else b. */
  | { op: "where" }
  /** [x] in this tensor's dtype. A float becomes i32 by dropping its fraction. */
  | { op: "cast" }
  /** [x] with this tensor's shape, in the same row-major order. */
  | { op: "reshape" }
  /** [x]: axis i of the result is axis `order[i]` of x. The result is laid out anew, and is not a view. */
  | { op: "transpose"; order: readonly number[] }
  /** [x] from `start` up to, and without, `end` along one axis, with a positive `step`. */
  | { op: "slice"; axis: number; start: number; end: number; step: number }
  /** [a, b, …] joined along one axis. */
  | { op: "concat"; axis: number }
  /** [x] without these axes, which are in rising order. */
  | { op: "reduce"; how: "sum" | "mean" | "max"; axes: readonly number[] }
  /**
   * [a, b] over the last two axes, which a transpose swaps first. The axes before them are a batch, and broadcast.
   * A `symmetric` one is XᵀX, of which an engine need compute only a triangle.
   */
  | { op: "matmul"; transposeA: boolean; transposeB: boolean; symmetric?: true }
  /** [x, indices]: each row of the i32 indices, of shape [n, d], picks a slice of x by its first d axes. */
  | { op: "gatherND" }
  /** [x, indices, updates]: a copy of x with each update added where gatherND would read. Indices may repeat. */
  | { op: "scatterAdd" }
  /** [x]: the i32 positions of the k largest along the last axis, largest first. Ties come in any order. */
  | { op: "topK"; k: number }
  /**
   * [a], a square matrix. Its singular values lie within these bounds, which only an iterative method needs.
   * A `definite` one has xᵀAx > 0 for every x, so it needs no pivoting between blocks.
   */
  | { op: "inverse"; singularValues: readonly [number, number]; definite: boolean }
  /** [x]: the magnitudes of the Fourier transform of a real last axis of n, unscaled: floor(n / 2) + 1 of them. */
  | { op: "spectrum" }
  | NetworkOperation;

export type Op = Operation["op"];

/** A node of the graph. It describes a value, and holds none. */
export type Tensor = Operation & { readonly inputs: readonly Tensor[]; readonly shape: Shape; readonly dtype: DType };

export type TensorOf<O extends Op> = Tensor & { op: O };

/** Named outputs, and through them all that they are computed from. */
export type Graph = Readonly<Record<string, Tensor>>;

/** Elements are addressed with 32-bit indices. */
export const MAX_ELEMENTS: number = 2 ** 31 - 1;

export function elementCount(shape: Shape): number {
  return shape.reduce((product, length) => product * length, 1);
}

export function byteCount(tensor: { shape: Shape; dtype: DType }): number {
  return elementCount(tensor.shape) * BYTES[tensor.dtype];
}

/** Every tensor once, each after its inputs. */
export function tensorsOf(graph: Graph): Tensor[] {
  const seen = new Set<Tensor>();
  // An unrolled loop is deeper than the call stack.
  const path = Object.values(graph).reverse();
  for (let last = path.at(-1); last; last = path.at(-1)) {
    const next = last.inputs.find((each) => !seen.has(each));
    if (next) path.push(next);
    else seen.add(path.pop() as Tensor);
  }
  return [...seen];
}

export function inputsOf(graph: Graph): TensorOf<"input">[] {
  return tensorsOf(graph).filter((tensor) => tensor.op === "input");
}

/** Values in the device's memory. */
export interface DeviceTensor {
  free(): void;
}
