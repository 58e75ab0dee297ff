import type { Params } from "../../core/job.ts";
import { numberParam } from "../../core/params.ts";
import { sumTolerance } from "../../graph/dtype.ts";
import { reader } from "../../graph/host-tensor.ts";
import { input, reduce } from "../../graph/ops.ts";
import { COLS, dtypeOf, dtypeParam, ROWS } from "../common-params.ts";
import type { Workload } from "../workload.ts";
import { kernelWorkload } from "./kernel.ts";

const AXES: Record<string, number[]> = { row: [1], column: [0], all: [0, 1] };

const shapeOf = (params: Params): [number, number] => [numberParam(params, "rows"), numberParam(params, "cols")];

export const reduceSum: Workload = kernelWorkload({
  name: "reduce-sum",
  summary: "sums over a table; bound by memory",
  headline: "bytes",
  params: [
    ROWS,
    COLS,
    {
      name: "of",
      help: "the sum of each row, of each column, or of all",
      type: "choice",
      choices: Object.keys(AXES),
      default: () => "row",
      implied: true,
    },
    dtypeParam(["f32", "f64"]),
  ],
  graph: (params) => ({
    sums: reduce("sum", input("table", shapeOf(params), dtypeOf(params)), AXES[String(params.of)]),
  }),
  makeCase({ params, random }) {
    const [rows, cols] = shapeOf(params);
    const table = random.uniform([rows, cols], dtypeOf(params));
    const valueAt = reader(table);
    const [terms, apart, stride] =
      params.of === "column" ? [rows, 1, cols] : params.of === "row" ? [cols, cols, 1] : [rows * cols, 0, 1];
    const sumAt = (index: number): number => {
      let sum = 0;
      for (let term = 0; term < terms; term++) sum += valueAt(index * apart + term * stride);
      return sum;
    };
    // A lone sum may be near zero by chance, so errors count against the size that such sums tend to have.
    const limits = { tolerance: sumTolerance(dtypeOf(params), terms), scale: Math.sqrt(terms / 3) };
    return { inputs: { table }, check: async ({ compare }) => [await compare("sums", sumAt, limits)] };
  },
});
