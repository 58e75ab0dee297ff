// The answer that a log gives by itself.
import { redact } from "../core/secrets.ts";
import { known, printable } from "../core/strings.ts";
import { type Answer, answerOf, type JobOutput } from "../core/why.ts";
import { stepText } from "../text/why.ts";
import type { Ending } from "./ending-messages.ts";
import { frameText } from "./frames.ts";
import { type CardMemory, explainGpuMemory } from "./gpu-memory.ts";
import { shortened } from "./lines.ts";
import type { Log } from "./read-log.ts";
import { causeOfClue, rootCause } from "./root-cause.ts";
import type { Clue } from "./scan.ts";

const NAN_ADVICE =
  "Go back to a checkpoint from before that. Try a lower learning rate, gradient clipping or bf16 in place of fp16, and look at that step's data.";

const EXCEPTION_ADVICE: readonly (readonly [RegExp, string])[] = [
  [/No module named/, "Install it in the Python that the job runs, or activate the right environment."],
  [
    /FileNotFoundError|No such file|can't open file/,
    "Check the path. A relative one starts from the job's working directory.",
  ],
  [
    /invalid device ordinal|Duplicate GPU detected/,
    "It has more ranks than visible GPUs, or names a GPU that it was not given.",
  ],
  [/GatedRepo|gated repo|401 Client Error/, "Ask for access on the model's page, and set HF_TOKEN."],
  [/Too many open files/, "Raise `ulimit -n`, or use fewer DataLoader workers."],
  [/\.py: error: |Flags parsing error/, "Correct the command's arguments."],
  [
    /CUBLAS_STATUS|CUDNN_STATUS|cuDNN error/,
    "This often hides another error. Run it with CUDA_LAUNCH_BLOCKING=1, and with a smaller batch.",
  ],
  [/NCCL error|nccl\w+Error/, "Run it with NCCL_DEBUG=WARN, which prints NCCL's own reason."],
];

/** A log's own words, safe to show, store and pass on. */
export const quoted = (text: string, length?: number): string => shortened(printable(redact(text)), length);

export const nanWords = ({ nanSinceStep }: JobOutput): string =>
  `Its loss has been nan${known(nanSinceStep, (step) => ` since step ${step}`) ?? ""}.`;

export function nanAnswer(output: JobOutput): Answer {
  return answerOf({ cause: "nan-loss", message: nanWords(output), advice: NAN_ADVICE, output });
}

export function endingAnswer({ cause, kind, says, advice }: Ending, output: JobOutput | null): Answer {
  return answerOf({
    cause,
    kind: kind || null,
    message: `${says}.`,
    advice: cause === "nan-loss" ? NAN_ADVICE : advice,
    output,
  });
}

function clueAnswer(clue: Clue, { errors, output }: Log, card?: CardMemory): Answer {
  const { rule, text, line } = clue;
  // A kernel's assertion or a worker's complaint comes first, and the traceback after it.
  const traced = errors.clues.find(
    (each) =>
      each.frame &&
      each.offset > clue.offset &&
      each.rule?.cause === rule?.cause &&
      each.rank === (clue.rank ?? each.rank),
  );
  const frame = known(clue.frame ?? (rule && traced?.frame), (own) => quoted(frameText(own)));
  const advice =
    EXCEPTION_ADVICE.find(([pattern]) => pattern.test(text))?.[1] ??
    (clue.echo
      ? "This follows from another process's failure. Look for that one's own log."
      : `Fix the error${known(frame, (at) => ` in ${at}`) ?? ""}, and run it again.`);
  const answer = rule
    ? endingAnswer(rule, output)
    : answerOf({ cause: "exception", kind: clue.echo ? "echo" : null, message: quoted(text, 200), advice, output });
  if (rule?.cause === "gpu-out-of-memory" && !rule.kind)
    Object.assign(answer, explainGpuMemory(text, output.step, card));
  // The launcher names the first rank that it saw end, which need not be the one that printed this.
  const isOnly = errors.clues.filter((each) => each.exception && causeOfClue(each) !== "unknown").length <= 1;
  const rank = /local_rank/.test(text)
    ? (errors.launchersRank ?? clue.rank)
    : (clue.rank ?? (isOnly && causeOfClue(clue) !== "crashed" ? errors.launchersRank : null));
  const evidence = [quoted(text, rule?.cause === "gpu-out-of-memory" ? 600 : undefined), ...answer.evidence];
  if (clue.exception && clue.exception !== text) evidence.push(quoted(clue.exception));
  return { ...answer, evidence, rank, line, frame };
}

/** `failed` is whether the run is known to have failed. `card` is its fullest, if it ran here. */
export function explainLog(log: Log, failed = false, card?: CardMemory): Answer {
  const { errors, output } = log;
  const finished = output.step !== null && output.step === output.total;
  const { clue, outlived } = rootCause(errors, { failed, finished });
  const where = known(stepText(output), (step) => ` It got to ${step}.`) ?? "";
  let answer = answerOf({ cause: "none", message: `The log shows no failure.${where}`, output });
  if (clue) answer = clueAnswer(clue, log, card);
  else if (output.lossIsNan) answer = nanAnswer(output);
  else if (output.lastLine === null) answer.message = "The log is empty.";
  else if (output.total !== null && !finished)
    answer.advice =
      "If it should have gone on: a kill leaves no line in a job's own output, and `why --pid` looks at one that still runs.";
  if (clue && output.lossIsNan) answer.evidence.push(nanWords(output));
  if (outlived) answer.evidence.push(`It went on after line ${outlived.line}: ${quoted(outlived.text, 200)}`);
  return answer;
}
