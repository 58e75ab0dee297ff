// Wires the screen to another machine. The screen never waits for the link: it reads what the host last sent.
import type { CheckReport } from "../../core/check.ts";
import { UserError } from "../../core/errors.ts";
import { passes, type ResultFilter } from "../../core/filter.ts";
import type { FullReport } from "../../core/full-report.ts";
import type { Past } from "../../core/past.ts";
import type { Gpu, Snapshot } from "../../core/reading.ts";
import type { HostConnection } from "../../remote/ssh/connection.ts";
import type { Answer, Call, LatestResults, QueueAndCheck } from "../../remote/ssh/protocol.ts";
import { stayConnected } from "../../remote/ssh/reconnect.ts";
import type { Remote, RemoteListener, Runs } from "../../ui/services.ts";
import { askWhy } from "../ask-why.ts";
import { catalog, saveResults } from "../live-services.ts";
import type { Fleet } from "./each-host.ts";
import { remotePast } from "./past.ts";

const KEPT_SEARCHES = 8;
const NO_SIGNALS = "That process is on another machine. Log in there to send it a signal.";

export class RemoteServices implements Remote {
  readonly kind = "live";
  readonly name: string;
  readonly intervalMs: number;
  readonly readonly: boolean;
  trouble: string | null = "Connecting…";
  connecting = true;
  absence: string | null = null;
  listener: RemoteListener = { changed: () => {}, failed: () => {} };
  private readonly options: string[];
  private link: HostConnection | null = null;
  private work: QueueAndCheck = { queue: { jobs: [], pauseReason: null }, check: null };
  private latest: LatestResults = { results: [], problems: [] };
  private fresh = false;
  private wantsResults = false;
  private readonly searches = new Map<string, Answer<"find">>();

  private reports: CheckReport[] = [];

  readonly saveResults: Remote["saveResults"] = saveResults;
  readonly past: Past = remotePast((words) => this.call("command", words));
  readonly why: Remote["why"] = (args) => askWhy((words) => this.call("command", [...words, ...this.options]), args);
  readonly runs: Runs = {
    look: () => this.work.queue,
    check: () => this.work.check,
    // Those that have been its latest while we watched.
    checks: () => {
      const { check } = this.work;
      if (check?.status === "finished" && check.id !== this.reports.at(-1)?.id)
        this.reports = [...this.reports, check.report];
      return this.reports;
    },
    findAll: (filter, limit) => this.call("find", filter, limit, []),
    results: () => {
      const { fresh } = this;
      this.fresh = false;
      return fresh ? this.latest : null;
    },
    find: (filter, limit) => this.find(filter, limit),
    catalog() {
      const { workloads, engines } = catalog();
      // A model's path is the host's, so a file of that name here says nothing of it.
      return { engines, workloads: workloads.map((each) => (each.paramsOf ? { ...each, paramsOf: () => [] } : each)) };
    },
    jobsFor: (request) => this.call("plan", request),
    startCheck: async () => void (await this.call("startCheck", {})),
    addCommand: (request) => this.call("addCommand", request),
    readLog: (id, offset) => this.call("readLog", id, offset),
    submit: async (jobs) => void (await this.call("submit", jobs)),
    stop: async (ids) => void (await this.call("stop", ids)),
    delete: (id) => void this.call("delete", id).catch(this.listener.failed),
    move: (id, places) => void this.call("move", id, places).catch(this.listener.failed),
    pause: () => void this.call("pause").catch(this.listener.failed),
    resume: () => void this.call("resume").catch(this.listener.failed),
  };

  constructor({ settings, options }: Fleet, name: string) {
    this.name = name;
    this.options = options;
    this.intervalMs = settings.sampler.intervalMs;
    this.readonly = settings.readonly;
  }

  watch(onSnapshot: (snapshot: Snapshot) => void): void {
    const onUp = (link: HostConnection): void => {
      this.link = link;
      this.absence = link.whyProgramIsMissing;
      link.listener = {
        reading: (snapshot) => {
          [this.trouble, this.connecting] = [null, false];
          onSnapshot(snapshot);
        },
        work: (work) => {
          this.work = work;
          this.listener.changed();
        },
        results: (latest) => {
          this.latest = latest;
          this.searches.clear();
          this.refresh();
        },
      };
      link.watchReadings(this.intervalMs);
      if (link.whyProgramIsMissing) return;
      link.subscribe("watchWork");
      if (this.wantsResults) link.subscribe("watchResults");
    };
    const onDown = (why: string): boolean => {
      [this.link, this.trouble, this.connecting] = [null, why, false];
      this.searches.clear();
      this.listener.changed();
      return true;
    };
    void stayConnected(this.name, this.options, onUp, onDown);
  }

  firstSelection(): { id?: string } {
    return {};
  }

  watchResults(): void {
    if (!this.wantsResults && !this.absence) this.link?.subscribe("watchResults");
    this.wantsResults = true;
  }

  fullReport(gpu: Gpu): Promise<FullReport> {
    return this.call("fullReport", gpu).catch((error: Error) => ({ problem: error.message }));
  }

  signalRefusal(): string {
    return NO_SIGNALS;
  }

  signal(): never {
    throw new UserError(NO_SIGNALS);
  }

  private async call<Name extends Call>(name: Name, ...args: unknown[]): Promise<Answer<Name>> {
    if (!this.link) throw new UserError(this.trouble ?? "There is no link.");
    return this.link.call(name, ...args);
  }

  private refresh(): void {
    this.fresh = true;
    this.listener.changed();
  }

  /** Until the host answers, only its latest results are searched. */
  private find(filter: ResultFilter, limit: number): Answer<"find"> {
    const key = JSON.stringify([filter, limit]);
    const found = this.searches.get(key);
    if (found) return found;
    if (this.searches.size >= KEPT_SEARCHES) this.searches.clear();
    const meanwhile = { results: this.latest.results.filter((result) => passes(result, filter)), older: 0 };
    this.searches.set(key, meanwhile);
    this.call("find", filter, limit, []).then((answer) => {
      this.searches.set(key, answer);
      this.refresh();
    }, this.listener.failed);
    return meanwhile;
  }
}
