/** Values that a device computed, beside the same ones computed independently. */
export interface Comparison {
  actual: ArrayLike<number>;
  expected: ArrayLike<number>;
  /** Where the expected values come from. */
  against: string;
  /** The largest error that passes, relative to the larger of a value's own size and `scale`. */
  tolerance: number;
  /** The size of a typical value, below which errors count as absolute. By default the expected values' RMS. */
  scale?: number;
}

/** Values that were compared exactly where they lay, so that only their count comes back. */
export interface Counted {
  against: string;
  checkedValues: number;
  wrongValues: number;
}

/** Runs the workload `repeats` times back to back, and resolves once the device has finished. */
export type Step = (repeats: number) => Promise<{
  /** For all the repeats together. */
  seconds: number;
  /** From a workload that verifies as it goes. */
  comparisons?: (Comparison | Counted)[];
}>;

/** How much to measure. What is left out falls to the stopping rule. */
export interface Schedule {
  warmup?: number;
  samples?: number;
  durationSeconds?: number;
  /** Each sample is one step, however short. */
  unbatched?: true;
  /** Steps are batched into samples of at least this long. */
  sampleSeconds?: number;
  /**
   * Jobs on other machines get the same seconds for each step, and must stop at the same one. So time is counted by
   * those, and not by this machine's clock. It takes a set `warmup`.
   */
  inStep?: true;
}
