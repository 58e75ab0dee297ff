import type { QueueState } from "../core/job.ts";
import { joined, known } from "../core/strings.ts";
import { formatElapsed, formatNumber, formatSeconds } from "../core/units.ts";
import type { Answer, Cause, JobOutput, StackGroup } from "../core/why.ts";
import { type Fact, facts, formatTime, type Tone } from "./facts.ts";

const FRAMES_SHOWN = 4;

function causeTone(cause: Cause): Tone | undefined {
  if (cause === "none") return undefined;
  return cause === "nan-loss" || cause === "interrupted" ? "warn" : "bad";
}

/** `step 775/33687`, with its epoch if it has one. */
export function stepText({ step, total, epoch }: JobOutput): string | null {
  return known(step, () =>
    joined([known(epoch, (at) => `epoch ${at}`), `step ${step}${known(total, (all) => `/${all}`) ?? ""}`]),
  );
}

function lossText({ loss, lossIsNan, nanSinceStep }: JobOutput): string | null {
  if (lossIsNan) return joined(["loss nan", known(nanSinceStep, (step) => `since step ${step}`)], " ");
  return known(loss, (value) => `loss ${formatNumber(value)}`);
}

function timeLeftText({ secondsLeft, epoch }: JobOutput): string | null {
  return known(secondsLeft, (seconds) => `${formatElapsed(seconds)} left${epoch === null ? "" : " in this epoch"}`);
}

/** Empty when the output shows no progress. */
function progressText(output: JobOutput): string {
  const pace = known(output.stepSeconds, (seconds) => `${formatSeconds(seconds)} a step`);
  return joined([stepText(output), lossText(output), pace, timeLeftText(output)]);
}

/** For how long the job on this GPU has been stuck. Null unless it is. */
export function stuckMsOn({ jobs }: QueueState, gpuId: string): number | null {
  for (const entry of jobs) {
    const since = entry.status === "running" && entry.progress?.answer?.stuckSince;
    if (since && entry.job.devices.some(({ id, cardId }) => (cardId ?? id) === gpuId))
      return Date.now() - Date.parse(since);
  }
  return null;
}

/** `ranks 0, 2`, or `PID 4100` for what has no rank. */
export function groupName({ pids, ranks }: Pick<StackGroup, "pids" | "ranks">): string {
  const [noun, numbers] = ranks.length > 0 ? ["rank", ranks] : ["PID", pids];
  const more = numbers.length > 8 ? ` and ${numbers.length - 8} more` : "";
  return `${noun}${numbers.length > 1 ? "s" : ""} ${numbers.slice(0, 8).join(", ")}${more}`;
}

/** For the top of a job's page: why it died or is stuck, or else how far it has come. */
export function jobFacts(answer: Answer | undefined, output: JobOutput | null = null): Fact[] {
  return answer ? answerFacts({ ...answer, output }) : facts([["Progress", output && progressText(output)]]);
}

/** The cause comes first. */
export function answerFacts(answer: Answer): Fact[] {
  const { cause, message, evidence, rank, line, frame, output, stacks, advice, stuckSince } = answer;
  const listed = (label: string, lines: readonly string[]): [string, string][] =>
    lines.map((text, at) => [at === 0 ? label : "", text]);
  return facts([
    ["Why", message, causeTone(cause)],
    ["Where", joined([known(rank, (at) => `rank ${at}`), frame, known(line, (at) => `line ${at} of the log`)])],
    ["Since", known(stuckSince, formatTime)],
    ...listed(
      "Evidence",
      evidence.filter((quoted) => quoted !== message),
    ),
    ...stacks.flatMap((group) => listed(groupName(group), group.frames.slice(0, FRAMES_SHOWN))),
    ["Progress", output && progressText(output)],
    ["Try", advice],
  ]);
}
