import type { Job, Progress, Series } from "../../core/job.ts";
import type { Problem } from "../../core/problem.ts";
import type { Measurement, Products, Status } from "../../core/result.ts";
import { formatSeconds } from "../../core/units.ts";
import { wantsHugePages } from "./environment.ts";
import { SMALLER, saysOutOfMemory } from "./failure.ts";
import { JobChild } from "./job-child.ts";
import type { FromJob } from "./protocol.ts";
import { timeoutSecondsOf } from "./setting.ts";
import type { WarmProcesses } from "./warm-processes.ts";

const OUTPUT_KEPT = 4000;

/** All that was learnt from a job's process. */
export interface JobRecord {
  pid: number | null;
  /** The process that its engine computes in, if there is one. */
  helper?: { pid: number | null; peakBytes: number };
  startedAtMs: number;
  facts: Partial<Measurement> & Products;
  peakBytes: number | null;
  measuredFromMs: number | null;
  measuredToMs: number | null;
  samplesSeconds: number[];
  series: Series[];
  /** What the user can do about `facts.reason`, which a batch search or a check words in its own way. */
  advice?: string;
  /** The end of what it printed. */
  output: string;
}

/** Of the job's process and its engine's together. */
export function peakBytesOf({ peakBytes, helper }: JobRecord): number | null {
  return peakBytes && peakBytes + (helper?.peakBytes ?? 0);
}

/** A process's own faults raise other signals. */
const FROM_OUTSIDE = ["SIGTERM", "SIGINT", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"];

function whyItDied(status: number | null, signal: NodeJS.Signals | null, output: string): [string, Problem, string?] {
  if (signal === "SIGKILL")
    return ["It was killed (SIGKILL), which is how the system ends a process when memory runs out.", "killed", SMALLER];
  if (signal && FROM_OUTSIDE.includes(signal)) return [`It was ended from outside (${signal}).`, "killed"];
  const lines = output.split("\n").filter((line) => /error|fatal|what\(\)|assert/i.test(line));
  const said = lines.at(-1)?.trim().slice(0, 300);
  const reason = `It crashed (${signal ?? `exit status ${status}`})${said ? `: ${said}` : ""}. runner.log in the state directory has its output.`;
  return [reason, saysOutOfMemory(said ?? "") ? "out-of-memory" : "crashed"];
}

/** A job's process, as the runner sees it. */
export class JobProcess {
  readonly job: Job;
  readonly record: JobRecord;
  /** Resolves when it waits for `go`, or has ended. */
  readonly ready: Promise<void>;
  /** Resolves when it has a status, and its process is gone or free for another job. */
  readonly ended: Promise<void>;
  progress: Progress;
  onProgress: () => void = () => {};
  private readonly child: JobChild;
  private readonly warm: WarmProcesses | undefined;
  private deadline: NodeJS.Timeout | undefined;
  private preparedInMs = 0;
  private readonly resolve = { ready: (): void => {}, ended: (): void => {} };

  constructor(job: Job, threads: number, warm?: WarmProcesses) {
    this.job = job;
    this.warm = warm;
    this.child = warm?.take(job) ?? new JobChild(job.env, wantsHugePages(job));
    const { pid, scratch } = this.child;
    this.record = {
      pid,
      startedAtMs: Date.now(),
      facts: {},
      peakBytes: null,
      measuredFromMs: null,
      measuredToMs: null,
      samplesSeconds: [],
      series: [],
      output: "",
    };
    this.progress = {
      startedAt: new Date().toISOString(),
      pid,
      scratch,
      phase: "starting",
      fraction: null,
      samplesSeconds: [],
      series: null,
    };
    this.ready = new Promise((resolve) => {
      this.resolve.ready = resolve;
    });
    this.ended = new Promise((resolve) => {
      this.resolve.ended = resolve;
    });
    this.listen();
    this.child.send({ type: "start", job, threads, keepOpen: warm !== undefined });
    this.watchDeadline();
    void this.ended.then(() => clearTimeout(this.deadline));
  }

  go(): void {
    if (this.record.facts.status) return;
    this.child.send({ type: "go" });
    this.watchDeadline();
  }

  private watchDeadline(): void {
    const seconds = timeoutSecondsOf(this.job);
    const expire = (): void => {
      const setting = this.job.kind === "check" ? "limits.patienceSeconds with --rules" : "--timeout";
      const late = `It passed its deadline of ${formatSeconds(seconds)} while ${this.progress.phase}`;
      this.end("failed", `${late}.`, "deadline", `If it is slow and not hung, raise ${setting}.`);
    };
    this.deadline = setTimeout(expire, seconds * 1000 - this.preparedInMs);
  }

  /** Gives it this status, unless it has one, and kills it. */
  end(status: Status, reason: string | null, problem?: Problem, advice?: string): void {
    if (this.record.facts.status) return;
    Object.assign(this.record.facts, { status, reason, problem });
    this.record.advice = advice;
    this.resolve.ready();
    void this.child.kill().then(this.resolve.ended);
  }

  private listen(): void {
    const { record } = this;
    this.child.listener = {
      hear: (message) => this.hear(message),
      printed(text) {
        record.output = (record.output + text).slice(-OUTPUT_KEPT);
      },
      didNotStart: (error) => this.end("failed", `Its process did not start: ${error.message}`, "software"),
      died: (status, signal) => this.end("failed", ...whyItDied(status, signal, record.output)),
    };
  }

  private finish({ facts, reusable }: Extract<FromJob, { type: "done" }>): void {
    const { status, reason = null, problem, ...rest } = facts;
    Object.assign(this.record.facts, rest);
    if (!this.warm || !reusable) {
      this.end(status, reason, problem, problem === "out-of-memory" ? SMALLER : undefined);
      return;
    }
    Object.assign(this.record.facts, { status, reason });
    this.child.listener = null;
    this.warm.keep(this.job, this.child);
    this.resolve.ready();
    this.resolve.ended();
  }

  private hear(message: FromJob): void {
    const { record } = this;
    if (record.facts.status) return;
    switch (message.type) {
      case "progress":
        this.progress = { ...this.progress, ...message.progress };
        // A job that is ended early keeps how it went until then.
        record.series = message.progress.series ?? record.series;
        this.onProgress();
        break;
      case "facts":
        Object.assign(record.facts, message.facts);
        break;
      case "memory":
        record.peakBytes = message.peakBytes;
        break;
      case "helper":
        record.helper = message;
        break;
      case "ready":
        // Its clock stops while it waits for the rest of its group, or one hung GPU would fail them all.
        clearTimeout(this.deadline);
        this.preparedInMs = Date.now() - record.startedAtMs;
        this.resolve.ready();
        break;
      case "measuring":
        record.measuredFromMs = message.atMs;
        break;
      case "measured":
        Object.assign(record, {
          measuredToMs: message.atMs,
          samplesSeconds: message.samplesSeconds,
          series: message.series,
        });
        break;
      case "done":
        this.finish(message);
    }
  }
}
