// Finds that a running job is stuck. While its output moves, this costs one comparison for each look.
import type { Gpu } from "../core/reading.ts";
import type { Answer } from "../core/why.ts";
import type { TreeReading } from "../profile/tree.ts";
import { plainlyWorks } from "./activity.ts";
import { judge } from "./judge.ts";
import { observe } from "./observe.ts";
import type { Pace } from "./progress.ts";

/** With the watching that follows, this is under five minutes. */
const QUIET_SECONDS = 200;
/** A job may be quiet for this many of its usual gaps between two steps. */
const QUIET_GAPS = 10;
/** Of the time that it may be quiet: how long its processes are watched, and how long after that they are again. */
const SHARE = { watched: 0.15, between: 0.3 };
const WATCHED_SECONDS = { least: 2, most: 30 };

/** How long a job may print nothing before its processes are looked at. */
export function allowedQuietSeconds({ usualGapSeconds }: Pace, leastSeconds: number = QUIET_SECONDS): number {
  return Math.max(leastSeconds, QUIET_GAPS * (usualGapSeconds ?? 0));
}

interface Watched {
  stopIfStuckSeconds: number | null;
  readTree(): TreeReading;
  cards(): Gpu[];
}

export class StuckWatch {
  /** Null unless it is stuck now. */
  answer: Answer | null = null;
  private readonly job: Watched;
  /** From the job's GPUBENCH_TUI_STUCK_AFTER. */
  afterSeconds: number | null = null;
  /** Twice the longest pause that it came back from, after it had been taken for stuck. */
  private habitSeconds = 0;
  private pace: Pace | null = null;
  private watching = false;
  private nextMs = 0;
  /** When its processes were last seen at work. */
  private workedAtMs: number;

  constructor(job: Watched, earlier: Answer | null = null) {
    this.job = job;
    this.answer = earlier;
    this.workedAtMs = Date.parse(earlier?.stuckSince ?? "") || 0;
  }

  /** Whether the user asked for it to be stopped by now. */
  get isOverdue(): boolean {
    const stuckMs = Date.now() - Date.parse(this.answer?.stuckSince ?? "");
    return stuckMs >= 1000 * (this.job.stopIfStuckSeconds ?? Infinity);
  }

  /** Never waits: `answer` changes later. */
  look(pace: Pace, nowMs: number): void {
    const sinceMs = Date.parse(this.answer?.stuckSince ?? "");
    if (this.answer && this.pace && pace.aliveAtMs !== this.pace.aliveAtMs) {
      this.habitSeconds = Math.max(this.habitSeconds, (2 * (pace.aliveAtMs - sinceMs)) / 1000);
      this.answer = null;
    }
    this.pace = pace;
    // A user who will have it stopped after some time has said that no pause of the job's is that long.
    const least = this.afterSeconds ?? Math.min(QUIET_SECONDS, this.job.stopIfStuckSeconds ?? QUIET_SECONDS);
    const allowed = allowedQuietSeconds(pace, Math.max(least, this.habitSeconds));
    if (this.watching || nowMs < this.nextMs || nowMs - pace.aliveAtMs < allowed * 1000) return;
    this.watching = true;
    this.watch(pace, allowed)
      // A job is never harmed because it could not be looked at.
      .catch(() => {})
      .finally(() => {
        this.watching = false;
        this.nextMs = Date.now() + SHARE.between * Math.min(allowed, QUIET_SECONDS) * 1000;
      });
  }

  private async watch(pace: Pace, allowed: number): Promise<void> {
    const seconds = Math.min(WATCHED_SECONDS.most, Math.max(WATCHED_SECONDS.least, SHARE.watched * allowed));
    const seen = await observe(this.job.readTree, {
      seconds,
      cardsOf: this.job.cards,
      needsStacks: (soFar) => !plainlyWorks(soFar),
    });
    if (seen.processes.length === 0 || this.pace?.aliveAtMs !== pace.aliveAtMs) return;
    const quietSeconds = (Date.now() - Math.max(pace.aliveAtMs, this.workedAtMs)) / 1000;
    const answer = judge(seen, { midway: pace.midway, quietSeconds });
    if (answer.kind === "working") this.workedAtMs = Date.now();
    // A quiet job that has just been at work may only be between two things.
    this.answer =
      answer.cause === "stuck" && quietSeconds >= Math.min(allowed, 2 * SHARE.between * QUIET_SECONDS) ? answer : null;
  }
}
