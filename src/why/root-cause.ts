// Chooses, among a log's errors, the one that the others follow from.
import type { Cause } from "../core/why.ts";
import type { Clue, Scanner } from "./scan.ts";

/** An error that may have been caught ended the run only if the log ends about there. */
const LAST_LINES = { exception: 30, other: 10 };
/** Buffered output reaches a log after the error that it came before. Python holds back 8 KiB for each process. */
const BUFFERED_LENGTH = 16_384;
const STEPS_TO_OUTLIVE = 3;

/** These come from outside or from below, and trail any error of the program's own. */
const SIGNALLED: readonly Cause[] = ["interrupted", "time-limit", "killed", "crashed"];
/** An exception that says little more than that the GPU or a worker failed. */
const VAGUE =
  /CUDA|cuda|HIP|CU(?:BLAS|DNN|FFT|SOLVER|SPARSE)|cuDNN|DNN |NCCL|nccl|Xla|INTERNAL|Internal|Graph execution|Triton|GPU/;
/** Code catches these to try something else, so what it raises next is the error. */
const EXPECTED =
  /^(?:\w+\.)*(?:KeyError|AttributeError|StopIteration|Empty|ImportError|ModuleNotFoundError|BlockingIOError)/;

export const causeOfClue = ({ rule }: Clue): Cause => rule?.cause ?? "exception";
const isSummary = (clue: Clue): boolean => causeOfClue(clue) === "unknown";
const isSignalled = (clue: Clue): boolean => SIGNALLED.includes(causeOfClue(clue));
const isFault = (clue: Clue): boolean => ["hardware", "kernel-fault"].includes(causeOfClue(clue));
/** Ranks lose each other after any error. */
const isLoss = (clue: Clue): boolean => ["collective-timeout", "network"].includes(causeOfClue(clue));
/** It names something that ran out, broke or does not fit. */
const isSpecific = (clue: Clue): boolean => clue.rule !== null && !clue.echo && !isSummary(clue) && !isSignalled(clue);

/** Of an exception and those that it was raised while handling. */
function startOfChain(last: Clue): Clue {
  if (!last.during) return last;
  const earlier = startOfChain(last.during.clue);
  const standsBack = earlier.echo || (!earlier.rule && (last.during.wrapped || EXPECTED.test(earlier.text)));
  const useLast =
    last.rule && !last.echo && !isSummary(last) ? !earlier.rule || earlier.echo : standsBack && !last.echo;
  return useLast ? last : { ...earlier, level: last.level, frame: earlier.frame ?? last.frame };
}

/** What explains `first`, the first thing that certainly ended a process. */
function behind(first: Clue, clues: readonly Clue[]): Clue {
  const before = clues.filter((clue) => clue.offset < first.offset && !clue.echo && !isSummary(clue));
  const errors = before.filter(({ level }) => level === "error");
  const cause = causeOfClue(first);
  if (cause === "interrupted" || cause === "time-limit") {
    // It had run on, unless the error is one that leaves other processes waiting.
    const stalls = (clue: Clue): boolean => (clue.exception ? causeOfClue(clue) !== "network" : isFault(clue));
    return errors.find((clue) => isSpecific(clue) && stalls(clue)) ?? first;
  }
  if (first.echo || isSummary(first) || isSignalled(first) || cause === "collective-timeout")
    return (
      errors.find((clue) => isSpecific(clue) && (clue.exception || !isLoss(clue))) ??
      errors.find(({ rule }) => !rule) ??
      first
    );
  if (cause === "exception" && VAGUE.test(first.text))
    return (
      clues.find((clue) => clue.level !== "hint" && isSpecific(clue) && !isLoss(clue)) ??
      before.findLast((clue) => isSpecific(clue) && explainsVague(clue)) ??
      first
    );
  // A fault poisons the GPU's context, and every later call fails in its own words.
  const fault = errors.find(isFault);
  return fault && cause !== "exception" && cause !== "hardware" ? fault : first;
}

