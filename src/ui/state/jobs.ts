import { setTimeout as delay } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { CommandRequest } from "../../core/command.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { parseFilter } from "../../core/filter.ts";
import { isMeasuring, type Order, type QueuedJob } from "../../core/job.ts";
import { runKey } from "../../core/pairing.ts";
import type { RunRequest } from "../../core/request.ts";
import type { Result } from "../../core/result.ts";
import { plural } from "../../core/strings.ts";
import { checkHeadline } from "../../text/check.ts";
import { devicesLabel } from "../../text/command.ts";
import { commandName } from "../../text/command-name.ts";
import { jobTitle } from "../../text/result.ts";
import { commandOn } from "../jobs/model.ts";
import type { Runs } from "../services.ts";
import { whoIsUsing } from "./in-use.ts";
import type { Store } from "./store.ts";

/** The queue is looked at often just after the user has changed it, and seldom while it is idle or a job is measuring. */
const POLL_MS = { eager: 30, busy: 250, calm: 1200, idle: 2400 };
/** How many stored results the history and a trend hold at a time. */
const LISTED_RESULTS = 200;
const MOST_COMPARED = 1000;
const EAGER_FOR_MS = 600;
const PENDING_TIMEOUT_MS = 700;

type JobsStore = Pick<Store, "state" | "set" | "say" | "complain">;

/** Keeps the store's queue and results up to date, and carries out what the user asks of them. */
export class Jobs {
  readonly runs: Runs;
  /** The state of the machine that these jobs are on, whichever is shown by then. */
  readonly store: JobsStore;
  private timer: NodeJS.Timeout | undefined;
  private changedAtMs = Number.NEGATIVE_INFINITY;
  private polledAtMs = Number.POSITIVE_INFINITY;
  private paceMs = POLL_MS.calm;
  private lastProblem = "";
  private loaded = false;
  private turn: Promise<unknown> = Promise.resolve();

  constructor(store: JobsStore, runs: Runs) {
    this.store = store;
    this.runs = runs;
  }

  /** Waking up costs more than the look itself, so one that is nearly due is taken along with a reading. */
  pollIfDue(): void {
    if (performance.now() - this.polledAtMs > Math.max(POLL_MS.calm, this.paceMs) * 0.75) this.poll();
  }

  /** A key that was typed ahead may come before the first poll, and must not act on an empty queue. */
  pollIfNeverPolled(): void {
    if (this.timer === undefined) this.poll();
  }

  poll(): void {
    clearTimeout(this.timer);
    this.polledAtMs = performance.now();
    try {
      const queue = this.runs.look();
      const fresh = this.runs.results();
      if (fresh) this.announce(fresh.results);
      const same = isDeepStrictEqual(queue, this.store.state.queue);
      // The time that a job has run goes on, whether or not anything else has changed.
      if (fresh || !same || queue.jobs.some(({ status }) => status === "running"))
        this.store.set({ ...(!same && { queue }), ...(fresh && { results: fresh.results }) });
      if (fresh && this.store.state.stored) this.loadHistory();
      this.followCheck();
      if (fresh?.problems[0]) throw new UserError(fresh.problems[0]);
    } catch (error) {
      if (messageOf(error) !== this.lastProblem) this.store.complain(error);
      this.lastProblem = messageOf(error);
    }
    const { queue } = this.store.state;
    // A command runs for hours, and so may a job that waits for its GPU.
    const moves = (entry: QueuedJob): boolean =>
      entry.job.kind !== "command" && (entry.status === "running" || !(entry.paused || entry.heldBy));
    const busy = !isMeasuring(queue) && queue.jobs.some(moves);
    const slow = queue.jobs.length > 0 ? "calm" : "idle";
    this.paceMs = POLL_MS[performance.now() - this.changedAtMs < EAGER_FOR_MS ? "eager" : busy ? "busy" : slow];
    this.timer = setTimeout(() => this.poll(), this.paceMs);
  }

  /** Requests take turns, so that `x` or `q` straight after `r` sees the job that `r` queued. */
  inTurn(act: () => void | Promise<void>): void {
    this.turn = this.turn
      .then(act)
      .catch(this.store.complain)
      .then(() => {
        this.changedAtMs = performance.now();
        this.poll();
      });
  }

  /** Like `inTurn`, but a request that is stuck, behind a driver that hangs, is not waited for. */
  afterPending(act: () => void): void {
    void Promise.race([this.turn, delay(PENDING_TIMEOUT_MS)]).then(() => {
      this.poll();
      act();
    });
  }

