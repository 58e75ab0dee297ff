// Each function adds one node to a graph and works out its shape. A mismatch is a bug in the workload, and throws.

import type { DType } from "./dtype.ts";
import { type BinaryOp, elementCount, type Shape, type Tensor, type TensorOf, type UnaryOp } from "./tensor.ts";

export function input(name: string, shape: Shape, dtype: DType): Tensor {
  return { op: "input", name, inputs: [], shape, dtype };
}

function sharedType(a: Tensor, b: Tensor): DType {
  if (a.dtype !== b.dtype) throw new Error(`Cannot combine ${a.dtype} with ${b.dtype}`);
  return a.dtype;
}

/** NumPy's rule: shapes line up at their last axis, and a length of 1 stretches. */
function broadcast(a: Shape, b: Shape): Shape {
  const rank = Math.max(a.length, b.length);
  return Array.from({ length: rank }, (_, axis) => {
    const [x, y] = [a[axis - rank + a.length] ?? 1, b[axis - rank + b.length] ?? 1];
    if (x !== y && x !== 1 && y !== 1) throw new Error(`Cannot broadcast [${a}] with [${b}]`);
    return Math.max(x, y);
  });
}

export function constant(values: readonly number[], shape: Shape, dtype: DType): Tensor {
  if (values.length !== elementCount(shape)) throw new Error(`Cannot fill [${shape}] with ${values.length} values`);
  return { op: "constant", values, inputs: [], shape, dtype };
}

/** A number stands for a scalar of the other operand's dtype. */
type Operand = Tensor | number;
type Unary = (x: Tensor) => Tensor;
type Binary = (a: Tensor, b: Operand) => Tensor;

const like = (other: Tensor, operand: Operand): Tensor =>
  typeof operand === "number" ? constant([operand], [], other.dtype) : operand;

export function unary(op: UnaryOp, x: Tensor): Tensor {
  return { op, inputs: [x], shape: x.shape, dtype: x.dtype };
}

export function binary(op: BinaryOp, a: Tensor, operand: Operand): Tensor {
  const b = like(a, operand);
  return { op, inputs: [a, b], shape: broadcast(a.shape, b.shape), dtype: sharedType(a, b) };
}

export const sqrt: Unary = (x) => unary("sqrt", x);
export const log: Unary = (x) => unary("log", x);
export const add: Binary = (a, b) => binary("add", a, b);
export const sub: Binary = (a, b) => binary("sub", a, b);
export const mul: Binary = (a, b) => binary("mul", a, b);
export const div: Binary = (a, b) => binary("div", a, b);

export function where(condition: Tensor, a: Tensor, otherwise: Operand): Tensor {
  const b = like(a, otherwise);
  const shape = broadcast(condition.shape, broadcast(a.shape, b.shape));
  return { op: "where", inputs: [condition, a, b], shape, dtype: sharedType(a, b) };
}

export function cast(x: Tensor, dtype: DType): Tensor {
  return { op: "cast", inputs: [x], shape: x.shape, dtype };
}

export function reshape(x: Tensor, shape: Shape): Tensor {
  if (elementCount(shape) !== elementCount(x.shape)) throw new Error(`Cannot reshape [${x.shape}] to [${shape}]`);
  return { op: "reshape", inputs: [x], shape, dtype: x.dtype };
}

function lengthOf(x: Tensor, axis: number): number {
  const length = x.shape[axis];
  if (length === undefined) throw new Error(`[${x.shape}] has no axis ${axis}`);
  return length;
}

/** The shape with another length along one axis. */
export const resized = (shape: Shape, axis: number, length: number): Shape =>
  shape.map((each, at) => (at === axis ? length : each));

export function transpose(x: Tensor, order: readonly number[]): Tensor {
  if (order.length !== x.shape.length || new Set(order).size !== order.length)
    throw new Error(`Cannot put [${x.shape}] in the order [${order}]`);
  return { op: "transpose", order, inputs: [x], shape: order.map((axis) => lengthOf(x, axis)), dtype: x.dtype };
}

