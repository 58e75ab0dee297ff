import { EXIT, UserError } from "../../core/errors.ts";
import type { Result } from "../../core/result.ts";
import { formatSeconds } from "../../core/units.ts";
import { reportFacts } from "../../profile/describe.ts";
import { type Recorded, record, recordRunning, WATCH_MS } from "../../profile/record.ts";
import { type Report, reportOf } from "../../profile/report.ts";
import { resultOf } from "../../profile/result.ts";
import { timelineRows } from "../../profile/timeline.ts";
import { diagnosisFacts } from "../../text/diagnosis.ts";
import { keepProfile } from "../keep-profile.ts";
import { Output } from "../output.ts";
import { requireWritable, type Settings } from "../settings.ts";

/** What a timeline's row needs beside its chart. */
const MARGIN_COLUMNS = 34;

export interface ProfileFlags {
  pySpy: boolean;
  interval?: number;
  pid?: number;
  duration?: number;
}

function printReadings(output: Output, report: Report): void {
  const rows = timelineRows(report, Math.max(20, Math.min(100, output.columns - MARGIN_COLUMNS)), output.unicode);
  output.facts(reportFacts(report));
  if (rows.length > 0) output.line();
  output.table(["", "", ""], rows);
}

/** Stores the result, and prints the document or else the figures and the diagnoses. */
function present(settings: Settings, result: Result, document: object, print: (output: Output) => void): void {
  const problem = keepProfile(settings, result);
  // Like `time`, it leaves stdout to a command that it ran.
  const output = new Output(
    settings,
    settings.json || result.command?.exitCode == null ? process.stdout : process.stderr,
  );
  if (settings.json) output.json({ id: problem ? null : result.id, ...document });
  else {
    output.line();
    print(output);
    for (const [headline, ...rest] of result.diagnoses?.map(diagnosisFacts) ?? []) {
      output.line();
      output.line(headline?.value, headline?.tone);
      for (const { label, value } of rest) output.line(label ? `${label}: ${value}` : `  ${value}`);
    }
    if (!problem) output.remark(`\`gpubench-tui show ${result.id}\` prints this again.`);
  }
  if (problem) output.warn(problem);
}

function presentRecorded(settings: Settings, recorded: Recorded): number {
  const report = reportOf(recorded);
  // Set first, so that it holds even if the reader of our output has gone.
  process.exitCode = report.exitCode ?? EXIT.done;
  present(settings, resultOf(report, recorded.snapshot), report, (output) => printReadings(output, report));
  return process.exitCode;
}

async function watch(settings: Settings, pid: number, flags: ProfileFlags): Promise<number> {
  const { pySpy, interval: intervalMs, duration: durationMs = WATCH_MS } = flags;
  const stopping = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopping.abort());
  const recording = recordRunning(pid, { intervalMs, pySpy, durationMs, stop: stopping.signal });
  const output = new Output(settings);
  output.transient(`Watching PID ${pid} for ${formatSeconds(durationMs / 1000)}. Ctrl-C gives the report sooner.`);
  return presentRecorded(settings, await recording.finally(() => output.transient(null)));
}

async function run(settings: Settings, command: string[], { pySpy, interval }: ProfileFlags): Promise<number> {
  requireWritable(settings);
  const typed = process.argv.slice(-command.length);
  if (command[0] === "" || command.some((word, at) => word !== typed[at])) {
    throw new UserError("Put our options first, then --, then the command: gpubench-tui profile -- python train.py -v");
  }
  return presentRecorded(
    settings,
    await record(command, { intervalMs: interval, outputToStderr: settings.json, pySpy }),
  );
}

export function profile(settings: Settings, args: string[], flags: ProfileFlags): Promise<number> {
  const { pid, duration } = flags;
  if (settings.replay !== null) throw new UserError("A replay has no program to profile. Leave out --replay.");
  if (duration !== undefined && pid === undefined)
    throw new UserError("--duration is for --pid. A command is watched until it ends.");
  if ((pid === undefined) === (args.length === 0))
    throw new UserError("Give one thing to profile: -- COMMAND, --pid PID or --trace FILE.");
  return pid === undefined ? run(settings, args, flags) : watch(settings, pid, flags);
}
