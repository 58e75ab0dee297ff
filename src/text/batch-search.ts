import { formatNumber } from "../core/units.ts";
import type { BatchSearch } from "../core/workload-figures.ts";

/** `1: 120/s, 2: 210/s, 4: failed. Why it ended.` */
export function searchWords({ tried, reason }: BatchSearch): string {
  const sizes = tried.map(
    ({ batch, itemsPerSecond }) =>
      `${batch}: ${itemsPerSecond === null ? "no result" : `${formatNumber(itemsPerSecond)}/s`}`,
  );
  return sizes.length > 0 ? `${sizes.join(", ")}. ${reason}` : reason;
}
