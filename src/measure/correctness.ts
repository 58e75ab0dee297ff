import type { Correctness } from "../core/result.ts";
import type { Comparison, Counted } from "../core/step.ts";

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

type Compared = Errors & Omit<Counted, "against">;

function compare({ actual, expected, tolerance, against, scale = rootMeanSquare(expected) }: Comparison): Compared {
  if (actual.length !== expected.length) throw new Error(`Got ${actual.length} values for ${expected.length}`);
  let [maxError, maxAbsError, wrongValues] = [0, 0, 0];
  for (let index = 0; index < expected.length; index++) {
    const wanted = expected[index] as number;
    const distance = Math.abs((actual[index] as number) - wanted);
    const error = distance === 0 ? 0 : distance / Math.max(Math.abs(wanted), scale);
    // Written so that NaN fails.
    if (!(error <= tolerance)) wrongValues++;
    maxError = Math.max(maxError, error);
    maxAbsError = Math.max(maxAbsError, distance);
  }
  return { against: [against], tolerance, maxError, maxAbsError, checkedValues: expected.length, wrongValues };
}

/** How far a wrong value was off is not known. */
function count({ against, ...counts }: Counted): Compared {
  const error = counts.wrongValues > 0 ? Number.NaN : 0;
  return { against: [against], tolerance: 0, maxError: error, maxAbsError: error, ...counts };
}

/** Gathers all of a run's comparisons into one verdict. */
export class Tally {
  private checked = 0;
  private failed = 0;
  private all: Errors | null = null;
  /** Comparisons have limits of their own, so a failure is told by the ones that failed. */
  private failing: Errors | null = null;

  add(comparisons: readonly (Comparison | Counted)[]): void {
    for (const comparison of comparisons) {
      const { checkedValues, wrongValues, ...errors } =
        "actual" in comparison ? compare(comparison) : count(comparison);
      this.checked += checkedValues;
      this.failed += wrongValues;
      this.all = joined(this.all, errors);
      if (wrongValues > 0) this.failing = joined(this.failing, errors);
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
