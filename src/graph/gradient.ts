// Reverse-mode differentiation. A gradient is more graph, so an engine needs to know nothing of training.
import { conv, convTranspose, convWeightGradient, expand } from "./network.ts";
import {
  add,
  binary,
  cast,
  concat,
  constant,
  div,
  matmul,
  mul,
  reduce,
  reshape,
  resized,
  scatterAdd,
  slice,
  sub,
  transpose,
  unary,
} from "./ops.ts";
import { elementCount, type Op, type Shape, type Tensor, type TensorOf, tensorsOf } from "./tensor.ts";

type Inputs = [Tensor, Tensor, Tensor];
/** From an op's output y, the gradient dy for it and the op's inputs, the gradient for each input. */
type Rule<O extends Op> = (y: TensorOf<O>, dy: Tensor, inputs: Inputs) => (Tensor | undefined)[];

const zeros = (shape: Shape, { dtype }: Tensor): Tensor => expand(constant([0], [], dtype), shape);

/** Undoes a broadcast. */
function sumTo({ shape }: Tensor, gradient: Tensor): Tensor {
  const added = gradient.shape.length - shape.length;
  const axes = [...gradient.shape.keys()].filter((axis) => gradient.shape[axis] !== (shape[axis - added] ?? 1));
  const summed = axes.length > 0 ? reduce("sum", gradient, axes) : gradient;
  return String(summed.shape) === String(shape) ? summed : reshape(summed, shape);
}

/** A reduced tensor with its axes back, each of length 1. */
export function keepingAxes(reduced: Tensor, from: Tensor, axes: readonly number[]): Tensor {
  const shape = from.shape.map((length, axis) => (axes.includes(axis) ? 1 : length));
  return reshape(reduced, shape);
}

function extras(of: Tensor, shape: Shape): Tensor[] {
  return ([0, 1] as const).map((index) => ({ op: "extra", index, inputs: [of], shape, dtype: of.dtype }));
}

function normRule(y: TensorOf<"batchNorm" | "layerNorm">, dy: Tensor, [x, scale]: Inputs): Tensor[] {
  if (y.inputs.length > 3) throw new Error("A batch norm with stored statistics has no gradient");
  const inputs = [dy, x, scale, ...extras(y, y.op === "batchNorm" ? scale.shape : x.shape.slice(0, 1))];
  const dx: Tensor = { op: "normGradient", of: y.op, epsilon: y.epsilon, inputs, shape: x.shape, dtype: x.dtype };
  return [dx, ...extras(dx, scale.shape)];
}

const RULES: { [O in Op]?: Rule<O> } = {
  exp: (y, dy) => [mul(dy, y)],
  log: (_, dy, [x]) => [div(dy, x)],
  tanh: (y, dy) => [sub(dy, mul(dy, mul(y, y)))],
  add: (_, dy, [a, b]) => [sumTo(a, dy), sumTo(b, dy)],
  sub: (_, dy, [a, b]) => [sumTo(a, dy), unary("neg", sumTo(b, dy))],
  mul: (_, dy, [a, b]) => [sumTo(a, mul(dy, b)), sumTo(b, mul(dy, a))],
  cast: (_, dy, [x]) => [cast(dy, x.dtype)],
  reshape: (_, dy, [x]) => [reshape(dy, x.shape)],
  transpose({ order }, dy) {
    const back = order.map((_, axis) => order.indexOf(axis));
    return [transpose(dy, back)];
  },
  slice({ axis, start, end, step }, dy, [x]) {
    if (step !== 1) throw new Error("A slice with a step has no gradient");
    const gap = (length: number): Tensor[] => (length > 0 ? [zeros(resized(x.shape, axis, length), x)] : []);
    const parts = [...gap(start), dy, ...gap((x.shape[axis] ?? 0) - end)];
    return [concat(parts as [Tensor], axis)];
  },
  concat({ axis }, dy, parts) {
    let end = 0;
    return parts.map(({ shape }) => {
      const start = end;
      end += shape[axis] ?? 0;
      return slice(dy, axis, start, end);
    });
  },
  reduce(y, dy, [x]) {
    const back = (reduced: Tensor): Tensor => keepingAxes(reduced, x, y.axes);
    if (y.how === "max") {
      const largest = binary("equal", x, back(y));
      return [mul(largest, back(div(dy, reduce("sum", largest, y.axes))))];
    }
    return [expand(back(y.how === "mean" ? mul(dy, elementCount(y.shape) / elementCount(x.shape)) : dy), x.shape)];
  },
  matmul({ transposeA, transposeB }, dy, [a, b]) {
    const da = transposeA
      ? matmul(b, dy, { transposeA: transposeB, transposeB: true })
      : matmul(dy, b, { transposeB: !transposeB });
    const db = transposeB
      ? matmul(dy, a, { transposeA: true, transposeB: transposeA })
      : matmul(a, dy, { transposeA: !transposeA });
    return [sumTo(a, da), sumTo(b, db)];
  },
  gatherND: (_, dy, [x, indices]) => [scatterAdd(zeros(x.shape, x), indices, dy)],
  activation(y, dy, [x]) {
    const { kind, shape, dtype } = y;
    if (kind === "leakyRelu" || kind === "sigmoid") throw new Error(`${kind} has no gradient`);
    return [{ op: "activationGradient", kind, inputs: [dy, kind === "gelu" ? x : y], shape, dtype }];
  },
  softmax(y, dy) {
    const last = [y.shape.length - 1];
    return [mul(y, sub(dy, keepingAxes(reduce("sum", mul(dy, y), last), y, last)))];
  },
  linear: (_, dy, [x, weight]) => [matmul(dy, weight), matmul(dy, x, { transposeA: true }), reduce("sum", dy, [0])],
  conv: (y, dy, [x, weight]) => [
    convTranspose(dy, weight, undefined, { ...y, sides: x.shape.slice(2) }),
    convWeightGradient(dy, x, y),
    reduce("sum", dy, [0, 2, 3]),
  ],
  convTranspose: (y, dy, [x, weight]) => [
    conv(dy, weight, undefined, y),
    convWeightGradient(x, dy, y),
    reduce("sum", dy, [0, 2, 3]),
  ],
  maxPool(y, dy, [x]) {
    const { size, stride, padding, dtype } = y;
    return [{ op: "maxPoolGradient", size, stride, padding, inputs: [dy, x, y], shape: x.shape, dtype }];
  },
  batchNorm: normRule,
  layerNorm: normRule,
};

export const DIFFERENTIABLE: readonly string[] = Object.keys(RULES);

/** The gradient of a scalar for each of `variables`. */
export function gradient(loss: Tensor, variables: readonly Tensor[]): Tensor[] {
  const tensors = tensorsOf({ loss });
  const varying = new Set(variables);
  for (const tensor of tensors) if (tensor.inputs.some((each) => varying.has(each))) varying.add(tensor);
  const found = new Map([[loss, constant([1], [], loss.dtype)]]);
  for (const tensor of tensors.reverse()) {
    const dy = found.get(tensor);
    if (!dy || !tensor.inputs.some((each) => varying.has(each))) continue;
    const rule = RULES[tensor.op] as Rule<Op> | undefined;
    if (!rule) throw new Error(`${tensor.op} has no gradient`);
    for (const [at, part] of rule(tensor, dy, tensor.inputs as Inputs).entries()) {
      const input = tensor.inputs[at];
      if (!part || !input || !varying.has(input)) continue;
      const earlier = found.get(input);
      found.set(input, earlier ? add(earlier, part) : part);
    }
  }
  return variables.map((variable) => found.get(variable) ?? zeros(variable.shape, variable));
}
