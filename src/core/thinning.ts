/** `weight` is the later value's share of the two. */
type Blend<T> = (earlier: T, later: T, weight: number) => T;

/**
 * Keeps every value, then one for every two, then one for every four, so that a series of any length stays within a
 * limit, which must be even. Without `blend`, the first of each group stands for it.
 */
export class Thinned<T> {
  values: T[];
  private readonly limit: number;
  private readonly blend: Blend<T>;
  private stride = 1;
  private offered = 0;

  constructor(limit: number, { values = [], blend = (earlier) => earlier }: { values?: T[]; blend?: Blend<T> } = {}) {
    this.limit = limit;
    this.values = values;
    this.blend = blend;
  }

  add(value: T): void {
    const { values } = this;
    const inGroup = this.offered++ % this.stride;
    if (inGroup > 0) {
      values.push(this.blend(values.pop() as T, value, 1 / (inGroup + 1)));
      return;
    }
    if (values.length >= this.limit) {
      const pairs = values.flatMap((each, at) => (at % 2 === 0 ? [this.blend(each, values[at + 1] ?? each, 0.5)] : []));
      values.splice(0, values.length, ...pairs);
      this.stride *= 2;
    }
    values.push(value);
  }
}

/** A workload's series. Each value is its group's mean, since a dip between two kept samples would be lost. */
export const meanSeries = (): Thinned<number> =>
  new Thinned(600, { blend: (earlier, later, weight) => earlier + (later - earlier) * weight });
