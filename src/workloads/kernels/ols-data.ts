// The linear model that ols-fit and ols-loglike share: y = Xβ + normal noise.
import type { Params } from "../../core/job.ts";
import { numberParam, type Param } from "../../core/params.ts";
import { fromValues, type HostTensor } from "../../graph/host-tensor.ts";
import { input } from "../../graph/ops.ts";
import type { Tensor } from "../../graph/tensor.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { times } from "../float64.ts";
import type { Context } from "../workload.ts";

export const TRUE_SIGMA = 0.5;

export const OLS_PARAMS: readonly Param[] = [
  length("rows", "observations", ({ quick }) => (quick ? 2000 : 50_000)),
  length("cols", "coefficients", ({ quick }) => (quick ? 20 : 500)),
  dtypeParam(["f32", "f64"]),
];

export function olsInputs(params: Params): { x: Tensor; y: Tensor; rows: number; cols: number } {
  const [rows, cols, dtype] = [numberParam(params, "rows"), numberParam(params, "cols"), dtypeOf(params)];
  return { x: input("x", [rows, cols], dtype), y: input("y", [rows, 1], dtype), rows, cols };
}

export function olsData({ params, random }: Context): { x: HostTensor; y: HostTensor; beta: HostTensor } {
  const { rows, cols } = olsInputs(params);
  const x = random.uniform([rows, cols], dtypeOf(params));
  const beta = random.uniform([cols, 1], dtypeOf(params));
  const y = times(x, beta.data).map((mean) => mean + TRUE_SIGMA * random.normal());
  return { x, y: fromValues(y, [rows, 1], dtypeOf(params)), beta };
}

export function residualsOf(x: HostTensor, y: HostTensor, beta: ArrayLike<number>): Float64Array {
  return times(x, beta).map((fitted, row) => (y.data[row] as number) - fitted);
}
