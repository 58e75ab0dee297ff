import { numberParam } from "../../core/params.ts";
import { TOLERANCE } from "../../graph/dtype.ts";
import { everyIndex } from "../../graph/host-tensor.ts";
import { input, inverse as invert } from "../../graph/ops.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { solveNormal, transposeTimes, unit } from "../float64.ts";
import type { Workload } from "../workload.ts";
import { kernelWorkload } from "./kernel.ts";

/** The matrix is this times the identity, plus dense noise whose norm is about 2 at any size. */
const DIAGONAL = 5;
const SINGULAR_VALUES = [DIAGONAL - 2.6, DIAGONAL + 2.6] as const;
const VERIFIED_COLUMNS = 6;

export const inverse: Workload = kernelWorkload({
  name: "inverse",
  summary: "the inverse of a dense, well-conditioned matrix",
  headline: "flops",
  params: [length("size", "the side of the matrix", ({ quick }) => (quick ? 96 : 1000)), dtypeParam(["f32", "f64"])],
  graph(params) {
    const size = numberParam(params, "size");
    return { inverse: invert(input("a", [size, size], dtypeOf(params)), SINGULAR_VALUES, { definite: true }) };
  },
  makeCase({ params, random }) {
    const size = numberParam(params, "size");
    const spread = Math.sqrt(3 / size);
    const a = random.uniform([size, size], dtypeOf(params), -spread, spread);
    for (let at = 0; at < a.data.length; at += size + 1) a.data[at] = (a.data[at] as number) + DIAGONAL;
    const tolerance = TOLERANCE[dtypeOf(params)];
    const columns = [...random.indices(size, VERIFIED_COLUMNS)];
    const expected = columns.flatMap((column) => [
      ...solveNormal(a, transposeTimes(a, unit(size, column)), tolerance / 1e4),
    ]);
    const wanted = Int32Array.from(
      columns.flatMap((column) => [...everyIndex(size)].map((row) => row * size + column)),
    );
    return {
      inputs: { a },
      check: async ({ read }) => [
        { actual: (await read({ inverse: wanted })).inverse, expected, against: "float64", tolerance },
      ],
    };
  },
});
