import { formatNumber } from "../core/units.ts";
import { comparisonHeadline, comparisonTable, unpairedFacts } from "../text/comparison.ts";
import { speedCharts } from "../text/speed-charts.ts";
import { checkBlocks, checkEvidence } from "./check-markdown.ts";
import type { Format, Report } from "./format.ts";
import { factTable, plain, table, textTable } from "./markdown-parts.ts";
import { machines, overview, remarks, reportTitle, tableColumns } from "./report-text.ts";

function comparisonBlocks({ comparison }: Report): string[] {
  if (!comparison) return [];
  const { a, b, compared } = comparison;
  const alone = unpairedFacts(compared.unpaired);
  return [
    `**Verdict:** ${plain(comparisonHeadline(compared, a, b).text)}`,
    ...(compared.pairs.length > 0 ? [textTable(comparisonTable(compared))] : []),
    ...(alone.length > 0 ? ["## With no partner", factTable(alone, "Side", "Run")] : []),
  ];
}

function speedBlocks({ results }: Report): string[] {
  const { bars, barCharts, notes } = speedCharts(results);
  const speedUps = {
    headings: ["Workload", "Device", ">Speed-up"],
    rows: bars.map(({ title, label, speedUp }) => [title, label, `${formatNumber(speedUp)}×`]),
  };
  const blocks = [
    ...(bars.length > 0 ? ["## Speed-up over the CPU", textTable(speedUps)] : []),
    ...barCharts.flatMap(({ kind, title, columns, rows }) => [
      `## ${plain(title)}`,
      textTable({
        headings: [kind === "tags" ? "Tag" : "Batch", ...columns.map(({ name }) => `>${name}`)],
        rows: rows.map(({ label, best, cells }) => [best ? `${label} (best)` : label, ...cells]),
      }),
    ]),
  ];
  return blocks.length > 0 ? [...blocks, ...notes.map(plain)] : [];
}

export const markdown: Format = {
  name: "md",
  extensions: [".md", ".markdown"],
  kind: "data",
  compares: true,
  mostResults: 20_000,
  showsCheck: true,
  write(report) {
    const { results, check } = report;
    const remarked = results.some((result) => remarks(result) !== "");
    const columns = [...tableColumns(results), ...(remarked ? [{ title: "Remarks", cell: remarks }] : [])];
    const rows = results.map((result) => columns.map(({ cell }) => cell(result)));
    const machineBlocks = machines(results).flatMap(({ name, facts }) => [
      `## Machine: ${plain(name)}`,
      factTable(facts, "Part", "What"),
    ]);
    const blocks =
      report.ofCheck && check
        ? [
            "# Health check",
            plain(overview(report)),
            ...checkBlocks(check),
            ...checkEvidence(check, results),
            ...machineBlocks,
          ]
        : [
            `# ${reportTitle(report)}`,
            plain(overview(report)),
            ...comparisonBlocks(report),
            ...machineBlocks,
            ...(check ? ["## Health check", ...checkBlocks(check)] : []),
            ...speedBlocks(report),
            ...(results.length > 0 ? ["## Results", table(columns, rows)] : []),
          ];
    return Buffer.from(`${blocks.filter(Boolean).join("\n\n")}\n`);
  },
};
