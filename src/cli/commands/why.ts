import { EXIT, messageOf, UserError } from "../../core/errors.ts";
import { formatSeconds } from "../../core/units.ts";
import type { Answer } from "../../core/why.ts";
import { RecordStore } from "../../record/store.ts";
import { answerFacts } from "../../text/why.ts";
import { explainFile } from "../../why/explain-file.ts";
import { explainProcess, WATCH_SECONDS } from "../../why/explain-process.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";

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
  for (const file of given) {
    try {
      answers.push({
        file,
        ...(await explainFile(file, new RecordStore(settings.stateDir), settings.sampler.sysroot)),
      });
    } catch (error) {
      // One bad file among many leaves the others' answers standing.
      if (!(error instanceof UserError) || given.length === 1) throw error;
      output.warn(messageOf(error));
      status = error.exitStatus;
    }
  }
  print(settings, answers, given.length > 1);
  return status;
}
