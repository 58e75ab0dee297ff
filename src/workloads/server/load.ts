// A closed loop: each user sends its next request as soon as its last is answered.
import { setTimeout as delay } from "node:timers/promises";
import type { Answer } from "./answer.ts";
import { failureFrom, RequestFailure } from "./connection.ts";
import { type Endpoint, hangs, isPassing } from "./endpoint.ts";

/** After a failure, so that a server in trouble is not hammered. */
const RETRY_MS = 250;
const WATCHDOG_MS = 250;
/** A request that is still open at the end has failed if it is older than this many of the slowest answer, and a second. */
const OVERDUE = 3;

/** As many answers as there are users, and the time since the round before. */
export interface Round {
  seconds: number;
  answers: Answer[];
  failures: RequestFailure[];
  /** The share of that time in which this thread was at work. */
  busyShare: number;
}

interface OpenRequest {
  sentAtMs: number;
  /** Null until its first token. */
  heardAtMs: number | null;
  abort: AbortController;
}

export class Load {
  /** Why it cannot go on. */
  fatal: RequestFailure | null = null;
  private readonly endpoint: Endpoint;
  private readonly users: number;
  private readonly stallSeconds: number;
  private readonly open = new Set<OpenRequest>();
  private readonly watchdog: NodeJS.Timeout;
  private readonly ended: Round[] = [];
  private current: Pick<Round, "answers" | "failures"> = { answers: [], failures: [] };
  private since = { atMs: performance.now(), use: performance.eventLoopUtilization() };
  private heardAtMs = performance.now();
  private slowestSeconds = 0;
  private failuresInRow = 0;
  private stopped = false;
  private wake = (): void => {};

  constructor(endpoint: Endpoint, users: number, stallSeconds: number) {
    this.endpoint = endpoint;
    this.users = users;
    this.stallSeconds = stallSeconds;
    this.watchdog = setInterval(() => this.endStalled(), WATCHDOG_MS);
    for (let user = 0; user < users; user++) void this.user();
  }

  /** The load goes on between calls. Once it is `fatal`, a round is what there was of one. */
  async round(): Promise<Round> {
    while (this.ended.length === 0 && !this.fatal)
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    return this.ended.shift() ?? this.endRound();
  }

  /** Gives the failures that no round has had. Without them, requests that never end would go uncounted. */
  stop(): RequestFailure[] {
    const cutoffMs = performance.now() - 1000 * (OVERDUE * this.slowestSeconds + 1);
    const overdue = [...this.open].filter(({ sentAtMs }) => sentAtMs < cutoffMs);
    this.stopped = true;
    clearInterval(this.watchdog);
    for (const { abort } of this.open) abort.abort();
    this.open.clear();
    return overdue.map(
      () => new RequestFailure("The server left a request unanswered while it answered others. See its log."),
    );
  }

  private endRound(): Round {
    const [atMs, use] = [performance.now(), performance.eventLoopUtilization()];
    const busyShare = performance.eventLoopUtilization(use, this.since.use).utilization || 0;
    const round = { ...this.current, seconds: (atMs - this.since.atMs) / 1000, busyShare };
    [this.current, this.since] = [
      { answers: [], failures: [] },
      { atMs, use },
    ];
    return round;
  }

  /** A request may wait long for its turn, so one that has no token yet hangs only when no other gets any. */
  private endStalled(): void {
    const cutoffMs = performance.now() - 1000 * this.stallSeconds;
    if (this.heardAtMs < cutoffMs) this.giveUp(hangs(this.stallSeconds));
    for (const { heardAtMs, abort } of this.open) if ((heardAtMs ?? this.heardAtMs) < cutoffMs) abort.abort();
  }

  private giveUp(failure: RequestFailure): void {
    this.fatal ??= failure;
    this.wake();
  }

  private async user(): Promise<void> {
    while (!this.stopped && !this.fatal) {
      const request: OpenRequest = { sentAtMs: performance.now(), heardAtMs: null, abort: new AbortController() };
      this.open.add(request);
      const outcome = await this.endpoint
        .ask(request.abort.signal, (atMs) => {
          this.heardAtMs = request.heardAtMs = atMs;
        })
        .catch((error) => (request.abort.signal.aborted ? hangs(this.stallSeconds) : failureFrom(error)));
      this.open.delete(request);
      if (this.stopped) return;
      if (outcome instanceof RequestFailure) {
        this.current.failures.push(outcome);
        if (!isPassing(outcome) || ++this.failuresInRow > 2 * this.users + 2) this.giveUp(outcome);
        await delay(RETRY_MS);
        continue;
      }
      [this.failuresInRow, this.heardAtMs] = [0, performance.now()];
      this.slowestSeconds = Math.max(this.slowestSeconds, outcome.seconds);
      if (this.current.answers.push(outcome) < this.users) continue;
      this.ended.push(this.endRound());
      this.wake();
    }
  }
}
