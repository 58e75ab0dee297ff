// Arithmetic on readings that may be unknown.

type Maybe = number | null | undefined;

export const larger = (a: number | null, b: number | null): number | null => (a === null ? b : Math.max(a, b ?? a));
export const plus = (a: number | null, b: number | null): number | null => (a === null ? b : a + (b ?? 0));

/** These two are null when none is known. */
export const largest = (values: readonly Maybe[]): number | null =>
  values.reduce((most: number | null, value) => larger(most, value ?? null), null);
export const sumKnown = (values: readonly (number | null)[]): number | null => values.reduce(plus, null);

/** Null when there are none, or any is unknown. */
export const sumIfAllKnown = (values: readonly (number | null)[]): number | null =>
  values.includes(null) ? null : sumKnown(values);

export const ifBothKnown = (
  a: number | null,
  b: number | null,
  join: (a: number, b: number) => number,
): number | null => (a === null || b === null ? null : join(a, b));
