import { UserError } from "../../core/errors.ts";
import { reportFacts } from "../../profile/describe.ts";
import { record } from "../../profile/record.ts";
import { type Report, reportOf } from "../../profile/report.ts";
import { timelineRows } from "../../profile/timeline.ts";
import { Output } from "../output.ts";
import { requireWritable, type Settings } from "../settings.ts";

/** Finer than elsewhere, to show the gaps between a GPU's bursts of work. */
const INTERVAL_MS = 250;
/** What a timeline's row needs beside its chart. */
const MARGIN_COLUMNS = 34;

function print(report: Report, settings: Settings): void {
  // Like `time`, it leaves stdout to the command.
  const output = new Output(settings, process.stderr);
  const width = Math.max(20, Math.min(100, (process.stderr.columns || 80) - MARGIN_COLUMNS));
  const rows = timelineRows(report, width, output.unicode);
  output.line();
  output.facts(reportFacts(report));
  if (rows.length > 0) output.line();
  output.table(["", "", ""], rows);
  for (const { kind, message, evidence, advice } of report.diagnoses) {
    output.line();
    output.line(message, kind === "throttled" || kind === "leaking" ? "bad" : "warn");
    for (const line of advice ? [...evidence, advice] : evidence) output.line(`  ${line}`);
  }
}

export async function profile(
  settings: Settings,
  command: string[],
  { pySpy, interval = INTERVAL_MS }: { pySpy: boolean; interval?: number },
): Promise<number> {
  requireWritable(settings);
  const typed = process.argv.slice(-command.length);
  if (command[0] === "" || command.some((word, at) => word !== typed[at])) {
    throw new UserError("Put our options first, then --, then the command: gpubench-tui profile -- python train.py -v");
  }
  const report = reportOf(await record(command, { intervalMs: interval, outputToStderr: settings.json, pySpy }));
  // Set first, so that it holds even if the reader of our output has gone.
  process.exitCode = report.exitCode;
  if (settings.json) new Output(settings).json(report);
  else print(report, settings);
  return report.exitCode;
}
