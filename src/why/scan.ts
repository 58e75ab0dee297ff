// Picks out of a log the lines that may say why it ended.
import { basename } from "node:path";
import {
  ECHOES,
  ENDING_MESSAGES,
  type Ending,
  endingBySignal,
  endingByStatus,
  FAILED,
  HELPER_ENDED,
  PLAIN_ERRORS,
  SUCCESSES,
  WRAPPERS,
} from "./ending-messages.ts";
import { ERROR_MESSAGES, SHARED_MEMORY } from "./error-messages.ts";
import { type Frame, frameIn, isUsersOwn } from "./frames.ts";
import { lineEnd, lineStart, plain } from "./lines.ts";

/** In skimming, only lines with one of these words are read, and the few after an error. */
const SKIM_FOR = /rror|ERROR|Traceback|File "|illed|ignal|imeout|Assert|\*\*\* /g;
/** And only these, once this much of a piece has been read in vain. */
const STRICTLY = { words: /Traceback|Error: |\*\*\* /g, afterLength: 1000 };
/** What follows an error may be the rest of its message. */
const LINES_AFTER = 6;
/** A longer line is read in parts, which overlap so that a message is whole in one of them. */
const PART = { reading: { length: 4000, overlap: 800 }, skimming: { length: 1000, overlap: 200 } };
/** Of a flood of errors, skimming reads the start, and then this share. */
const FLOOD = { length: 256_000, share: 0.03 };
/** An error that the program may have caught is forgotten after this many lines with no other. */
const FORGET_AFTER_LINES = 100;
const MAX_CLUES = 400;
const MAX_ALIKE = 3;
const MAX_KNOWN_SHAPES = 20_000;

const EXCEPTION =
  /(?:^|[\s:\]|)>])(?<!(?:raise|except|class|as|import) )((?:[a-z_]\w*\.){0,9}(?:[A-Z_]\w{0,60})?(?:Error|Exception|Interrupt|Failed|Timeout|NotFound|Unsupported|Empty)(?:\(\w+\))?(?:: .*|:?$))/;
