import type { CheckReport, FleetReport } from "../core/check.ts";
import { verdictLine } from "../text/check.ts";
import { checkLayout } from "../text/check-layout.ts";
import { formatTime } from "../text/facts.ts";
import { fleetLines, fleetTable } from "../text/fleet-check.ts";
import type { Output } from "./output.ts";

/** `earlier` is the last check that loaded this machine, which a passive one must not hide. */
export function printCheck(
  output: Output,
  report: CheckReport,
  { all = false, earlier }: { all?: boolean; earlier?: CheckReport | null } = {},
): void {
  const { summary, everyFinding } = checkLayout(report);
  for (const block of all ? [...summary.filter(({ kind }) => kind !== "findings"), ...everyFinding] : summary) {
    if (block.title) output.line(block.title, block.tone ?? "muted");
    if (block.kind === "table") output.table(block.table.headings, block.table.rows);
    if (block.kind === "findings") output.facts(block.facts, block.title ? "  " : "");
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
