import type { FloatType } from "../../graph/dtype.ts";
import { dtypeOf } from "../common-params.ts";
import type { Context } from "../workload.ts";

/**
 * The error allowed at the end of a whole model, relative to a typical output. A GPU's fast convolutions round more
 * than direct ones, so each leaves room above what a CPU gives. A wrong layer gives an error of about 1.
 */
const MODEL_TOLERANCE: Record<FloatType, number> = { f64: 2e-3, f32: 2e-3, tf32: 0.05, f16: 0.05, bf16: 0.3 };
/** For an engine that keeps its f16 sums in f16. */
const HALF_SUM_TOLERANCE = 0.3;

export function toleranceFor({ backend, params }: Context): number {
  const dtype = dtypeOf(params);
  return dtype === "f16" && backend.sumsInHalf ? HALF_SUM_TOLERANCE : MODEL_TOLERANCE[dtype];
}
