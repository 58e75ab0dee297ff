// Millions of events are kept as columns of numbers, which take a tenth of the room of objects. Times are in µs.

/** Room that is never written takes no memory, and an outgrown copy does until it is collected. So columns grow in leaps. */
const MOST_GROWTH = 2 ** 25;

/** The first index below `length` that passes a test which all later ones pass too, or else `length`. */
export function firstWhere(length: number, passes: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

export class Column {
  private values: Float64Array | Uint32Array;
  private readonly Type: Float64ArrayConstructor | Uint32ArrayConstructor;
  length = 0;

  constructor(Type: Column["Type"] = Float64Array) {
    this.Type = Type;
    this.values = new Type(16);
  }

  push(value: number): void {
    if (this.length === this.values.length) {
      const larger = new this.Type(this.length + Math.min(15 * this.length, MOST_GROWTH));
      larger.set(this.values);
      this.values = larger;
    }
    this.values[this.length++] = value;
  }

  set(index: number, value: number): void {
    this.values[index] = value;
  }

  /** Past the end, it is later than any time. */
  at(index: number): number {
    return index < this.length ? (this.values[index] as number) : Number.POSITIVE_INFINITY;
  }

  sort(): void {
    this.values.subarray(0, this.length).sort();
  }

  /** Of a sorted column, the first value that is at least this. */
  firstFrom(least: number): number {
    return this.at(firstWhere(this.length, (index) => this.at(index) >= least));
  }

  /** Gives the index that comes at each place in the order of `compare`. A trace is mostly in order as it is. */
  order(compare = (a: number, b: number): number => this.at(a) - this.at(b)): (place: number) => number {
    let inOrder = 1;
    while (inOrder < this.length && compare(inOrder - 1, inOrder) <= 0) inOrder++;
    if (inOrder >= this.length) return (place) => place;
    const indexes = new Uint32Array(this.length).map((_, at) => at).sort(compare);
    return (place) => indexes[place] ?? place;
  }
}

export class Spans {
  readonly starts: Column = new Column();
  readonly ends: Column = new Column();

  add(start: number, end: number): void {
    this.starts.push(start);
    this.ends.push(end);
  }
}

/**
 * Visits each stretch of time between two edges, with a bit set for each layer that has a span open in it. Only the
 * number of open spans matters, so starts and ends are sorted apart, and afterwards no longer belong together.
 */
export function sweep(layers: readonly Spans[], visit: (length: number, open: number) => void): void {
  const cursors = layers.map(({ starts, ends }, layer) => {
    starts.sort();
    ends.sort();
    return { starts, ends, bit: 1 << layer, started: 0, ended: 0 };
  });
  for (let now = Number.NEGATIVE_INFINITY; ; ) {
    let [next, open] = [Number.POSITIVE_INFINITY, 0];
    for (const cursor of cursors) {
      while (cursor.starts.at(cursor.started) <= now) cursor.started++;
      while (cursor.ends.at(cursor.ended) <= now) cursor.ended++;
      if (cursor.started > cursor.ended) open |= cursor.bit;
      next = Math.min(next, cursor.starts.at(cursor.started), cursor.ends.at(cursor.ended));
    }
    if (next === Number.POSITIVE_INFINITY) return;
    if (Number.isFinite(now)) visit(next - now, open);
    now = next;
  }
}
