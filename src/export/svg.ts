import { joined } from "../core/strings.ts";
import { comparisonHeadline } from "../text/comparison.ts";
import { HOW_TO_CHART, MOST } from "../text/speed-charts.ts";
import { heading, paragraph, stacked, svgOf } from "./draw/figure.ts";
import { ratioFigure } from "./draw/rows.ts";
import { speedFigures } from "./draw/speed-figures.ts";
import type { Format, Report } from "./format.ts";
import { machines, overview, reportTitle } from "./report-text.ts";

const MARGIN = 24;
const MOST_MACHINES = 4;

export function chartsSvg(report: Report): string {
  const { figures, notes } = speedFigures(report.results);
  const all = machines(report.results);
  const described = all.slice(0, MOST_MACHINES).map(({ name, facts }) => {
    const parts = facts.filter(({ label }) => label === "GPUs" || label === "CPU");
    return joined([name, ...parts.map(({ label, value }) => `${label}: ${value}`)], " · ");
  });
  const { comparison } = report;
  const words = [
    ...(comparison ? [comparisonHeadline(comparison.compared, comparison.a, comparison.b).text] : []),
    overview(report),
    ...described,
    ...(all.length > MOST_MACHINES ? [`${all.length} machines in all.`] : []),
  ];
  const empty = figures.length === 0 ? [`There is no time to chart. Try: ${HOW_TO_CHART}`] : [];
  const top = stacked([heading(reportTitle(report)), ...words.map((each) => paragraph(each))]);
  const foot = stacked([...empty, ...notes].map((each) => paragraph(each)));
  return `${svgOf(stacked([top, ...(comparison ? ratioFigure(comparison) : []), ...figures, foot], 14), MARGIN).source}\n`;
}

export const svg: Format = {
  name: "svg",
  extensions: [".svg"],
  kind: "picture",
  compares: true,
  mostResults: MOST.results,
  write: (report) => Buffer.from(chartsSvg(report)),
};