export function slice(x: Tensor, axis: number, start: number, end: number, step = 1): Tensor {
  if (start < 0 || end <= start || end > lengthOf(x, axis) || step < 1)
    throw new Error(`Cannot take ${start} to ${end} of axis ${axis} of [${x.shape}]`);
  const shape = resized(x.shape, axis, Math.ceil((end - start) / step));
  return { op: "slice", axis, start, end, step, inputs: [x], shape, dtype: x.dtype };
}

export function concat(parts: readonly [Tensor, ...Tensor[]], axis: number): Tensor {
  const [first] = parts;
  let length = 0;
  for (const part of parts) {
    sharedType(first, part);
    if (String(resized(part.shape, axis, 0)) !== String(resized(first.shape, axis, 0)))
      throw new Error(`Cannot join [${first.shape}] with [${part.shape}]`);
    length += lengthOf(part, axis);
  }
  return { op: "concat", axis, inputs: parts, shape: resized(first.shape, axis, length), dtype: first.dtype };
}

/** Over all axes unless some are given. */
export function reduce(how: TensorOf<"reduce">["how"], x: Tensor, over: Shape = [...x.shape.keys()]): Tensor {
  const axes = [...x.shape.keys()].filter((axis) => over.includes(axis));
  if (axes.length !== over.length || axes.length === 0) throw new Error(`Cannot reduce [${x.shape}] over [${over}]`);
  const shape = x.shape.filter((_, axis) => !axes.includes(axis));
  return { op: "reduce", how, axes, inputs: [x], shape, dtype: x.dtype };
}

export function matmul(a: Tensor, b: Tensor, { transposeA = false, transposeB = false } = {}): Tensor {
  const [m, k] = transposeA ? a.shape.slice(-2).reverse() : a.shape.slice(-2);
  const [rows, n] = transposeB ? b.shape.slice(-2).reverse() : b.shape.slice(-2);
  if (m === undefined || n === undefined || k !== rows) throw new Error(`Cannot multiply [${a.shape}] by [${b.shape}]`);
  const shape = [...broadcast(a.shape.slice(0, -2), b.shape.slice(0, -2)), m, n];
  const dtype = sharedType(a, b) === "fp8" ? "bf16" : a.dtype;
  return { op: "matmul", transposeA, transposeB, inputs: [a, b], shape, dtype };
}

export function gram(x: Tensor): Tensor {
  return { ...(matmul(x, x, { transposeA: true }) as TensorOf<"matmul">), symmetric: true };
}

function pickedShape(x: Tensor, indices: Tensor): Shape {
  const [count, depth, extra] = indices.shape;
  if (indices.dtype !== "i32" || count === undefined || !depth || depth > x.shape.length || extra !== undefined)
    throw new Error(`Cannot index [${x.shape}] with ${indices.dtype} [${indices.shape}]`);
  return [count, ...x.shape.slice(depth)];
}

export function gatherND(x: Tensor, indices: Tensor): Tensor {
  return { op: "gatherND", inputs: [x, indices], shape: pickedShape(x, indices), dtype: x.dtype };
}

export function scatterAdd(x: Tensor, indices: Tensor, updates: Tensor): Tensor {
  if (String(updates.shape) !== String(pickedShape(x, indices)))
    throw new Error(`Cannot add [${updates.shape}] to [${x.shape}] at [${indices.shape}]`);
  return { op: "scatterAdd", inputs: [x, indices, updates], shape: x.shape, dtype: sharedType(x, updates) };
}

export function topK(x: Tensor, k: number): Tensor {
  const last = x.shape.length - 1;
  if (k > lengthOf(x, last)) throw new Error(`Cannot take the top ${k} of [${x.shape}]`);
  return { op: "topK", k, inputs: [x], shape: resized(x.shape, last, k), dtype: "i32" };
}

export function inverse(a: Tensor, singularValues: readonly [number, number], { definite = false } = {}): Tensor {
  if (a.shape.length !== 2 || a.shape[0] !== a.shape[1]) throw new Error(`Cannot invert [${a.shape}]`);
  return { op: "inverse", singularValues, definite, inputs: [a], shape: a.shape, dtype: a.dtype };
}

export function spectrum(x: Tensor): Tensor {
  const last = x.shape.length - 1;
  const shape = resized(x.shape, last, Math.floor(lengthOf(x, last) / 2) + 1);
  return { op: "spectrum", inputs: [x], shape, dtype: x.dtype };
}
