import { printable } from "../core/strings.ts";
import { formatNumber } from "../core/units.ts";
import { checkHeadline, checkSections } from "../text/check.ts";
import type { Fact } from "../text/facts.ts";
import { speedCharts } from "../text/speed-charts.ts";
import type { Format, Report } from "./format.ts";
import { type Column, machines, overview, remarks, shortTime, tableColumns } from "./report-text.ts";

/** Outside text never starts a line, so only what is markup within one is escaped, and what GitHub turns into links. */
const plain = (text: string): string =>
  printable(text).replace(/[\\`*_[\]<>|&~#$@]|:(?=\S)(?!\d\d\b)|(?<=www)\./gi, "\\$&");

function table(columns: readonly Omit<Column, "cell">[], rows: readonly string[][]): string {
  const rule = columns.map(({ number }) => (number ? "--:" : "---"));
  const lines = [columns.map(({ title }) => title), rule, ...rows.map((row) => row.map(plain))];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

const factTable = (facts: readonly Fact[], first: string, second: string): string =>
  table(
    [{ title: first }, { title: second }],
    facts.map(({ label, value }) => [label, value]),
  );

function checkBlocks({ check }: Report): string[] {
  if (!check) return [];
  return [
    `## Health check of ${plain(check.host ?? "this machine")}, ${shortTime(check.finishedAt)} UTC`,
    plain(checkHeadline({ status: "finished", id: check.id, report: check }).text),
    ...checkSections(check).flatMap(({ title, facts }) => [`### ${plain(title)}`, factTable(facts, "Rule", "Finding")]),
  ];
}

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
    const blocks = [
      "# Benchmark report",
      plain(overview(report)),
      ...machines(results).flatMap(({ name, facts }) => [
        `## Machine: ${plain(name)}`,
        factTable(facts, "Part", "What"),
      ]),
      ...checkBlocks(report),
      ...speedBlocks(report),
      ...(results.length > 0 ? ["## Results", table(columns, rows)] : []),
    ];
    return Buffer.from(`${blocks.join("\n\n")}\n`);
  },
};
