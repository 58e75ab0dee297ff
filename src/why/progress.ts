// Follows a run's step, loss and pace in its output.
import { StringDecoder } from "node:string_decoder";
import { median } from "simple-statistics";
import { redact } from "../core/secrets.ts";
import { printable } from "../core/strings.ts";
import { Thinned } from "../core/thinning.ts";
import type { Curve, JobOutput } from "../core/why.ts";
import { type Count, Counters, countIn } from "./counters.ts";
import { lineEnd, lineStart, plain, shortened, WholeLines } from "./lines.ts";
import { HIDDEN_NAN, LOSS, SUMMARY } from "./progress-formats.ts";

/** Of each piece that is fed, only the end is read, so that a job that floods its log costs no more than another. */
export const FEED_BYTES = 16_384;
const READ_OF_LINE = 1000;
const MAX_POINTS = 200;
const RECENT = 15;
/** One batch may give nan, and the next be fine. At the end of a run, there is no next one to wait for. */
const NAN_READINGS = { running: 3, ended: 2 };
const MAY_SHOW_PROGRESS = /\d ?(?:\/|of|it )|loss/i;
/** A job that only repeats such lines gets nowhere. */
const WAITING = /waiting|still |warn|heartbeat|retry|timed? ?out|^\W*$/i;

/** The step and loss that lines give, with no regard to time. */
export class StepReader {
  /** How often the run's own counter has moved, and how often any has. */
  steps = 0;
  moves = 0;
  loss: number | null = null;
  private readonly counters = new Counters();
  private nan: { sinceStep: number | null; readings: number; at: number } | null = null;

  get count(): Count | null {
    return this.counters.main;
  }

  /** Calls back with the place of each line at which the run's own counter moved. */
  read(text: string, onStep?: (at: number) => void): void {
    for (let start = 0, end = 0; start < text.length; start = end + 1) {
      end = lineEnd(text, start);
      const before = this.steps;
      if (end > start) this.readLine(text.slice(start, Math.min(end, start + READ_OF_LINE)));
      if (this.steps > before) onStep?.(start);
    }
  }

  private readLine(raw: string): void {
    if (!MAY_SHOW_PROGRESS.test(raw)) return;
    const line = plain(raw);
    const printed = LOSS.exec(line)?.[1];
    const count = countIn(line, printed !== undefined);
    if (count && this.counters.add(count, raw.includes("\x1b[A"))) {
      this.moves++;
      if (count === this.count) this.steps++;
    }
    // An indented assignment is source code.
    if (printed === undefined || count?.priority === 0 || (!count && /^\s+\w+ = /.test(line))) return;
    if (!count?.isBar) this.counters.noteLoss();
    if (!SUMMARY.test(line)) this.noteLoss(HIDDEN_NAN.test(line) ? Number.NaN : Number(printed), count !== null);
  }

  private noteLoss(value: number, hasCount: boolean): void {
    this.loss = Number.isFinite(value) ? value : null;
    if (this.loss !== null) this.nan = null;
    else if (!this.nan) this.nan = { sinceStep: this.count?.step ?? null, readings: 1, at: this.moves };
    // Each rank may print the same step, and a bar is drawn many times.
    else if (this.nan.at !== this.moves || !(hasCount || this.count))
      this.nan = { ...this.nan, readings: this.nan.readings + 1, at: this.moves };
  }

  output(lastLine: string, ended: boolean): JobOutput {
    const { step = null, total = null, epoch = null, stepSeconds = null, secondsLeft = null } = this.count ?? {};
    const lossIsNan = (this.nan?.readings ?? 0) >= NAN_READINGS[ended ? "ended" : "running"];
    return {
      lastLine: shortened(printable(redact(lastLine)), 200) || null,
      step,
      total,
      epoch,
      loss: this.loss,
      lossIsNan,
      nanSinceStep: lossIsNan ? (this.nan?.sinceStep ?? null) : null,
      stepSeconds,
      secondsLeft: ended ? null : secondsLeft,
      silentSeconds: null,
    };
  }
}

/** The last line that has more than white space. */
export function lastLineOf(text: string): string {
  for (let end = text.length; end > 0; ) {
    const start = lineStart(text, end);
    const line = plain(text.slice(start, Math.min(end, start + 4 * READ_OF_LINE))).trim();
    if (line) return line;
    end = start - 1;
  }
  return "";
}

