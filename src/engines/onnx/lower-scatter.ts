// The CPU provider's ScatterND adds from several threads with no lock, and so loses updates.
import { everyIndex, fromValues, zeros } from "../../graph/host-tensor.ts";
import { elementCount, type Graph, type Tensor, tensorsOf } from "../../graph/tensor.ts";
import type { ModelBuilder } from "./builder.ts";
import { inputPart } from "./input-parts.ts";

/** The bins of all the lanes are a constant of the model. */
const MOST_LANE_BINS = 2 ** 20;

/** Single values into a row of bins. */
export const fillsBins = ({ shape }: Tensor): boolean => shape.length === 1;

/** 1 where there are too few values for a lane's own bins to repay adding them up. */
export function laneCount(scatter: Tensor, threads: number): number {
  if (scatter.op !== "scatterAdd" || !fillsBins(scatter)) return 1;
  const [bins, count] = [elementCount(scatter.shape), scatter.inputs[1]?.shape[0] ?? 0];
  return Math.max(1, Math.floor(Math.min(4 * threads, count / bins / 4, MOST_LANE_BINS / bins)));
}

/** Each lane has a share of the values and bins of its own, so no two threads add to one place. */
export function scatterInLanes(
  model: ModelBuilder,
  tensor: Tensor,
  inputs: string[],
  lanes: number,
  views = false,
): string {
  const [table = "", ...operands] = inputs;
  const count = tensor.inputs[1]?.shape[0] ?? 0;
  function range(at: number, start: number, end: number): string {
    const [name, operand] = [operands[at] as string, tensor.inputs[at + 1] as Tensor];
    if (end - start === count) return name;
    if (views && operand.op === "input") return inputPart(model, name, operand.dtype, start, end);
    return model.slice(name, [0], [start], [end], 1);
  }
  const into = (target: string, shape: number[], start: number, end: number): string =>
    model.node("ScatterElements", [target, ...operands.map((_, at) => model.reshape(range(at, start, end), shape))], {
      reduction: "add",
      axis: -1,
    });
  if (lanes === 1) return into(table, [-1], 0, count);
  const shared = count - (count % lanes);
  const filled = into(model.constant(zeros([lanes, ...tensor.shape], tensor.dtype)), [lanes, -1], 0, shared);
  const sums = model.node("Add", [table, model.reduce("ReduceSum", filled, [0])]);
  return shared === count ? sums : into(sums, [-1], shared, count);
}

/** Such a graph loses nothing by running on one thread, where ScatterND is safe. */
export function onlyScatters(graph: Graph): boolean {
  const computed = tensorsOf(graph).filter(({ inputs }) => inputs.length > 0);
  return computed.length > 0 && computed.every((each) => each.op === "scatterAdd" && !fillsBins(each));
}

/** For a graph whose other ops need their threads. It is safe on any number, and slower than ScatterND on one. */
export function scatterByElements(model: ModelBuilder, tensor: Tensor, inputs: string[]): string {
  const [table = "", indices = "", updates = ""] = inputs;
  const depth = tensor.inputs[1]?.shape[1] ?? 0;
  const strides = tensor.shape.slice(0, depth).map((_, axis) => elementCount(tensor.shape.slice(axis + 1)));
  const columns = everyIndex(elementCount(tensor.shape.slice(depth)));
  const starts = model.node("MatMul", [indices, model.constant(fromValues(strides, [depth, 1], "i32"))]);
  const each = model.node("Add", [starts, model.constant({ dtype: "i32", shape: [columns.length], data: columns })]);
  const flat = [table, each, updates].map((name) => model.reshape(name, [-1]));
  const sums = model.node("ScatterElements", flat, { reduction: "add" });
  return model.reshape(sums, tensor.shape);
}
