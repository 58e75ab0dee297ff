// Follows a queued command for `why`: its progress and whether it is stuck while it runs, and then why it ended.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Gpu } from "../core/reading.ts";
import type { Answer, Curve, JobOutput } from "../core/why.ts";
import type { TreeProcess, TreeReading } from "../profile/tree.ts";
import type { CommandLog } from "../results/command-log.ts";
import { type Ended, explainEnding } from "./explain-ending.ts";
import { nanAnswer } from "./explain-log.ts";
import { JobTraces } from "./job-traces.ts";
import { FEED_BYTES, ProgressReader } from "./progress.ts";
import { type Log, PIECE_BYTES, readLog } from "./read-log.ts";
import { StuckWatch } from "./stuck-watch.ts";

export interface Followed {
  startedAtMs: number;
  cwd: string;
  log: CommandLog;
  /** Where this attempt's output starts. */
  logOffset: number;
  stopIfStuckSeconds: number | null;
  readTree(): TreeReading;
  /** The latest readings of its cards. */
  cards(): Gpu[];
}

export interface Findings {
  output: JobOutput;
  why: Answer | null;
  curve: Curve;
}

/** `whole` is whether its lines can be numbered as `queue log` prints them. */
export async function readCommandLog(log: CommandLog, fromOffset: number): Promise<Log & { whole: boolean }> {
  let whole = fromOffset === 0;
  const endOffset = log.endOffset();
  async function* pieces(): AsyncIterable<Uint8Array> {
    for (let offset = fromOffset; offset < endOffset; await nextTurn()) {
      const { bytes, omittedBytes, nextOffset } = log.read(offset, PIECE_BYTES);
      if (bytes.length === 0) return;
      whole &&= omittedBytes === 0;
      yield omittedBytes > 0 ? Buffer.concat([Buffer.from("\n"), bytes]) : bytes;
      offset = nextOffset;
    }
  }
  return { ...(await readLog(pieces())), whole };
}

export class JobFollower {
  private readonly job: Followed;
  private readonly progress: ProgressReader;
  private readonly stuck: StuckWatch;
  private readonly traces: JobTraces;
  private offset: number;
  private lookedAtMs: number;

  /** `earlier` is what a runner before this one had found. */
  constructor(job: Followed, earlier?: { curve?: Curve | null; why?: Answer | null }) {
    this.job = job;
    this.offset = job.logOffset;
    this.lookedAtMs = job.startedAtMs;
    this.progress = new ProgressReader(job.startedAtMs, earlier?.curve);
    this.stuck = new StuckWatch(job, earlier?.why?.cause === "stuck" ? earlier.why : null);
    this.traces = new JobTraces(job.startedAtMs, job.cwd);
  }

  private readNew(): void {
    const { log } = this.job;
    const { endOffset, writtenAtMs } = log.latest();
    if (endOffset <= this.offset) return;
    const { bytes, nextOffset } = log.read(Math.max(this.offset, endOffset - FEED_BYTES), FEED_BYTES);
    this.offset = nextOffset;
    // It was written since the last look, whatever a network file system's clock says.
    this.progress.feed(bytes, Math.min(Date.now(), Math.max(this.lookedAtMs, writtenAtMs)));
  }

  look(alive: readonly TreeProcess[]): Findings {
    const nowMs = Date.now();
    this.readNew();
    this.lookedAtMs = nowMs;
    this.traces.add(alive, this.job.cards());
    if (alive.length > 0) this.stuck.look(this.progress.pace(), nowMs);
    const output = this.progress.output(nowMs);
    const why = this.stuck.answer ?? (output.lossIsNan ? { ...nanAnswer(output), output: null } : null);
    return { output, why, curve: this.progress.curve() };
  }

  async conclude(ended: Omit<Ended, "stuck" | "aliveAtMs" | "cards">): Promise<Findings> {
    const { answer: stuck } = this.stuck;
    const { aliveAtMs } = this.progress.pace();
    this.readNew();
    const log = await readCommandLog(this.job.log, this.job.logOffset);
    log.output.stepSeconds ??= this.progress.output(null).stepSeconds;
    const why = await explainEnding(log, { ...ended, stuck, aliveAtMs, cards: this.job.cards() }, this.traces);
    return {
      output: log.output,
      why: why && { ...why, line: log.whole ? why.line : null, output: null },
      curve: this.progress.curve(),
    };
  }
}
