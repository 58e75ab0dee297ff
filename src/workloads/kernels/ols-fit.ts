import { UserError } from "../../core/errors.ts";
import type { Params } from "../../core/job.ts";
import { formatNumber } from "../../core/units.ts";
import { TOLERANCE } from "../../graph/dtype.ts";
import { everyIndex } from "../../graph/host-tensor.ts";
import { div, gram, inverse, matmul, mul, reduce, reshape, slice, sqrt, sub } from "../../graph/ops.ts";
import type { Graph } from "../../graph/tensor.ts";
import { dtypeOf } from "../common-params.ts";
import { dot, solveNormal, transposeTimes, unit } from "../float64.ts";
import type { Context, Workload } from "../workload.ts";
import { type KernelCase, kernelWorkload } from "./kernel.ts";
import { OLS_PARAMS, olsData, olsInputs, residualsOf, TRUE_SIGMA } from "./ols-data.ts";

/** Each takes a solve of its own in float64. */
const CHECKED_ERRORS = 4;
/** A right estimate lies further than this many standard errors from the truth about once in a hundred million. */
const RECOVERY_ERRORS = 6;

type Fit = Record<"estimates" | "standardErrors" | "sigma", Float64Array>;

function graph(params: Params): Graph {
  const { x, y, rows, cols } = olsInputs(params);
  // With fewer, X is too badly conditioned for the normal equations in f32.
  const least = Math.max(100, 4 * cols);
  if (rows < least)
    throw new UserError(`ols-fit needs at least ${least} rows for cols=${cols}. Raise rows or lower cols.`);
  // The singular values of a random matrix lie within √rows ± √cols of its deviation, but for a small margin.
  const bound = (sign: number): number => (Math.sqrt(rows) + sign * (Math.sqrt(cols) + 3)) ** 2 / 3;
  const inverted = inverse(gram(x), [bound(-1), bound(1)], { definite: true });
  const estimates = matmul(inverted, reshape(matmul(reshape(y, [1, rows]), x), [cols, 1]));
  const residuals = sub(y, matmul(x, estimates));
  const variance = div(reduce("sum", mul(residuals, residuals)), rows - cols);
  const diagonal = slice(reshape(inverted, [cols * cols]), 0, 0, cols * cols, cols + 1);
  return { estimates, sigma: sqrt(variance), standardErrors: sqrt(mul(diagonal, variance)) };
}

function report(
  { estimates, standardErrors, sigma }: Fit,
  truth: ArrayLike<number>,
): { label: string; value: string }[] {
  const first = (values: ArrayLike<number>): string =>
    [...Array.from(values).slice(0, 4).map(formatNumber), ...(values.length > 4 ? ["…"] : [])].join(", ");
  const misses = estimates.map((value, at) => Math.abs(value - (truth[at] as number)) / (standardErrors[at] as number));
  const furthest = formatNumber(misses.reduce((most, miss) => Math.max(most, miss)));
  return [
    { label: "Estimates", value: `${first(estimates)} (true: ${first(truth)})` },
    { label: "Std. errors", value: first(standardErrors) },
    { label: "Sigma", value: `${formatNumber(sigma[0] as number)} (true: ${TRUE_SIGMA})` },
    { label: "Recovery", value: `all ${estimates.length} within ${furthest} standard errors of the true coefficients` },
  ];
}

function makeCase(context: Context): KernelCase {
  const { rows, cols } = olsInputs(context.params);
  const { x, y, beta } = olsData(context);
  const tolerance = TOLERANCE[dtypeOf(context.params)];
  const estimates = solveNormal(x, transposeTimes(x, y.data), tolerance / 1000);
  const residuals = residualsOf(x, y, estimates);
  const sigma = Math.sqrt(dot(residuals, residuals) / (rows - cols));
  const sampled = [...context.random.indices(cols, CHECKED_ERRORS)];
  // The error of a diagonal element is the square of the solve's.
  const errors = sampled.map(
    (at) => sigma * Math.sqrt(solveNormal(x, unit(cols, at), Math.sqrt(tolerance / 1000))[at] as number),
  );
  let fit: Fit;
  return {
    inputs: { x, y },
    async check({ read }) {
      fit = await read({ estimates: everyIndex(cols), standardErrors: everyIndex(cols), sigma: everyIndex(1) });
      const nearTruth = fit.estimates.map((value, at) => {
        const [truth, reach] = [beta.data[at] as number, RECOVERY_ERRORS * (fit.standardErrors[at] as number)];
        return Math.min(truth + reach, Math.max(truth - reach, value));
      });
      const judged = { against: "float64", tolerance };
      return [
        { actual: fit.estimates, expected: estimates, ...judged },
        { actual: fit.sigma, expected: [sigma], ...judged },
        { actual: sampled.map((at) => fit.standardErrors[at] as number), expected: errors, ...judged },
        { actual: fit.estimates, expected: nearTruth, against: "the true coefficients", tolerance },
      ];
    },
    findings: () => ({ report: report(fit, beta.data) }),
    async products() {
      const all = Object.entries({ ...fit, trueCoefficients: beta.data });
      return { outputs: Object.fromEntries(all.map(([name, values]) => [name, [...values]])) };
    },
  };
}

export const olsFit: Workload = kernelWorkload({
  name: "ols-fit",
  summary: "least squares: estimates, sigma and standard errors",
  headline: "time",
  params: OLS_PARAMS,
  graph,
  makeCase,
});
