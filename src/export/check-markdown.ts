// A health check in Markdown: the answer, and then the evidence for a provider.
import type { CheckReport } from "../core/check.ts";
import type { Result } from "../core/result.ts";
import { printable } from "../core/strings.ts";
import { formatWhole } from "../core/units.ts";
import { verdictLine } from "../text/check.ts";
import { type CheckBlock, checkLayout } from "../text/check-layout.ts";
import { factTable, plain, textTable } from "./markdown-parts.ts";
import { burnsOf, checkCaption } from "./report-text.ts";

const BARS = "▁▂▃▄▅▆▇█";
const MOST_BARS = 24;
const CHARTED = [
  ["Power", "powerWatts", " W"],
  ["Temperature", "temperatureCelsius", "°C"],
  ["Clock", "clockMhz", " MHz"],
] as const;

function blockOf(block: CheckBlock): string[] {
  const title = block.title ? [`### ${plain(block.title)}`] : [];
  if (block.kind === "table") return [...title, textTable(block.table)];
  if (block.kind === "findings") return [...title, factTable(block.facts, "Rule", "Finding")];
  // Indented, so that no line can end the block.
  return [...title, block.lines.map((line) => `    ${printable(line)}`).join("\n")];
}

export function checkBlocks(check: CheckReport): string[] {
  return [plain(verdictLine(check).text), plain(checkCaption(check)), ...checkLayout(check).summary.flatMap(blockOf)];
}

/** Its bars are on the scale of `all`, so that a slow card looks slow. */
function sparkline(own: Result, all: readonly Result[], [, reading, unit]: (typeof CHARTED)[number]): string {
  const valuesOf = ({ detail }: Result): number[] => detail.timeline.flatMap((point) => point[reading] ?? []);
  const [values, { timeline }] = [valuesOf(own), own.detail];
  if (values.length === 0) return "not read";
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const top = Math.max(...all.map((result) => Math.max(...valuesOf(result)))) || 1;
  const bars = timeline
    .filter((_, at) => at % Math.ceil(timeline.length / MOST_BARS) === 0)
    .map(({ [reading]: value }) => (value === null ? "·" : BARS[Math.round((7 * value) / top)]));
  return `${bars.join("")} ${low < high ? `${Math.round(low)} to ` : ""}${formatWhole(high, unit)}`;
}

export function checkEvidence(check: CheckReport, results: readonly Result[]): string[] {
  const { evidence, everyFinding } = checkLayout(check);
  const burns = burnsOf(results);
  const all = burns.map(({ result }) => result);
  const rows = burns.map(({ title, result }) => [title, ...CHARTED.map((each) => sparkline(result, all, each))]);
  return [
    ...evidence.flatMap(blockOf),
    ...(rows.length > 0
      ? ["## Under load", textTable({ headings: ["Burn", ...CHARTED.map(([title]) => title)], rows })]
      : []),
    "## Every finding",
    ...everyFinding.flatMap(blockOf),
  ];
}
