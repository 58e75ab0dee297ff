import type { CheckReport, FleetReport } from "../core/check.ts";
import { verdictLine } from "../text/check.ts";
import { allFindings, gpuTable, pairMatrix, problemFacts } from "../text/check-report.ts";
import { formatTime } from "../text/facts.ts";
import { fleetLines, fleetTable } from "../text/fleet-check.ts";
import type { Output } from "./output.ts";

/** `earlier` is the last check that loaded this machine, which a passive one must not hide. */
export function printCheck(
  output: Output,
  report: CheckReport,
  { all = false, earlier }: { all?: boolean; earlier?: CheckReport | null } = {},
): void {
  const [gpus, pairs, problems] = [gpuTable(report), pairMatrix(report), all ? [] : problemFacts(report)];
  if (gpus.rows.length > 0) {
    output.table(gpus.headings, gpus.rows);
    output.line();
  }
  if (pairs) {
    output.line(pairs.title, "muted");
    output.table(pairs.headings, pairs.rows);
    output.line();
  }
  if (all) for (const section of allFindings(report)) output.section(section);
  if (problems.length > 0) {
    output.facts(problems);
    output.line();
  }
  if (earlier) {
    const { text, tone } = verdictLine(earlier);
    output.line(`The last check under load, ${formatTime(earlier.finishedAt)}: ${text.replace(/^.*?: /, "")}`, tone);
  }
  if (!report.passive) output.line(`Finished ${formatTime(report.finishedAt)}, id ${report.id}`, "muted");
  const { text, tone } = verdictLine(report);
  output.line(text, tone);
}

export function printFleetCheck(output: Output, report: FleetReport): void {
  const { headings, rows } = fleetTable(report);
  output.table(headings, rows);
  output.line();
  for (const { text, tone } of fleetLines(report)) output.line(text, tone);
}
