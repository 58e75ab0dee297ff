// The CPU provider's ScatterND adds from several threads with no lock, and so loses updates.
import { everyIndex, fromValues } from "../../graph/host-tensor.ts";
import { elementCount, type Graph, type Tensor, tensorsOf } from "../../graph/tensor.ts";
import type { ModelBuilder } from "./builder.ts";

/** Such a graph loses nothing by running on one thread, where ScatterND is safe. */
export function onlyScatters(graph: Graph): boolean {
  const computed = tensorsOf(graph).filter(({ inputs }) => inputs.length > 0);
  return computed.length > 0 && computed.every(({ op }) => op === "scatterAdd");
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
