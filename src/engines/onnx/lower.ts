import { everyIndex, fromValues } from "../../graph/host-tensor.ts";
import {
  type BinaryOp,
  elementCount,
  type Graph,
  type Tensor,
  type TensorOf,
  tensorsOf,
  type UnaryOp,
} from "../../graph/tensor.ts";
import { weightValues } from "../../graph/weights.ts";
import { ELEMENT_TYPE, ModelBuilder } from "./builder.ts";
import { gainsFromSymmetry, lowerGram } from "./lower-gram.ts";
import { NetworkLowering } from "./lower-network.ts";
import { fillsBins, laneCount, scatterByElements, scatterInLanes } from "./lower-scatter.ts";
import type { WeightFile } from "./weight-file.ts";

export const inputName = (name: string): string => `input.${name}`;
export const indicesName = (output: string): string => `indices.${output}`;
export const outputName = (output: string): string => `output.${output}`;
export const WHOLE_OUTPUT = "whole";

const ELEMENTWISE: Record<UnaryOp | BinaryOp, string> = {
  neg: "Neg",
  abs: "Abs",
  sqrt: "Sqrt",
  exp: "Exp",
  log: "Log",
  tanh: "Tanh",
  add: "Add",
  sub: "Sub",
  mul: "Mul",
  div: "Div",
  min: "Min",
  max: "Max",
  less: "Less",
  greater: "Greater",
  equal: "Equal",
};
const REDUCE = { sum: "ReduceSum", mean: "ReduceMean", max: "ReduceMax" };

function lowerMatmul(model: ModelBuilder, tensor: TensorOf<"matmul">, inputs: string[]): string {
  const transposed = [tensor.transposeA, tensor.transposeB];
  if (!transposed.includes(true)) return model.node("MatMul", inputs);
  if (tensor.shape.length === 2)
    return model.node("Gemm", inputs, { transA: Number(tensor.transposeA), transB: Number(tensor.transposeB) });
  const operands = inputs.map((name, at) => {
    const axes = [...(tensor.inputs[at]?.shape.keys() ?? [])];
    const perm = [...axes.slice(0, -2), ...axes.slice(-2).reverse()];
    return transposed[at] ? model.transpose(name, perm) : name;
  });
  return model.node("MatMul", operands);
}

export interface Provider {
  name: string;
  /** The threads that compute, and 0 on a GPU. */
  cpuThreads: number;
  /** Products may be built from blocks, and its caller will feed it `withParts`. */
  inBlocks?: boolean;
}

interface LowerOptions {
  /** Without it, weights go into the model itself. */
  weights?: WeightFile;
  /** Outputs that are returned whole. */
  carry?: readonly string[];
}

const isElementwise = (tensor: Tensor): tensor is TensorOf<UnaryOp | BinaryOp> => tensor.op in ELEMENTWISE;

function lowerElementwise(model: ModelBuilder, tensor: TensorOf<UnaryOp | BinaryOp>, inputs: string[]): string {
  const withScalar = elementCount(tensor.shape) > 1 && tensor.inputs.some(({ shape }) => elementCount(shape) === 1);
  if (!withScalar || tensor.shape.at(-1) !== 1) return model.node(ELEMENTWISE[tensor.op], inputs);
  // Over a last axis of 1, ONNX Runtime broadcasts a scalar one element at a time.
  const flat = inputs.map((name) => model.reshape(name, [-1]));
  return model.reshape(model.node(ELEMENTWISE[tensor.op], flat), tensor.shape);
}

interface Lowering extends LowerOptions {
  network: NetworkLowering;
  model: ModelBuilder;
  provider: Provider;
  /** The boolean behind each comparison's ones and zeros. */
  truths: Map<string, string>;
}

