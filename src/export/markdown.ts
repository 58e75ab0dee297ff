import { formatNumber } from "../core/units.ts";
import { speedCharts } from "../text/speed-charts.ts";
import { checkBlocks, checkEvidence } from "./check-markdown.ts";
import type { Format, Report } from "./format.ts";
import { factTable, plain, table } from "./markdown-parts.ts";
import { machines, overview, remarks, tableColumns } from "./report-text.ts";

function speedBlocks({ results }: Report): string[] {
  const { bars, notes } = speedCharts(results);
  if (bars.length === 0) return [];
  const columns = [{ title: "Workload" }, { title: "Device" }, { title: "Speed-up", number: true as const }];
  const rows = bars.map(({ title, label, speedUp }) => [title, label, `${formatNumber(speedUp)}×`]);
  return ["## Speed-up over the CPU", table(columns, rows), ...notes.map(plain)];
}

export const markdown: Format = {
  name: "md",
  extensions: [".md", ".markdown"],
  kind: "data",
  mostResults: 20_000,
  showsCheck: true,
  write(report) {
    const { results } = report;
    const remarked = results.some((result) => remarks(result) !== "");
    const columns = [...tableColumns(results), ...(remarked ? [{ title: "Remarks", cell: remarks }] : [])];
    const rows = results.map((result) => columns.map(({ cell }) => cell(result)));
    const machineBlocks = machines(results).flatMap(({ name, facts }) => [
      `## Machine: ${plain(name)}`,
      factTable(facts, "Part", "What"),
    ]);
    const blocks = report.ofCheck
      ? ["# Health check", plain(overview(report)), ...checkBlocks(report), ...checkEvidence(report), ...machineBlocks]
      : [
          "# Benchmark report",
          plain(overview(report)),
          ...machineBlocks,
          ...checkBlocks(report),
          ...speedBlocks(report),
          ...(results.length > 0 ? ["## Results", table(columns, rows)] : []),
        ];
    return Buffer.from(`${blocks.join("\n\n")}\n`);
  },
};
