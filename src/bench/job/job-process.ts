import { type ChildProcess, spawn } from "node:child_process";
import type { Job, Progress, Series } from "../../core/job.ts";
import type { Measurement, Products, Status } from "../../core/result.ts";
import { formatSeconds } from "../../core/units.ts";
import { killGroup } from "../../system/process-group.ts";
import { programPath } from "../../system/programs.ts";
import { nameScratch, removeScratch, SCRATCH_VARIABLE } from "../../system/scratch.ts";
import { jobEnv } from "./environment.ts";
import type { FromJob, ToJob } from "./protocol.ts";

const DEFAULT_TIMEOUT_SECONDS = 600;
/** A process stuck in a driver may ignore even SIGKILL. The queue goes on without it. */
const EXIT_PATIENCE_MS = 2000;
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
  /** The end of what it printed. */
  output: string;
}

/** Of the job's process and its engine's together. */
export function peakBytesOf({ peakBytes, helper }: JobRecord): number | null {
  return peakBytes && peakBytes + (helper?.peakBytes ?? 0);
}

/** Whether a failure's reason, as worded here and in the worker, is a lack of memory. */
export const blamesMemory = (reason: string): boolean =>
  /out.of.(device.|host.)?memory|memory runs out|bad_alloc/i.test(reason);

function whyItDied(status: number | null, signal: NodeJS.Signals | null, output: string): string {
  if (signal === "SIGKILL") {
    return "It was killed (SIGKILL), which is how the system ends a process when memory runs out. Try a smaller size.";
  }
  const lines = output.split("\n").filter((line) => /error|fatal|what\(\)|assert/i.test(line));
  const said = lines.at(-1)?.trim().slice(0, 300);
  return `It crashed (${signal ?? `exit status ${status}`})${said ? `: ${said}` : ""}. runner.log in the state directory has its output.`;
}

/** A job's process, as the runner sees it. */
export class JobProcess {
  readonly job: Job;
  readonly record: JobRecord;
  /** Resolves when it waits for `go`, or has ended. */
  readonly ready: Promise<void>;
  /** Resolves when it has a status and is gone. */
  readonly ended: Promise<void>;
  progress: Progress;
  onProgress: () => void = () => {};
  private readonly child: ChildProcess;
  private deadline: NodeJS.Timeout | undefined;
  private preparedInMs = 0;
  private readonly resolve = { ready: (): void => {}, ended: (): void => {} };

  constructor(job: Job, threads: number) {
    this.job = job;
    const scratch = nameScratch();
    this.child = spawn(process.execPath, [programPath("job")], {
      detached: true,
      stdio: ["ignore", "pipe", "pipe", "ipc"],
      env: { ...jobEnv(process.env, job.env), [SCRATCH_VARIABLE]: scratch },
    });
    const pid = this.child.pid ?? null;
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
    this.send({ type: "start", job, threads });
    this.watchDeadline();
    void this.ended.then(() => {
      clearTimeout(this.deadline);
      removeScratch(scratch);
    });
  }

  go(): void {
    if (this.record.facts.status) return;
    this.send({ type: "go" });
    this.watchDeadline();
  }

  private watchDeadline(): void {
    const { timeoutSeconds, durationSeconds } = this.job.options;
    const seconds = timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS + (durationSeconds ?? 0);
    const expire = (): void => {
      const late = `It passed its deadline of ${formatSeconds(seconds)} while ${this.progress.phase}`;
      this.end("failed", `${late}. If it is slow and not hung, raise --timeout.`);
    };
    this.deadline = setTimeout(expire, seconds * 1000 - this.preparedInMs);
  }

  /** Gives it this status, unless it has one, and kills it. */
  end(status: Status, reason: string | null): void {
    if (this.record.facts.status) return;
    Object.assign(this.record.facts, { status, reason });
    this.resolve.ready();
    if (killGroup(this.child)) setTimeout(this.resolve.ended, EXIT_PATIENCE_MS).unref();
    else this.resolve.ended();
  }

  private send(message: ToJob): void {
    // A process that cannot be reached has died, and its exit says why.
    if (this.child.connected) this.child.send(message, () => {});
  }

  private listen(): void {
    const { child, record } = this;
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding("utf8").on("data", (text: string) => {
        record.output = (record.output + text).slice(-OUTPUT_KEPT);
      });
    }
    child.on("message", (message: FromJob) => this.hear(message));
    child.on("error", (error) => this.end("failed", `Its process did not start: ${error.message}`));
    child.on("exit", (status, signal) => {
      if (record.facts.status) return this.resolve.ended();
      // Its last words may still be in the pipe.
      setTimeout(() => this.end("failed", whyItDied(status, signal, record.output)), 50);
    });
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
      case "done": {
        const { status, reason = null, ...facts } = message.facts;
        Object.assign(record.facts, facts);
        this.end(status, reason);
      }
    }
  }
}
