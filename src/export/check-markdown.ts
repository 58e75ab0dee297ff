// A health check in Markdown: the answer, and then the evidence for a provider.
import type { Result } from "../core/result.ts";
import { printable } from "../core/strings.ts";
import { formatWhole } from "../core/units.ts";
import { verdictLine } from "../text/check.ts";
import { allFindings, gpuTable, identityTable, pairMatrix, problemFacts } from "../text/check-report.ts";
import type { Report } from "./format.ts";
import { factTable, plain, textTable } from "./markdown-parts.ts";
import { burnsOf, checkCaption, shortTime } from "./report-text.ts";

const BARS = "▁▂▃▄▅▆▇█";
const MOST_BARS = 24;
const CHARTED = [
  ["Power", "powerWatts", " W"],
  ["Temperature", "temperatureCelsius", "°C"],
  ["Clock", "clockMhz", " MHz"],
] as const;

export function checkBlocks({ check }: Report): string[] {
  if (!check) return [];
  const [pairs, problems] = [pairMatrix(check), problemFacts(check)];
  return [
    `## Health check of ${plain(check.host ?? "this machine")}, ${shortTime(check.finishedAt)} UTC`,
    plain(verdictLine(check).text),
    ...(check.devices.length > 0 ? [textTable(gpuTable(check))] : []),
    ...(pairs ? [`${plain(pairs.title)}:`, textTable(pairs)] : []),
    ...(problems.length > 0 ? [factTable(problems, "Rule", "Finding")] : []),
  ];
}

function sparkline({ detail: { timeline } }: Result, [, reading, unit]: (typeof CHARTED)[number]): string {
  const values = timeline.flatMap((point) => point[reading] ?? []);
  if (values.length === 0) return "not read";
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const bars = timeline
    .filter((_, at) => at % Math.ceil(timeline.length / MOST_BARS) === 0)
    .map(({ [reading]: value }) => (value === null ? "·" : BARS[Math.round((7 * value) / (high || 1))]));
  return `${bars.join("")} ${low < high ? `${Math.round(low)} to ` : ""}${formatWhole(high, unit)}`;
}

export function checkEvidence({ check, results }: Report): string[] {
  if (!check) return [];
  const rows = burnsOf(results).map(({ title, result }) => [title, ...CHARTED.map((each) => sparkline(result, each))]);
  return [
    plain(checkCaption(check)),
    ...(check.devices.length > 0 ? ["## The cards", textTable(identityTable(check))] : []),
    // Indented, so that no line can end the block.
    ...(check.kernelLog.length > 0
      ? ["## Kernel log", check.kernelLog.map((line) => `    ${printable(line)}`).join("\n")]
      : []),
    ...(rows.length > 0
      ? ["## Under load", textTable({ headings: ["Burn", ...CHARTED.map(([title]) => title)], rows })]
      : []),
    "## Every finding",
    ...allFindings(check).flatMap(({ title, facts }) => [`### ${plain(title)}`, factTable(facts, "Rule", "Finding")]),
  ];
}
