import type { CheckReport } from "../core/check.ts";
import type { Comparison } from "../core/pairing.ts";
import type { Result } from "../core/result.ts";

/** All that an export is made from. */
export interface Report {
  /** Oldest first. */
  results: readonly Result[];
  /** The latest finished check of a machine that these results are from. */
  check: CheckReport | null;
  /** The check is what the report is about, and the results are its own. */
  ofCheck?: true;
  /** What the report opens with, when it is about two sides. */
  comparison?: Comparison;
  /** How many older results were asked for, and are more than the format draws. */
  older: number;
  anonymous: boolean;
}

/** Turns a report into bytes, and does nothing else. */
export interface Format {
  name: string;
  extensions: readonly string[];
  mostResults: number;
  /** A picture draws the latest of too many results, and says so. Data is complete or refused. */
  kind: "data" | "picture";
  /** It has samples and timelines, which are most of a result's size. */
  detailed?: true;
  showsCheck?: true;
  /** It has room for a comparison's ratios. */
  compares?: true;
  binary?: true;
  write(report: Report): Uint8Array | Promise<Uint8Array>;
}
