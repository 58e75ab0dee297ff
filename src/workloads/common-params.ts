import type { Params } from "../core/job.ts";
import type { Param } from "../core/params.ts";
import { type DType, FLOAT_TYPES, type FloatType } from "../graph/dtype.ts";

/** The length of an axis. The real limit is memory, which is checked for each device. */
export function length(name: string, help: string, byDefault: Param["default"]): Param {
  return { name, help, type: "integer", min: 1, max: Number.MAX_SAFE_INTEGER, scales: true, default: byDefault };
}

export function dtypeParam(choices: readonly DType[], byDefault: Param["default"] = () => "f32"): Param {
  return { name: "dtype", help: "number format", type: "choice", choices, default: byDefault };
}

export function dtypeOf(params: Params): FloatType {
  const dtype = FLOAT_TYPES.find((type) => type === params.dtype);
  if (!dtype) throw new Error(`Unknown dtype ${params.dtype}`);
  return dtype;
}

/** The table that the memory-bound kernels work on. */
export const ROWS: Param = length("rows", "rows of data", ({ quick }) => (quick ? 20_000 : 1_250_000));
export const COLS: Param = length("cols", "columns in each row", () => 5);
