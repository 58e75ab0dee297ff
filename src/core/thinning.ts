/** Keeps every value, then every second one, then every fourth, so that a series of any length stays under a limit. */
export class Thinned<T> {
  values: T[];
  private readonly limit: number;
  private stride = 1;
  private offered = 0;

  constructor(limit: number, values: T[] = []) {
    this.limit = limit;
    this.values = values;
  }

  add(value: T): void {
    if (this.offered++ % this.stride === 0) this.values.push(value);
    if (this.values.length < this.limit) return;
    this.values.splice(0, this.values.length, ...this.values.filter((_, at) => at % 2 === 0));
    this.stride *= 2;
  }
}