/** An exception of any name, where the traceback's indentation ends. */
const UNINDENTED = /^(?:(?:\w+\.)+\w+|[A-Z][a-z]+[A-Z]\w+)(?:: .*|$)/;
const CHAINED = /During handling of the above exception|The above exception was the direct cause/;
const IGNORED = /Exception ignored (?:in|on|while)|--- Logging error ---|Error in (?:atexit|sys\.excepthook)/;
/** Tracebacks that start in these end nothing. */
const CLEAN_UP = /^(?:_run_finalizers|__del__|_exitfunc|emit)$/;
const WARNING =
  /(?<!=)\b(?:WARN(?:ING)?|INFO|DEBUG)\b|\[[WID]\] |[a-z]Warning: |\b[Ww]arning\b|(?:^|[[\s:])[WIV]\d{3,4} \d\d:|\[W | [WI] (?:tensorflow|external)\//;
/** The program says that it goes on, or is TensorFlow or XLA, which log these as errors and go on. */
const HANDLED =
  /failed call to cuInit|\.cc:\d+\] [Ff]ailed to allocate |[Rr]etrying|[Ss]kipping|[Ff]alling back|will retry|attempting to recover|[Rr]educing batch|[Ii]gnoring/;
const SOURCE_CODE =
  /^(?:\[\w+\]:)*\s*(?:(?:raise|except|if|elif|assert|return|def|class|echo)\b|#|\++ |f?["']|[\w.]+\(f?["']|\w+ = )|^\s*│| {4}raise /;
const RANK =
  /\[rank ?(\d+)\]|\bRank (\d+)\]|^ *(\d+): |^\[default(\d+)\]|^\[\d+,(\d+)\]<std|Worker(?:_TP| rank=)(\d+)|process (?:rank )?(\d+) (?:terminated|with PID)|local_rank: (\d+) \(pid|: task (\d+): /;

export interface Clue {
  /** Null for an exception that no rule knows. */
  rule: Ending | null;
  /** A `hint` was only a warning. An `error` may have been caught. What is `fatal` ended a process. */
  level: "hint" | "error" | "fatal";
  echo: boolean;
  /** The line, from where its error starts. */
  text: string;
  /** `ValueError: …`, when it ends a traceback. */
  exception: string | null;
  line: number;
  offset: number;
  rank: number | null;
  frame: Frame | null;
  /** It ended a thread, which a program may well outlive. */
  inThread: boolean;
  /** The exception that was being handled when this one was raised. */
  during: { clue: Clue; wrapped: boolean } | null;
  /** How many steps the run had made. */
  steps: number;
}

interface Traceback {
  level: Clue["level"] | "harmless" | null;
  /** It began with its heading. Other lists of frames only say where a program is. */
  headed: boolean;
  inThread: boolean;
  inSemaphore?: boolean;
  frame: Frame | null;
  /** Where its unindented lines start, past any prefix. */
  column: number;
  lastLine: number;
  during: Clue["during"];
}

/** A traceback starts where it was caught. A library may catch and print one as it is imported. */
const isOutermost = ({ name, file }: Frame): boolean =>
  name === "_run_module_as_main" || (name === "<module>" && !/(?:site|dist)-packages/.test(file));

function ruleFor(line: string): { rule: Ending | null; at: number } | null {
  for (const rule of ERROR_MESSAGES) {
    const at = line.search(rule.pattern);
    if (at >= 0) return { rule, at };
  }
  for (const [pattern, ending] of ENDING_MESSAGES) {
    const match = pattern.exec(line);
    if (!match) continue;
    const { signal, status } = match.groups ?? {};
    return { rule: ending ?? (signal ? endingBySignal(signal) : endingByStatus(Number(status))), at: match.index };
  }
  return null;
}

/** The same for lines that differ only in their digits. */
function shapeOf(text: string, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) {
    const code = text.charCodeAt(at);
    if (code < 48 || code > 57) hash = (Math.imul(hash, 31) + code) | 0;
  }
  return hash;
}

export class Scanner {
  clues: Clue[] = [];
  /** The rank that torchrun saw fail first. */
  launchersRank: number | null = null;
  /** The names of the user's files in its tracebacks. */
  readonly scripts: Set<string> = new Set();
  /** Of the line that is being read, from 1. */
  line = 1;
  /** The last line that was part of an error. */
  errorLine = 0;
  steps = 0;
  stepOffset = 0;
  /** Where the run last said that it had succeeded, well after any error. */
  successOffset = -1;
  private offset = 0;
  private linesToRead = 0;
  private floodLength = 0;
  private inRootCause = false;
  /** By rank, because ranks' tracebacks interleave. */
  private readonly tracebacks = new Map<number | null, Traceback>();
  private readonly latest = new Map<number | null, Clue>();
  private readonly harmlessShapes = new Set<number>();

  /** Takes whole lines, and the places in them at which the run made a step. Skimming is for a long log's middle. */
  read(text: string, stepsAt: readonly number[], skim: boolean): void {
    let [newline, step, inVain] = [text.indexOf("\n"), 0, 0];
    const advanceTo = (at: number): void => {
      for (; newline >= 0 && newline < at; newline = text.indexOf("\n", newline + 1)) this.line++;
      for (; (stepsAt[step] ?? Infinity) <= at; step++) this.noteStep(this.offset + (stepsAt[step] as number));
    };
    const { length: most, overlap } = PART[skim ? "skimming" : "reading"];
    this.floodLength = Math.max(0, this.floodLength - FLOOD.share * text.length);
    for (let from = 0; from < text.length && !(skim && this.floodLength > FLOOD.length); ) {
      let start = from;
      if (skim && this.linesToRead <= 0) {
        const words = inVain > STRICTLY.afterLength ? STRICTLY.words : SKIM_FOR;
        words.lastIndex = from;
        if (!words.test(text)) break;
        start = lineStart(text, words.lastIndex, Math.max(from, words.lastIndex - overlap));
      }
      const part = text.slice(start, start + most);
      const length = lineEnd(part, 0);
      from = start + (length === most ? length - overlap : length + 1);
      if (length === 0) continue;
      const shape = shapeOf(text, start, start + length);
      const follows = this.linesToRead-- > 0;
      if (!follows && length === most) inVain += length;
      if (!follows && this.harmlessShapes.has(shape)) continue;
      advanceTo(start);
      if (this.readLine(plain(part.slice(0, length)).trimEnd(), this.offset + start) || follows) {
        if (skim) this.floodLength += length;
        continue;
      }
      inVain += length;
      if (this.harmlessShapes.size >= MAX_KNOWN_SHAPES) this.harmlessShapes.clear();
      this.harmlessShapes.add(shape);
    }
    advanceTo(text.length);
    this.offset += text.length;
  }

  /** A log may stop in the middle of a traceback. */
  finish(): void {
    for (const [rank, { level, frame, lastLine: line }] of this.tracebacks) {
      if (level !== "fatal" || this.line - line > LINES_AFTER || this.clues.length > 0) continue;
      const rule = { ...FAILED, says: "The log ends inside a traceback, before its error" };
      const { offset, steps } = this;
      const text = "Traceback (most recent call last):";
      this.add({
        rule,
        level,
        echo: false,
        text,
        exception: null,
        line,
        offset,
        rank,
        frame,
        inThread: false,
        during: null,
        steps,
      });
    }
  }

  /** Other ranks may finish the step in which one failed. */
  private noteStep(offset: number): void {
    this.steps++;
    this.stepOffset = offset;
    if (this.clues.length > 0) this.forget(({ steps }) => this.steps - steps >= 2);
  }

  private forget(which: (clue: Clue) => boolean = () => true): void {
    this.clues = this.clues.filter((clue) => clue.level === "fatal" || !which(clue));
  }

  private noteError(): void {
    if (this.line - this.errorLine > FORGET_AFTER_LINES) this.forget();
    this.errorLine = this.line;
    this.linesToRead = LINES_AFTER;
  }

  /** Gives whether a line of this shape can ever matter. */
  private readLine(line: string, offset: number): boolean {
    const found = RANK.exec(line)?.slice(1).find(Boolean);
    const rank = found === undefined ? null : Number(found);
    if (this.readTraceback(line, rank)) return true;
    if (line.includes("Root Cause (first observed")) this.inRootCause = true;
    const summarised = this.inRootCause && /rank +: (\d+) \(local_rank/.exec(line);
    if (summarised) [this.launchersRank, this.inRootCause] = [Number(summarised[1]), false];
    if (/frame #\d|Root Cause \(first/.test(line)) {
      this.noteError();
      return true;
    }
    if (SOURCE_CODE.test(line) || HELPER_ENDED.test(line)) return false;
    if (SUCCESSES.test(line)) {
      this.forget();
      if (this.line - this.errorLine > FORGET_AFTER_LINES) this.successOffset = offset;
      return true;
    }
    return this.readError(line, rank, offset);
  }

  private readTraceback(line: string, rank: number | null): boolean {
    const frame = frameIn(line);
    const [chained, ignored] = [CHAINED.exec(line)?.[0], IGNORED.test(line)];
    const heading = line.includes("Traceback (most recent call last)");
    if (!(frame || chained || ignored || heading)) return false;
    this.noteError();
    const clue = this.latest.get(rank);
    let open = this.openTraceback(rank);
    if (!open || chained || (heading && !open.headed && open.column >= 0)) {
      open = { level: null, headed: false, inThread: false, frame: null, column: -1, lastLine: 0, during: null };
      if (clue && this.line - clue.line <= LINES_AFTER && WRAPPERS.test(clue.text)) open.level = clue.level;
      this.tracebacks.set(rank, open);
    }
    open.lastLine = this.line;
    open.headed ||= heading;
    if (chained && clue) open.during = { clue, wrapped: chained.includes("direct") };
    if (ignored) open.level = "harmless";
    if (!frame) return true;
    open.column = Math.max(0, line.indexOf("File ") - 2);
    open.inSemaphore = /multiprocessing.(?:synchronize|shared_memory)\.py$/.test(frame.file);
    if (isUsersOwn(frame)) open.frame = frame;
    if (open.frame && this.scripts.size < MAX_CLUES) this.scripts.add(basename(open.frame.file));
    // faulthandler lists the innermost frame first, after the signal.
    const crash = this.clues.at(-1);
    if (crash?.text.includes("Fatal Python error") && !open.headed) crash.frame ??= open.frame;
    if (open.level !== null) return true;
    if (CLEAN_UP.test(frame.name) || WARNING.test(line.slice(0, open.column))) open.level = "harmless";
    else open.level = open.headed && isOutermost(frame) ? "fatal" : "error";
    open.inThread = frame.file.endsWith("threading.py");
    return true;
  }

  private openTraceback(rank: number | null): Traceback | undefined {
    const open = this.tracebacks.get(rank);
    return open && this.line - open.lastLine <= FORGET_AFTER_LINES ? open : undefined;
  }

  private readError(line: string, rank: number | null, offset: number): boolean {
    const open = this.openTraceback(rank);
    const unindented = open?.level && this.line - open.lastLine <= 3 ? UNINDENTED.exec(line.slice(open.column)) : null;
    const named = EXCEPTION.exec(line)?.[1] ?? null;
    // Without a traceback, as in a paste of the last lines, only a line that starts with the exception is one.
    const stands = named?.includes(": ") && /^(?:\[\w+\]: ?|\d+: )*$/.test(line.slice(0, -named.length));
    const exception = open || stands ? (named ?? unindented?.[0] ?? null) : null;
    const wraps = WRAPPERS.test(exception ?? "");
    const found = wraps ? null : ruleFor(line);
    const plainAt = found || exception ? -1 : line.search(PLAIN_ERRORS);
    if (!found?.rule && !exception && plainAt < 0) return found !== null || named !== null;
    if (exception) this.tracebacks.delete(rank);
    if (exception && open?.level === "harmless" && found?.rule?.kind !== "ctrl-c") return true;

    // A semaphore is a file in /dev/shm.
    const rule = found?.rule?.kind === "full" && open?.inSemaphore ? SHARED_MEMORY : (found?.rule ?? null);
    const at = exception ? line.length - exception.length : (found?.at ?? plainAt);
    const warned = WARNING.test(line.slice(0, Math.max(at, exception ? 0 : 200))) || (!exception && HANDLED.test(line));
    let level: Clue["level"] = warned ? "hint" : "error";
    if (rule?.ends || (exception && open?.level === "fatal") || /\.py: error: /.test(line)) level = "fatal";
    if (level !== "hint") this.noteError();
    const text = line.slice(exception ? at : line.length > 400 ? Math.max(0, at - 100) : 0).trim();
    const echo = rule ? rule.echo === true : wraps || ECHOES.test(exception ?? "");
    const { frame = null, during = null, inThread = false } = (exception && open) || {};
    const clue = {
      rule,
      level,
      echo,
      text,
      exception,
      line: this.line,
      offset,
      rank,
      frame,
      inThread,
      during,
      steps: this.steps,
    };
    if (rule && !(exception && open) && this.continues(clue)) return true;
    if (exception) this.latest.set(rank, clue);
    this.add(clue);
    return true;
  }

  /** NCCL and TensorFlow give the cause some lines into an exception's message, and C++ on the line after its type. */
  private continues({ rule, rank, text, level, echo }: Clue): boolean {
    const before = this.latest.get(rank);
    if (!before || this.line - before.line > LINES_AFTER || rule?.ends || level === "hint") return false;
    if (before.rule && !before.echo) return false;
    Object.assign(before, { rule, echo, text, line: this.line });
    return true;
  }

  private add(clue: Clue): void {
    // A long chain of exceptions would hold on to every one of them.
    if (clue.during?.clue.during?.clue.during) clue.during.clue.during = clue.during.clue.during.clue.during;
    const alike = (other: Clue): boolean =>
      other.rule === clue.rule &&
      other.level === clue.level &&
      other.steps === clue.steps &&
      other.text.slice(0, 20) === clue.text.slice(0, 20);
    if (!clue.during && this.clues.filter(alike).length >= MAX_ALIKE) return;
    if (this.clues.length >= MAX_CLUES) this.clues.splice(MAX_CLUES / 2, 1);
    this.clues.push(clue);
  }
}
