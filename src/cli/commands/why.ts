import { statSync } from "node:fs";
import { EXIT, messageOf, UserError } from "../../core/errors.ts";
import { formatSeconds } from "../../core/units.ts";
import type { Answer } from "../../core/why.ts";
import { RecordStore } from "../../record/store.ts";
import { matchId } from "../../results/store.ts";
import { answerFacts } from "../../text/why.ts";
import { explainFile } from "../../why/explain-file.ts";
import { explainProcess, WATCH_SECONDS } from "../../why/explain-process.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";
import type { JobQuestions } from "../why-jobs.ts";

export interface WhyFlags {
  pid?: number;
  duration?: number;
}

/** With what it is about. */
type Answered = Answer & { id?: string; name?: string; file?: string; pid?: number };

function print(settings: Settings, answers: readonly Answered[], withTitles: boolean): void {
  const output = new Output(settings);
  if (settings.json) output.json({ answers });
  for (const [at, answer] of settings.json ? [] : answers.entries()) {
    const [headline, ...rest] = answerFacts(answer);
    if (at > 0) output.line();
    if (withTitles) output.line(answer.file ?? `${answer.id}  ${answer.name}`, "muted");
    output.line(headline?.value, headline?.tone);
    output.facts(rest, "  ");
  }
}

const jobs = async (settings: Settings): Promise<JobQuestions> =>
  new (await import("../why-jobs.ts")).JobQuestions(settings);

/** A file that is there goes before an id, which may be given by its start or end. */
async function answerFor(what: string, settings: Settings, seconds: number): Promise<Answered> {
  if (!/^[a-z\d]+$/.test(what) || statSync(what, { throwIfNoEntry: false })?.isFile())
    return { file: what, ...(await explainFile(what, new RecordStore(settings.stateDir), settings.sampler.sysroot)) };
  const questions = await jobs(settings);
  return questions.answer(matchId(what, questions.ids(), "job or file"), seconds);
}

export async function why(settings: Settings, given: string[], { pid, duration }: WhyFlags): Promise<number> {
  if (settings.replay !== null)
    throw new UserError("A replay has no job to explain. Give the job's log: gpubench-tui why FILE");
  if (pid !== undefined && given.length > 0)
    throw new UserError("Give one thing to explain: an id, files or --pid PID.");
  if (pid !== undefined && settings.sampler.sysroot !== "/")
    throw new UserError("Under --sysroot, a PID is not one of this machine's. Leave that out.");
  const output = new Output(settings);
  const seconds = duration === undefined ? WATCH_SECONDS : duration / 1000;
  const answers: Answered[] = [];
  let status: number = EXIT.done;
  if (pid !== undefined) {
    output.transient(`Watching PID ${pid} for ${formatSeconds(seconds)}.`);
    answers.push({
      pid,
      ...(await explainProcess(pid, settings.sampler, seconds).finally(() => output.transient(null))),
    });
  }
  const isAll = pid === undefined && given.length === 0;
  if (isAll) answers.push(...(await (await jobs(settings)).troubled()));
  for (const what of given) {
    try {
      answers.push(await answerFor(what, settings, seconds));
    } catch (error) {
      // One bad file among many leaves the others' answers standing.
      if (!(error instanceof UserError) || given.length === 1) throw error;
      output.warn(messageOf(error));
      status = error.exitStatus;
    }
  }
  print(settings, answers, isAll || given.length > 1);
  if (isAll && answers.length === 0 && !settings.json)
    output.line("None of your jobs is stuck, or failed in the last day. For any other, give its log or --pid.");
  return status;
}