function lowerOne({ model, network, provider, truths, weights }: Lowering, tensor: Tensor, inputs: string[]): string {
  const [x = "", second = "", third = ""] = inputs;
  const cast = (name: string, to: keyof typeof ELEMENT_TYPE): string =>
    model.node("Cast", [name], { to: ELEMENT_TYPE[to] });
  switch (tensor.op) {
    case "input":
      return model.input(inputName(tensor.name), tensor.shape, tensor.dtype);
    case "constant":
      return model.constant(fromValues(tensor.values, tensor.shape, tensor.dtype));
    case "weight":
      if (!weights) return model.constant(weightValues(tensor));
      return model.external(tensor, weights.name, weights.offsets.get(tensor.seed) as number);
    case "less":
    case "greater":
    case "equal": {
      const truth = model.node(ELEMENTWISE[tensor.op], inputs);
      const numbers = cast(truth, tensor.dtype);
      truths.set(numbers, truth);
      return numbers;
    }
    case "where":
      return model.node("Where", [truths.get(x) ?? cast(x, "bool"), second, third]);
    case "cast":
      return cast(x, tensor.dtype);
    case "reshape":
      return model.reshape(x, tensor.shape);
    case "transpose":
      return model.transpose(x, tensor.order);
    case "slice":
      return model.slice(x, [tensor.axis], [tensor.start], [tensor.end], tensor.step);
    case "concat":
      return model.concat(inputs, tensor.axis);
    case "reduce":
      return model.reduce(REDUCE[tensor.how], x, tensor.axes);
    case "matmul":
      if (provider.inBlocks && gainsFromSymmetry(tensor))
        return lowerGram(model, tensor.inputs[0] as Tensor, x, provider.cpuThreads);
      return lowerMatmul(model, tensor, inputs);
    case "gatherND":
      return model.node("GatherND", [x, cast(second, "i64")]);
    case "scatterAdd":
      if (provider.cpuThreads > 0 && fillsBins(tensor))
        return scatterInLanes(model, tensor, inputs, laneCount(tensor, provider.cpuThreads), provider.inBlocks);
      if (provider.cpuThreads > 1) return scatterByElements(model, tensor, inputs);
      return model.node("ScatterND", [x, cast(second, "i64"), third], { reduction: "add" });
    case "topK": {
      const [, positions = ""] = model.special("TopK", [x, model.integers([tensor.k])], { outputs: 2 });
      // They are 64-bit, which WebGPU can index with and cannot cast.
      const data = everyIndex(tensor.inputs[0]?.shape.at(-1) ?? 0);
      return model.node("Gather", [model.constant({ dtype: "i32", shape: [data.length], data }), positions]);
    }
    case "inverse":
      return model.special("Inverse", inputs, { contrib: true })[0] as string;
    case "spectrum":
      throw new Error("A spectrum is rewritten as a product before it is lowered");
    default:
      return isElementwise(tensor) ? lowerElementwise(model, tensor, inputs) : network.lower(tensor, inputs);
  }
}

function lowerAll(
  model: ModelBuilder,
  graph: Graph,
  provider: Provider,
  options: LowerOptions = {},
): (tensor: Tensor) => string {
  const names = new Map<Tensor, string>();
  const lowering: Lowering = {
    ...options,
    model,
    provider,
    network: new NetworkLowering(model, provider.name),
    truths: new Map(),
  };
  const nameOf = (tensor: Tensor): string => names.get(tensor) as string;
  for (const tensor of tensorsOf(graph)) names.set(tensor, lowerOne(lowering, tensor, tensor.inputs.map(nameOf)));
  return nameOf;
}

/** A model that returns all of one tensor. */
export function lowerWhole(tensor: Tensor, provider: Provider): Uint8Array {
  const model = new ModelBuilder();
  const result = model.node("Identity", [lowerAll(model, { tensor }, provider)(tensor)], {}, WHOLE_OUTPUT);
  model.output(result, tensor.shape, tensor.dtype);
  return model.bytes();
}

/**
 * The graph as an ONNX model that returns only the elements asked for. Returning a whole output would time a copy
 * into JavaScript, which for `add` takes several times as long as the sum. The indices are inputs, so no optimiser
 * can skip the rest; reading the elements waits for the device; and the session that is timed is the one checked.
 */
export function lower(graph: Graph, provider: Provider, options: LowerOptions = {}): Uint8Array {
  const model = new ModelBuilder();
  const nameOf = lowerAll(model, graph, provider, options);
  for (const [name, tensor] of Object.entries(graph)) {
    if (options.carry?.includes(name)) {
      model.rename(nameOf(tensor), outputName(name));
      model.output(outputName(name), tensor.shape, tensor.dtype);
      continue;
    }
    const count = [`count.${name}`];
    const flat = model.reshape(nameOf(tensor), [-1]);
    const picked = model.node("Gather", [flat, model.input(indicesName(name), count, "i32")], {}, outputName(name));
    model.output(picked, count, tensor.dtype);
  }
  return model.bytes();
}