/** Warnings that count only when a vague error follows them. Healthy runs warn of ports and adapters too often. */
const explainsVague = ({ text, rule }: Clue): boolean =>
  /NCCL WARN|not compatible|ailed to allocate/.test(text) && !/port-in-use|infiniband/.test(rule?.kind ?? "");

/** An abort is how C++ reports an exception, whose message is on the next line. */
function thrownAt(abort: Clue, clues: readonly Clue[]): Clue {
  const thrown = clues.find(
    ({ offset, line, text }) => offset > abort.offset && line <= abort.line + 6 && text.includes("what():"),
  );
  return thrown ? { ...thrown, rule: thrown.rule ?? abort.rule, level: "fatal" } : abort;
}

function rootAmong(all: readonly Clue[]): Clue | null {
  const handled = new Set(all.flatMap(({ during }) => during?.clue ?? []));
  const clues = all.filter((clue) => !handled.has(clue)).map(startOfChain);
  const fatal = clues.filter(({ level }) => level === "fatal");
  const summaryAt = fatal.find(isSummary)?.offset ?? Infinity;
  // Once one process has failed, the launcher or the scheduler ends the rest.
  const isCleanUp = (clue: Clue): boolean =>
    clue.offset > summaryAt && ["interrupted", "killed"].includes(causeOfClue(clue));
  const own = fatal
    .map((clue) => (clue.rule?.kind === "abort" ? thrownAt(clue, clues) : clue))
    .filter((clue) => !clue.echo && !isSummary(clue) && !isCleanUp(clue));
  const errors = clues.filter(({ level, echo }) => level === "error" && !echo);
  const first =
    own[0] ??
    errors.find((clue) => isSpecific(clue) && !isLoss(clue)) ??
    errors.find(({ inThread }) => !inThread) ??
    errors[0] ??
    clues.find(({ echo, rule, level }) => echo && rule && level !== "hint") ??
    clues.find(({ echo, level }) => echo && level !== "hint") ??
    fatal[0];
  if (!first) return null;
  const root = behind(first, clues);
  // Slurm gives its reason after the signal that it explains.
  const reason = (cause: Cause): Clue | undefined => fatal.find((clue) => causeOfClue(clue) === cause);
  if (causeOfClue(root) === "interrupted" && root.rule?.kind !== "ctrl-c")
    return reason("time-limit") ?? reason("host-out-of-memory") ?? root;
  const unexplained = root.echo || isSummary(root) || causeOfClue(root) === "killed";
  if (unexplained || causeOfClue(root) === "collective-timeout")
    return reason("host-out-of-memory") ?? (unexplained ? reason("time-limit") : null) ?? root;
  return root;
}

export interface Root {
  clue: Clue | null;
  /** An error that ended a process, after which the run went on or was started again. */
  outlived: Clue | null;
}

/** `failed` is whether the run is known to have failed. `finished` is whether it made all its steps. */
export function rootCause(log: Scanner, { failed, finished }: { failed: boolean; finished: boolean }): Root {
  const isOld = (clue: Clue): boolean => log.steps - clue.steps >= STEPS_TO_OUTLIVE || clue.offset < log.successOffset;
  const old = log.clues.filter(isOld);
  let fresh = log.clues.filter((clue) => !isOld(clue));
  if (!failed && !fresh.some(({ level }) => level === "fatal"))
    fresh = fresh.filter(
      (clue) =>
        log.line - log.errorLine <= LAST_LINES[clue.exception ? "exception" : "other"] &&
        (isSpecific(clue) || !(clue.inThread || (clue.echo && (finished || !clue.exception)))),
    );
  const clue = rootAmong(fresh);
  const earlier = rootAmong(old.filter(({ steps }) => steps === old.at(-1)?.steps));
  if (!earlier || (clue && !clue.echo && !isSummary(clue))) return { clue, outlived: earlier };
  const justBefore =
    log.stepOffset - (old.at(-1)?.offset ?? 0) < BUFFERED_LENGTH && !finished && log.successOffset < earlier.offset;
  return clue || failed || justBefore ? { clue: earlier, outlived: null } : { clue: null, outlived: earlier };
}
