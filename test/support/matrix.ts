/** Set by `npm run test:long`. */
export const FULL_MATRIX = Boolean(process.env.FULL_MATRIX);

/** All of a large matrix in `npm run test:long`, and otherwise every so many, from this place on. */
export const sampled = <T>(all: readonly T[], every: number, from = 0): T[] =>
  all.filter((_, at) => FULL_MATRIX || at % every === from % every);
