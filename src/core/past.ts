import type { MachineEvent } from "./event.ts";
import type { Summary } from "./summary.ts";
import type { Usage } from "./usage.ts";

export interface Period {
  fromMs: number;
  toMs: number;
}

export const ALL_TIME: Period = { fromMs: Number.NEGATIVE_INFINITY, toMs: Number.POSITIVE_INFINITY };

/** What is known of a machine's past: from its recording, from another host's, or from a replayed file. */
export interface Past {
  /** Those that reach into the period. Where there is a choice, they are no longer than `stepMs`. */
  summaries(period: Period, stepMs: number): Promise<Summary[]>;
  /** Oldest first. */
  events(period: Period): Promise<MachineEvent[]>;
  usage(period: Period): Promise<Usage>;
}
