// Arithmetic on readings that may be unknown.

export function larger(a: number | null, b: number | null): number | null {
  return a === null || b === null ? (a ?? b) : Math.max(a, b);
}

/** Null when none is known. */
export function sumKnown(values: readonly (number | null)[]): number | null {
  return values.reduce((sum: number | null, value) => (value === null ? sum : (sum ?? 0) + value), null);
}

/** Null when there are none, or any is unknown. */
export function sumIfAllKnown(values: readonly (number | null)[]): number | null {
  return values.includes(null) ? null : sumKnown(values);
}
