import { numberParam } from "../../core/params.ts";
import { input, mul } from "../../graph/ops.ts";
import { COLS, dtypeOf, dtypeParam, ROWS } from "../common-params.ts";
import { graphWorkload } from "../graph-workload.ts";
import type { Workload } from "../workload.ts";

export const multiply: Workload = graphWorkload({
  name: "multiply",
  summary: "the product of two tables, element by element; bound by memory",
  headline: "bytes",
  params: [ROWS, COLS, dtypeParam(["f32", "f64", "f16"])],
  graph(params) {
    const shape = [numberParam(params, "rows"), numberParam(params, "cols")];
    return { c: mul(input("a", shape, dtypeOf(params)), input("b", shape, dtypeOf(params))) };
  },
  reference(input) {
    const [a, b] = [input("a"), input("b")];
    return { c: (index) => a(index) * b(index) };
  },
});
