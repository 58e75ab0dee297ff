// The answer for a queued command that has ended: its log, how it ended, and what the machine saw.
import type { Gpu } from "../core/reading.ts";
import { known } from "../core/strings.ts";
import { type Answer, answerOf } from "../core/why.ts";
import { whyPythonCannotUseGpus } from "../doctor/pytorch.ts";
import type { GpuSamples } from "../profile/samples.ts";
import { formatTime } from "../text/facts.ts";
import { endingBySignal, endingByStatus } from "./ending-messages.ts";
import { endingAnswer, explainLog, nanAnswer, nanWords, quoted } from "./explain-log.ts";
import { type CardMemory, fullest, type MemoryPoint } from "./gpu-memory.ts";
import type { JobTraces } from "./job-traces.ts";
import { isOpen, pidsIn, withMachineEvidence } from "./machine-evidence.ts";
import type { Log } from "./read-log.ts";

export interface Ended {
  atMs: number;
  /** When its output last showed it getting on. */
  aliveAtMs: number;
  pid: number | null;
  exitCode: number | null;
  signal: string | null;
  /** Where the queue ended it, or could not start it. */
  known: Pick<Answer, "cause" | "message"> | null;
  /** Its own cards and all the machine's, at the latest reading. */
  cards: readonly Gpu[];
  gpus: readonly Gpu[];
  samples: readonly GpuSamples[];
  /** If it was stuck to the last. */
  stuck: Answer | null;
}

/** The driver's list of processes is read at least once in this many readings. */
const LISTED_WITHIN = 6;

/** A card's memory is read more often than a process's, so while a job grows, its latest rise looks like someone else's. */
function withoutLag(point: MemoryPoint, at: number, points: readonly MemoryPoint[]): MemoryPoint {
  const recent = points.slice(Math.max(0, at - LISTED_WITHIN), at + 1).filter(({ ownBytes }) => ownBytes);
  if (point.otherBytes === null || !recent.some(({ ownBytes }) => Number(ownBytes) < Number(point.ownBytes)))
    return point;
  return { ...point, otherBytes: Math.min(...recent.flatMap(({ otherBytes }) => otherBytes ?? [])) };
}

function cardMemory(
  { id, index, points: all, observed }: GpuSamples,
  cards: readonly Gpu[],
  traces: JobTraces,
): CardMemory {
  // The readings after its death show a card that is empty.
  const last = all.findLastIndex(({ ownMemoryBytes }) => (ownMemoryBytes ?? 0) > 0);
  const points = (last < 0 ? all : all.slice(0, last + 1)).map(({ atSeconds, memoryBytes, ownMemoryBytes }) => ({
    atSeconds,
    // Where the driver names no process, the card's memory is the job's unless others were seen.
    ownBytes: observed.own ? ownMemoryBytes : traces.neighbours.has(id) ? null : memoryBytes,
    otherBytes:
      memoryBytes === null || !(observed.own || traces.neighbours.has(id)) ? null : memoryBytes - (ownMemoryBytes ?? 0),
  }));
  const totalBytes = cards.find((card) => card.id === id)?.memoryTotalBytes ?? null;
  return { index, totalBytes, points: points.map(withoutLag), neighbour: traces.neighbours.get(id) ?? null };
}

/** What its exit says, where its log says no more. */
function byExit(logged: Answer, { exitCode, signal }: Ended, { output }: Log): Answer {
  const silent = logged.cause === "none" || logged.cause === "nan-loss";
  const ending = signal ? endingBySignal(signal) : endingByStatus(exitCode ?? 1);
  const evidence = silent
    ? [...(output.lastLine ? [output.lastLine] : []), ...(output.lossIsNan ? [nanWords(output)] : [])]
    : logged.evidence;
  if (ending && ending.cause !== "unknown" && (silent || isOpen(logged)))
    return { ...endingAnswer(ending, output), evidence };
  if (!silent && logged.cause !== "unknown") return logged;
  const how = signal ? `was ended by ${signal}` : `ended with exit status ${exitCode}`;
  return answerOf({
    cause: "unknown",
    message: `It ${how}, and its output does not say why.`,
    evidence,
    rank: logged.rank,
    output,
  });
}

/** With what it was seen to wait at, and any error that may have left it waiting. */
export function withStuck(answer: Answer, stuck: Answer | null, logged: Answer): Answer {
  if (!stuck) return answer;
  const error =
    answer.cause === "stuck" && logged.cause !== "none"
      ? [`Its log may say why: ${logged.evidence[0] ?? logged.message}`]
      : [];
  if (answer.cause === "stuck")
    return { ...stuck, message: answer.message, output: answer.output, evidence: [...error, ...stuck.evidence] };
  const where =
    answer.cause === "collective-timeout" && stuck.rank !== null ? { rank: stuck.rank, frame: stuck.frame } : {};
  return {
    ...answer,
    ...where,
    stacks: stuck.stacks,
    evidence: [
      ...answer.evidence,
      `It had been stuck${known(stuck.stuckSince, (time) => ` since ${formatTime(time)}`) ?? ""}. ${stuck.message}`,
    ],
  };
}

/** Null when nothing went wrong. */
export async function explainEnding(log: Log, ended: Ended, traces: JobTraces): Promise<Answer | null> {
  const { output } = log;
  const { signal, exitCode, known: told, cards } = ended;
  const card = fullest(ended.samples.map((samples) => cardMemory(samples, cards, traces)));
  const logged = explainLog(log, !told && !signal && exitCode !== 0, card);
  if (told) return withStuck(answerOf({ ...told, output }), ended.stuck, logged);
  if (exitCode === 0) return logged.cause === "nan-loss" ? logged : output.lossIsNan ? nanAnswer(output) : null;
  const lines = log.errors.clues.map(({ text }) => text);
  const evidence = traces.evidence({
    ...ended,
    killedPid: signal === "SIGKILL" ? ended.pid : null,
    named: pidsIn(lines),
    paths: [...(logged.evidence[0] ?? "").matchAll(/['"](\/[^'"]+)['"]/g)].map(([, path]) => path as string),
  });
  const answer = withMachineEvidence(withStuck(byExit(logged, ended, log), ended.stuck, logged), evidence);
  if (answer.cause !== "software-mismatch" || !traces.python) return answer;
  const fix = await whyPythonCannotUseGpus({ python: traces.python.path, env: traces.python.env, gpus: ended.gpus });
  return fix
    ? { ...answer, evidence: [...answer.evidence, quoted(fix.message)], advice: fix.advice ?? answer.advice }
    : answer;
}
