// Follows a queued command for `why`: its progress and whether it is stuck while it runs, and then why it ended.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Progress } from "../core/job.ts";
import type { Gpu } from "../core/reading.ts";
import { parseDuration } from "../core/units.ts";
import type { Answer, Curve, JobOutput } from "../core/why.ts";
import type { TreeProcess, TreeReading } from "../profile/tree.ts";
import type { CommandLog } from "../results/command-log.ts";
import { type Ended, explainEnding } from "./explain-ending.ts";
import { nanAnswer } from "./explain-log.ts";
import { JobTraces } from "./job-traces.ts";
import { environmentOf } from "./processes.ts";
import { FEED_BYTES, ProgressReader } from "./progress.ts";
import { type Log, PIECE_BYTES, readLog } from "./read-log.ts";
import { StuckWatch } from "./stuck-watch.ts";

/** At first its process is still our launcher, with another environment. */
const FIRST_LOOKS = 20;

function stuckAfterSeconds({ GPUBENCH_TUI_STUCK_AFTER: text }: NodeJS.ProcessEnv): number | null {
  try {
    return text ? parseDuration(text) / 1000 : null;
  } catch {
    return null;
  }
}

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

/** What is published of a command that runs. */
type Findings = Pick<Progress, "output" | "printedAt" | "curve" | "answer">;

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
  readonly stuck: StuckWatch;
  private readonly job: Followed;
  private readonly progress: ProgressReader;
  private readonly traces: JobTraces;
  private looks = 0;
  private offset: number;
  private lookedAtMs: number;
  private published: { stuck: Answer | null } | null = null;

  /** `earlier` is what a runner before this one had published. */
  constructor(job: Followed, earlier: Findings) {
    this.job = job;
    this.offset = job.logOffset;
    this.lookedAtMs = job.startedAtMs;
    this.progress = new ProgressReader(job.startedAtMs, earlier.curve);
    this.stuck = new StuckWatch(job, earlier.answer?.cause === "stuck" ? earlier.answer : null);
    this.traces = new JobTraces(job.startedAtMs, job.cwd);
  }

  /** Gives whether there was anything. */
  private readNew(): boolean {
    const { log } = this.job;
    const { endOffset, writtenAtMs } = log.latest();
    const sinceMs = this.lookedAtMs;
    this.lookedAtMs = Date.now();
    if (endOffset <= this.offset) return false;
    const { bytes, nextOffset } = log.read(Math.max(this.offset, endOffset - FEED_BYTES), FEED_BYTES);
    this.offset = nextOffset;
    // It was written since the last look, whatever a network file system's clock says.
    this.progress.feed(bytes, Math.min(Date.now(), Math.max(sinceMs, writtenAtMs)));
    return true;
  }

  /** Null when nothing has changed. */
  look(alive: readonly TreeProcess[]): Findings | null {
    const { progress, stuck } = this;
    const printed = this.readNew();
    this.traces.add(alive, this.job.cards());
    if (alive[0] && this.looks++ < FIRST_LOOKS) stuck.afterSeconds ??= stuckAfterSeconds(environmentOf(alive[0].pid));
    if (alive.length > 0) stuck.look(progress.pace(), Date.now());
    if (!printed && this.published?.stuck === stuck.answer) return null;
    this.published = { stuck: stuck.answer };
    const output = progress.output();
    if (stuck.answer) output.secondsLeft = null;
    const answer = stuck.answer ?? (output.lossIsNan ? { ...nanAnswer(output), output: null } : undefined);
    return { output, answer, curve: progress.curve(), printedAt: new Date(progress.printedAtMs).toISOString() };
  }

  async conclude(
    ended: Omit<Ended, "aliveAtMs" | "cards">,
  ): Promise<{ output: JobOutput; answer: Answer | null; curve: Curve }> {
    const { aliveAtMs } = this.progress.pace();
    this.readNew();
    const log = await readCommandLog(this.job.log, this.job.logOffset);
    log.output.stepSeconds ??= this.progress.output().stepSeconds;
    const found = await explainEnding(log, { ...ended, aliveAtMs, cards: this.job.cards() }, this.traces);
    const answer = found && { ...found, line: log.whole ? found.line : null, output: null };
    return { output: log.output, answer, curve: this.progress.curve() };
  }
}