/** What tells a pause from a job's usual pace. */
export interface Pace {
  /** When it last printed something that shows it getting on. */
  aliveAtMs: number;
  /** The usual time between two lines that show a new step. Null before there are three. */
  usualGapSeconds: number | null;
  /** It has made steps, and has more to make. */
  midway: boolean;
}

/** Follows a running job. */
export class ProgressReader {
  printedAtMs: number;
  private readonly startedAtMs: number;
  private readonly decoder = new StringDecoder();
  private readonly lines = new WholeLines();
  private readonly reader = new StepReader();
  private readonly points = new Thinned<Curve["points"][number]>(MAX_POINTS);
  private readonly stepTimes = new Thinned<number>(MAX_POINTS);
  private recent: { gapSeconds: number; stepSeconds: number | null }[] = [];
  private last: { count: Count; atMs: number } | null = null;
  private lastLine = "";
  private aliveAtMs: number;

  /** `earlier` is the curve so far, of a job that is taken over. */
  constructor(startedAtMs: number, earlier?: Curve | null) {
    for (const point of earlier?.points ?? []) this.points.add(point);
    for (const seconds of earlier?.stepSeconds ?? []) this.stepTimes.add(seconds);
    this.startedAtMs = this.printedAtMs = this.aliveAtMs = startedAtMs;
  }

  /** Takes the log's new bytes, or the last FEED_BYTES of them. `atMs` is best the time at which they were written. */
  feed(bytes: Uint8Array, atMs: number): void {
    if (bytes.length === 0) return;
    const { reader, lines } = this;
    const { steps, moves, loss } = reader;
    let piece = this.decoder.write(Buffer.from(bytes.subarray(-FEED_BYTES)));
    if (bytes.length >= FEED_BYTES) [lines.rest, piece] = ["", piece.slice(lineEnd(piece, 0))];
    const whole = lines.take(piece);
    // A bar's line has no end until the next is drawn.
    reader.read(whole.endsWith("\r") ? whole + lines.rest : whole);
    const line = lastLineOf(whole + lines.rest);
    if (reader.moves > moves || (line !== this.lastLine && !WAITING.test(line))) this.aliveAtMs = atMs;
    this.lastLine = line || this.lastLine;
    this.printedAtMs = atMs;
    if (reader.steps > steps && reader.count) this.noteStep(reader.count, atMs);
    if (reader.steps > steps || reader.loss !== loss)
      this.points.add({
        atSeconds: Math.round(atMs - this.startedAtMs) / 1000,
        step: reader.count?.step ?? null,
        loss: reader.loss,
      });
  }

  private noteStep(count: Count, atMs: number): void {
    const { last } = this;
    this.last = { count, atMs };
    if (last?.count.key !== count.key || atMs <= last.atMs) return;
    const gapSeconds = (atMs - last.atMs) / 1000;
    // The first step holds the start-up.
    const made = last.count.epoch === count.epoch && last.count.step > 0 ? count.step - last.count.step : 0;
    const stepSeconds = made > 0 ? gapSeconds / made : null;
    if (stepSeconds !== null) this.stepTimes.add(Number(stepSeconds.toPrecision(5)));
    this.recent = [...this.recent.slice(1 - RECENT), { gapSeconds, stepSeconds }];
  }

  output(): JobOutput {
    const output = this.reader.output(this.lastLine, false);
    const timed = this.recent.flatMap(({ stepSeconds }) => stepSeconds ?? []);
    output.stepSeconds ??= timed.length > 0 ? median(timed) : null;
    const { step, total, stepSeconds } = output;
    if (step !== null && total !== null && stepSeconds !== null) output.secondsLeft ??= (total - step) * stepSeconds;
    return output;
  }

  curve(): Curve {
    return { points: [...this.points.values], stepSeconds: [...this.stepTimes.values] };
  }

  pace(): Pace {
    const { count, steps } = this.reader;
    const gaps = this.recent.map(({ gapSeconds }) => gapSeconds);
    return {
      aliveAtMs: this.aliveAtMs,
      usualGapSeconds: gaps.length >= 2 ? median(gaps) : null,
      midway: count !== null && steps >= 2 && (count.step + 1 < (count.total ?? Infinity) || count.epoch !== null),
    };
  }
}
