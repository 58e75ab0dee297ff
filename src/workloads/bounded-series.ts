const MAX_VALUES = 600;

/** A series of bounded length over a run of any length: when it is full, neighbours are merged into their mean. */
export class BoundedSeries {
  values: number[] = [];
  private stride = 1;
  private pending: number[] = [];

  add(value: number): void {
    if (this.pending.push(value) < this.stride) return;
    this.values.push(this.pending.reduce((sum, each) => sum + each) / this.stride);
    this.pending = [];
    if (this.values.length < MAX_VALUES) return;
    this.values = this.values.flatMap((each, at, all) => (at % 2 === 0 ? (each + (all[at + 1] as number)) / 2 : []));
    this.stride *= 2;
  }
}