  /** `request` is asked for in its turn. It is queued only after a yes if someone else is using its GPU. */
  run(request: () => Promise<RunRequest>): void {
    this.store.say("Queueing…", "muted");
    this.inTurn(async () => {
      const asked = await request();
      const use = whoIsUsing(asked, this.store.state);
      const answer = (wait: boolean): void =>
        this.inTurn(() => this.submit(wait ? { ...asked, options: { ...asked.options, waitUntilFree: true } } : asked));
      if (use) this.store.set({ prompt: { kind: "in-use", use, answer }, message: null });
      else await this.submit(asked);
    });
  }

  private async submit(request: RunRequest): Promise<void> {
    const jobs = await this.runs.jobsFor(request, this.store.state.snapshot);
    await this.runs.submit(jobs);
    this.store.set({ selected: { ...this.store.state.selected, queue: null } });
    const warning = jobs.flatMap(({ warnings }) => warnings)[0];
    const [ahead] = jobs.flatMap(({ devices }) =>
      devices.flatMap(({ id }) => commandOn(this.store.state.queue, id) ?? []),
    );
    const waits = ahead ? ` It waits until ${ahead.name ?? ahead.workload} has ended.` : "";
    this.store.say(warning ?? `Queued ${describeJobs(jobs)}.${waits}`, warning ? "warn" : undefined);
  }

  /** To be called in turn. */
  async addCommand(request: CommandRequest): Promise<void> {
    this.store.say("Queueing…", "muted");
    const { id, warning } = await this.runs.addCommand(request);
    this.store.set({ focus: "queue", page: null, stored: null, selected: { ...this.store.state.selected, queue: id } });
    this.store.say(warning ?? `Queued ${commandName(request.argv)}. l shows its output.`, warning ? "warn" : undefined);
  }

  /** A filter that is half typed leaves the list as it was. */
  loadHistory(): void {
    const { historyFilter, stored, results, prompt } = this.store.state;
    try {
      this.store.set({
        stored: this.runs.find(parseFilter(historyFilter), LISTED_RESULTS, [...results, ...(stored?.results ?? [])]),
      });
    } catch (error) {
      if (!(prompt && error instanceof UserError)) this.store.complain(error);
    }
  }

  /** The stored runs that did the same as this one, under any tag unless one is given. */
  async repeatsOf(result: Result, tag?: string | null): Promise<Result[]> {
    const filter = { workload: [result.workload], engine: [result.engine], status: ["ok"], ...(tag && { tag: [tag] }) };
    try {
      const { results } = await this.runs.findAll(filter, LISTED_RESULTS);
      return results.filter((other) => runKey(other) === runKey(result) && (tag === undefined || other.tag === tag));
    } catch (error) {
      this.store.complain(error);
      return [];
    }
  }

  /** All of them, or a UserError. */
  async tagged(tag: string): Promise<Result[]> {
    const { results, older } = await this.runs.findAll({ tag: [tag] }, MOST_COMPARED);
    if (older > 0)
      throw new UserError(`Over ${MOST_COMPARED} results have the tag "${tag}". Use \`gpubench-tui compare\`.`);
    if (results.length === 0) throw new UserError(`No result has the tag "${tag}".`);
    return results;
  }

  startCheck(): void {
    const { check } = this.store.state;
    if (check === "starting" || check?.status === "running") return;
    this.store.set({ check: "starting" });
    this.inTurn(() => this.runs.startCheck(this.store.state.snapshot).finally(() => this.store.set({ check: null })));
  }

  private followCheck(): void {
    const { check: before, page } = this.store.state;
    const check = before === "starting" ? before : this.runs.check();
    if (check === before) return;
    this.store.set({ check, checks: this.runs.checks() });
    if (
      typeof before === "object" &&
      before?.status === "running" &&
      typeof check === "object" &&
      check?.status === "finished" &&
      page?.kind !== "check"
    ) {
      const { text, tone } = checkHeadline(check);
      this.store.say(`${text} C shows the findings.`, tone);
    }
  }

  private announce(results: readonly Result[]): void {
    const isNew = ({ id }: Result): boolean => !this.store.state.results.some((old) => old.id === id);
    const trouble = results.findLast(
      (result) => isNew(result) && !result.checkId && result.status !== "ok" && result.status !== "stopped",
    );
    // A check words its own failures.
    if (trouble && this.loaded) {
      this.store.say(
        `${describeJobs([trouble])}: ${trouble.status}. ${trouble.reason}`,
        trouble.status === "skipped" ? "warn" : "bad",
      );
    }
    this.loaded = true;
  }
}

export function describeJobs(jobs: readonly Order[]): string {
  const [job] = jobs;
  return job && jobs.length === 1 ? `${jobTitle(job)} on ${devicesLabel(job)}` : plural(jobs.length, "job");
}
