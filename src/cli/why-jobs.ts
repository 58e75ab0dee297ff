// `why` for the queue's jobs.

import { deviceLabel } from "../core/device.ts";
import type { Order, QueuedJob } from "../core/job.ts";
import type { Problem } from "../core/problem.ts";
import type { Result } from "../core/result.ts";
import { redact } from "../core/secrets.ts";
import { DAY_MS } from "../core/units.ts";
import { type Answer, answerOf, type Cause, outputNow } from "../core/why.ts";
import { QueueClient } from "../queue/client.ts";
import { CommandLog } from "../results/command-log.ts";
import { ResultStore } from "../results/store.ts";
import { activity } from "../text/queued.ts";
import { jobTitle } from "../text/result.ts";
import { withStuck } from "../why/explain-ending.ts";
import { explainLog } from "../why/explain-log.ts";
import { explainProcess } from "../why/explain-process.ts";
import { readCommandLog } from "../why/job-follower.ts";
import type { Settings } from "./settings.ts";

const LATELY = { ms: DAY_MS, most: 20, searched: 1000 };
/** A job that printed this lately, or within this many of its steps, gets on, whatever a few seconds of watching show. */
const GETS_ON = { seconds: 10, steps: 3 };

const BY_PROBLEM: Partial<Record<Problem, Cause>> = {
  software: "software-mismatch",
  deadline: "time-limit",
  "gpu-lost": "hardware",
  crashed: "crashed",
  killed: "killed",
};

export type JobAnswer = Answer & { id: string; name: string };

const about = (order: Order, answer: Answer): JobAnswer => ({ id: order.id, name: jobTitle(order), ...answer });

export class JobQuestions {
  private readonly settings: Settings;
  private readonly store: ResultStore;
  private readonly unfinished: readonly QueuedJob[];

  constructor(settings: Settings) {
    this.settings = settings;
    this.store = new ResultStore(settings.stateDir, settings);
    this.unfinished = new QueueClient(settings.stateDir, settings).look().jobs;
  }

  ids(): string[] {
    return [...new Set([...this.unfinished.map(({ job }) => job.id), ...this.store.ids()])];
  }

  private async logged({ id, command }: Order, failed: boolean): Promise<Answer> {
    const offset = command?.attempts.at(-1)?.logEndOffset ?? 0;
    const log = await readCommandLog(new CommandLog(this.settings.stateDir, id), offset);
    const answer = explainLog(log, failed);
    return { ...answer, line: log.whole ? answer.line : null };
  }

  private async ofResult(result: Result): Promise<Answer> {
    const { status, reason, problem, device, answer, output = null } = result;
    if (answer) return { ...answer, output };
    if (status === "ok") return answerOf({ cause: "none", message: "It ended well.", output });
    const message = redact(reason ?? `It ended as ${status} on ${deviceLabel(device)}.`);
    if (status === "skipped") return answerOf({ cause: "none", kind: "skipped", message });
    if (status === "stopped") return answerOf({ cause: "interrupted", message });
    // A result from before causes were stored still has its log.
    const logged = result.kind === "command" && !problem ? await this.logged(result, true) : null;
    if (logged && logged.cause !== "none" && logged.cause !== "nan-loss") return logged;
    const memory = device.kind === "gpu" ? "gpu-out-of-memory" : "host-out-of-memory";
    return answerOf({
      cause: problem === "out-of-memory" ? memory : (problem && BY_PROBLEM[problem]) || "unknown",
      message,
    });
  }

  private async ofUnfinished(entry: QueuedJob, seconds: number): Promise<Answer> {
    const progress = entry.status === "running" ? entry.progress : null;
    if (!progress?.pid || entry.job.kind !== "command")
      return answerOf({ cause: "none", kind: entry.status, message: `It is ${activity(entry)}.` });
    const output = outputNow(progress);
    const granted = (progress.devices ?? entry.job.devices).map(({ id }) => id);
    const quietSeconds = Math.max(seconds, output?.silentSeconds ?? 0);
    let answer = progress.answer?.cause === "stuck" ? progress.answer : null;
    if (!answer) {
      const seen = await explainProcess(progress.pid, this.settings.sampler, seconds, { granted, quietSeconds });
      const later = new QueueClient(this.settings.stateDir, { readonly: true })
        .look()
        .jobs.find(({ job }) => job.id === entry.job.id);
      const silentSeconds = (later?.status === "running" && outputNow(later.progress)?.silentSeconds) || 0;
      const getsOn = silentSeconds < Math.max(GETS_ON.seconds, GETS_ON.steps * (output?.stepSeconds ?? 0));
      answer =
        seen.cause === "stuck" && getsOn
          ? {
              ...seen,
              ...answerOf({
                cause: "none",
                kind: "paused",
                message: `It waits just now, but printed ${silentSeconds} s ago.`,
              }),
              evidence: seen.evidence,
              stacks: seen.stacks,
            }
          : seen;
    }
    if (answer.cause === "stuck") return withStuck({ ...answer, output }, answer, await this.logged(entry.job, false));
    return progress.answer ? { ...progress.answer, output } : { ...answer, output };
  }

  /** `seconds` is how long one that runs is watched. */
  async answer(id: string, seconds: number): Promise<JobAnswer> {
    const entry = this.unfinished.find(({ job }) => job.id === id);
    const ended = async (error?: unknown): Promise<JobAnswer> => {
      const result = this.store.read(id);
      if (!result) throw error;
      return about(result, await this.ofResult(result));
    };
    // It may end while it is watched.
    return entry ? this.ofUnfinished(entry, seconds).then((answer) => about(entry.job, answer), ended) : ended();
  }

  /** Those that are stuck or nan now, and then those that failed lately, the latest first. */
  async troubled(): Promise<JobAnswer[]> {
    const running = this.unfinished.flatMap((entry) => {
      const progress = entry.status === "running" ? entry.progress : null;
      return progress?.answer ? about(entry.job, { ...progress.answer, output: outputNow(progress) }) : [];
    });
    const failed = this.store
      .find({ limit: LATELY.searched })
      .results.filter(({ status, cause }) => status === "failed" || status === "wrong" || cause === "nan-loss")
      .filter(({ finishedAt }) => Date.now() - Date.parse(finishedAt) < LATELY.ms)
      .sort((a, b) => b.finishedAt.localeCompare(a.finishedAt))
      .slice(0, LATELY.most);
    return [
      ...running,
      ...(await Promise.all(failed.map(async (result) => about(result, await this.ofResult(result))))),
    ];
  }
}
