// An engine that keeps its f16 sums in f16 rounds at every term, and that adds up as a random walk.
import type { Backend } from "../../graph/backend.ts";
import { summedLength } from "../../graph/cost.ts";
import { type DType, TOLERANCE } from "../../graph/dtype.ts";
import { type Graph, tensorsOf } from "../../graph/tensor.ts";

/** The error allowed in a graph's outputs on this engine, and a note for the result where that is more than usual. */
export function toleranceOn(graph: Graph, backend: Backend): { tolerance(dtype: DType): number; notes: string[] } {
  const products = backend.sumsInHalf ? tensorsOf(graph).filter((tensor) => tensor.op === "matmul") : [];
  const slack = Math.max(1, ...products.map((each) => (each.dtype === "f16" ? Math.sqrt(summedLength(each) / 16) : 1)));
  return {
    tolerance: (dtype) => Number((TOLERANCE[dtype] * slack).toPrecision(2)),
    notes: slack > 1 ? ["This engine sums f16 products in f16, so a wider tolerance applies."] : [],
  };
}
