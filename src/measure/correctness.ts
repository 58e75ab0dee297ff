import type { Correctness } from "../core/result.ts";
import type { Comparison } from "../core/step.ts";

function rootMeanSquare(values: ArrayLike<number>): number {
  let squares = 0;
  for (let index = 0; index < values.length; index++) squares += (values[index] as number) ** 2;
  return Math.sqrt(squares / values.length);
}

/** What one comparison came to, or several together. */
interface Errors {
  against: string[];
  tolerance: number;
  maxError: number;
  maxAbsError: number;
}

function joined(earlier: Errors | null, next: Errors): Errors {
  if (!earlier) return next;
  return {
    against: [...new Set([...earlier.against, ...next.against])],
    tolerance: Math.max(earlier.tolerance, next.tolerance),
    maxError: Math.max(earlier.maxError, next.maxError),
    maxAbsError: Math.max(earlier.maxAbsError, next.maxAbsError),
  };
}

/** Gathers all of a run's comparisons into one verdict. */
export class Tally {
  private checked = 0;
  private failed = 0;
  private all: Errors | null = null;
  /** Comparisons have limits of their own, so a failure is told by the ones that failed. */
  private failing: Errors | null = null;

  add(comparisons: readonly Comparison[]): void {
    for (const { actual, expected, tolerance, against, scale = rootMeanSquare(expected) } of comparisons) {
      if (actual.length !== expected.length) throw new Error(`Got ${actual.length} values for ${expected.length}`);
      const errors = { against: [against], tolerance, maxError: 0, maxAbsError: 0 };
      const failedBefore = this.failed;
      this.checked += expected.length;
      for (let index = 0; index < expected.length; index++) {
        const wanted = expected[index] as number;
        const distance = Math.abs((actual[index] as number) - wanted);
        const error = distance === 0 ? 0 : distance / Math.max(Math.abs(wanted), scale);
        // Written so that NaN fails.
        if (!(error <= tolerance)) this.failed++;
        errors.maxError = Math.max(errors.maxError, error);
        errors.maxAbsError = Math.max(errors.maxAbsError, distance);
      }
      this.all = joined(this.all, errors);
      if (this.failed > failedBefore) this.failing = joined(this.failing, errors);
    }
  }

  get wrong(): boolean {
    return this.failed > 0;
  }

  /** Null when nothing was compared, which is not a pass. */
  verdict(): Correctness | null {
    const errors = this.failing ?? this.all;
    if (!errors || this.checked === 0) return null;
    const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);
    return {
      passed: !this.wrong,
      against: errors.against.join(" and "),
      maxError: finite(errors.maxError),
      maxAbsError: finite(errors.maxAbsError),
      failRatio: this.failed / this.checked,
      checkedValues: this.checked,
      tolerance: errors.tolerance,
    };
  }
}

export function whyWrong({ failRatio, checkedValues, against, maxAbsError, maxError, tolerance }: Correctness): string {
  const how =
    maxAbsError === null
      ? "some are NaN or infinite"
      : `the largest error is ${maxError?.toPrecision(2) ?? "unbounded"}, and ${tolerance} is allowed`;
  return `${Math.round(failRatio * checkedValues)} of ${checkedValues} checked values differ from ${against}: ${how}.`;
}
