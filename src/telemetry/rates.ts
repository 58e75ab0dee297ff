/** A share in percent to one decimal, kept within 0 to 100 because its two counters are never read at one instant. */
export function boundedPercent(part: number | null, whole: number | null): number | null {
  if (part === null || whole === null || whole <= 0) return null;
  return Math.round(Math.min(1, Math.max(0, part / whole)) * 1000) / 10;
}

/** Follows a counter: gives its growth since the call before, or null at first, after a gap and after a reset. */
export function trackGrowth(): (value: number | null) => number | null {
  let last: number | null = null;
  return (value) => {
    const growth = value === null || last === null || value < last ? null : value - last;
    last = value;
    return growth;
  };
}

/** Computes a value that seldom changes on first use, and again once it is `maxAgeMs` old. */
export function cached<T>(maxAgeMs: number, compute: () => T): (nowMs: number) => T {
  let last: { value: T; atMs: number } | undefined;
  return (nowMs) => {
    if (!last || nowMs - last.atMs >= maxAgeMs) last = { value: compute(), atMs: nowMs };
    return last.value;
  };
}

/** Waits for `work` to end either way, but no longer than `limitMs`. */
export function settledWithin(limitMs: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, limitMs);
    const done = (): void => {
      clearTimeout(timer);
      resolve();
    };
    work.then(done, done);
  });
}
