import { numberParam } from "../../core/params.ts";
import { input, add as sum } from "../../graph/ops.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { graphWorkload } from "../graph-workload.ts";
import type { Workload } from "../workload.ts";

export const add: Workload = graphWorkload({
  name: "add",
  summary: "the sum of two matrices; bound by memory",
  headline: "bytes",
  params: [
    length("size", "sets rows and cols at once", () => undefined),
    length("rows", "rows of each matrix", ({ quick }, { size }) => size ?? (quick ? 300 : 3000)),
    length("cols", "columns of each matrix", ({ quick }, { size }) => size ?? (quick ? 500 : 5000)),
    dtypeParam(["f32", "f64", "f16"]),
  ],
  graph(params) {
    const shape = [numberParam(params, "rows"), numberParam(params, "cols")];
    return { c: sum(input("a", shape, dtypeOf(params)), input("b", shape, dtypeOf(params))) };
  },
  reference(input) {
    const [a, b] = [input("a"), input("b")];
    return { c: (index) => a(index) + b(index) };
  },
});
