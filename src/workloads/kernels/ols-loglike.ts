import { numberParam } from "../../core/params.ts";
import { sumTolerance, TOLERANCE } from "../../graph/dtype.ts";
import { fromValues } from "../../graph/host-tensor.ts";
import { add, div, input, log, matmul, mul, reduce, sub } from "../../graph/ops.ts";
import { dtypeOf } from "../common-params.ts";
import type { Workload } from "../workload.ts";
import { kernelWorkload } from "./kernel.ts";
import { OLS_PARAMS, olsData, olsInputs, residualsOf, TRUE_SIGMA } from "./ols-data.ts";

export const olsLoglike: Workload = kernelWorkload({
  name: "ols-loglike",
  summary: "the Gaussian log-likelihood of a linear model, as one graph or op by op",
  headline: "time",
  params: [
    ...OLS_PARAMS,
    {
      name: "compiled",
      help: "true: one optimised graph; false: the same ops one by one",
      type: "boolean",
      default: () => true,
    },
  ],
  graph(params) {
    const { x, y, cols } = olsInputs(params);
    const sigma = input("sigma", [1], x.dtype);
    const z = div(sub(y, matmul(x, input("beta", [cols, 1], x.dtype))), sigma);
    const terms = sub(mul(mul(z, z), -0.5), add(log(sigma), Math.log(2 * Math.PI) / 2));
    // A wrong row would vanish in the total, so the terms are an output too.
    return { terms, total: reduce("sum", terms) };
  },
  makeCase(context) {
    const { params, backend } = context;
    const { x, y, beta } = olsData(context);
    const variance = TRUE_SIGMA ** 2;
    const terms = residualsOf(x, y, beta.data).map(
      (r) => -(r * r) / (2 * variance) - Math.log(2 * Math.PI * variance) / 2,
    );
    const total = terms.reduce((sum, term) => sum + term);
    const dtype = dtypeOf(params);
    // Each term is the square of a small difference between sums of `cols` products, which magnifies their rounding.
    const tolerance = TOLERANCE[dtype] * Math.ceil(numberParam(params, "cols") / 100);
    const alwaysOneByOne = params.compiled && !backend.optimizes;
    let found = Number.NaN;
    return {
      inputs: { x, y, beta, sigma: fromValues([TRUE_SIGMA], [1], dtype) },
      compile: { oneByOne: !params.compiled },
      async check({ compare }) {
        const whole = await compare("total", () => total, { tolerance: sumTolerance(dtype, terms.length) });
        found = whole.actual[0] as number;
        return [whole, await compare("terms", (row) => terms[row] as number, { tolerance })];
      },
      findings: () => ({
        report: [{ label: "Value", value: `a log-likelihood of ${found.toPrecision(6)} at the true parameters` }],
        notes: alwaysOneByOne
          ? ["This engine always runs ops one by one, so compiled=true is no different from false."]
          : [],
      }),
    };
  },
});
