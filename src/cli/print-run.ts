import { deviceLabel, shortName } from "../core/device.ts";
import type { Compared } from "../core/pairing.ts";
import type { Result } from "../core/result.ts";
import type { SpeedUpCurve } from "../core/speed-up.ts";
import { describePair, unpairedFacts } from "../text/comparison.ts";
import { figureFacts, jobTitle, outcome, STATUS_TONE } from "../text/result.ts";
import { speedCharts } from "../text/speed-charts.ts";
import { describeSpeedUp } from "../text/speed-up.ts";
import { sizeChartLines } from "../ui/figures/size-chart.ts";
import type { Output } from "./output.ts";

export function printResult(output: Output, result: Result, host?: string): void {
  const where = `${deviceLabel(result.device)} (${shortName(result.device.name)}, ${result.engine})`;
  const reason = result.reason ? [{ label: "Reason", value: result.reason }] : [];
  output.section({
    title: `${jobTitle(result)} on ${host ? `${host} ` : ""}${where}: ${outcome(result)}`,
    tone: STATUS_TONE[result.status],
    facts: [...reason, ...figureFacts(result), { label: "Id", value: result.id }],
  });
}

export function printSpeedUp(output: Output, curve: SpeedUpCurve, host?: string): void {
  const { title, facts } = describeSpeedUp(curve);
  output.section({ title: host ? `${host}: ${title}` : title, facts });
}

export function printLatencyCharts(output: Output, results: readonly Result[]): void {
  const { sizeCharts } = speedCharts(results.filter(({ llm, serving }) => llm ?? serving));
  for (const chart of sizeCharts.filter(({ time }) => time))
    output.lines([...sizeChartLines(chart, output.columns).slice(1), []]);
}

export function printCompared(output: Output, { pairs, unpaired }: Compared): void {
  for (const pair of pairs) output.section(describePair(pair));
  if (unpaired.length === 0) return;
  output.line("With no partner", "warn");
  output.facts(unpairedFacts(unpaired), "  ");
}
