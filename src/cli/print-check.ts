import type { CheckReport, FleetReport } from "../core/check.ts";
import { checkHeadline, checkSections } from "../text/check.ts";
import { formatTime } from "../text/facts.ts";
import { fleetLines, fleetTable } from "../text/fleet-check.ts";
import type { Output } from "./output.ts";

export function printCheck(output: Output, report: CheckReport): void {
  for (const section of checkSections(report)) output.section(section);
  output.line(`Finished ${formatTime(report.finishedAt)}, id ${report.id}`, "muted");
  const { text, tone } = checkHeadline({ status: "finished", id: report.id, report });
  output.line(text, tone);
}

export function printFleetCheck(output: Output, report: FleetReport): void {
  const { headings, rows } = fleetTable(report);
  output.table(headings, rows);
  output.line();
  for (const { text, tone } of fleetLines(report)) output.line(text, tone);
}
