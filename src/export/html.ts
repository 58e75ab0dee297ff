// One page that needs no script and fetches nothing.

import type { Comparison } from "../core/pairing.ts";
import type { Result } from "../core/result.ts";
import { joined } from "../core/strings.ts";
import { comparisonHeadline, comparisonTable, unpairedFacts } from "../text/comparison.ts";
import { facts } from "../text/facts.ts";
import { figureFacts, orderFacts, outcome, STATUS_TONE } from "../text/result.ts";
import { runnerLabel } from "../text/speed-charts.ts";
import { burnCharts, checkPart } from "./check-html.ts";
import { svgOf } from "./draw/figure.ts";
import { type Content, type Markup, markup } from "./draw/markup.ts";
import { ratioFigure } from "./draw/rows.ts";
import { speedFigures } from "./draw/speed-figures.ts";
import { timelineFigures } from "./draw/timelines.ts";
import type { Format, Report } from "./format.ts";
import { factList, htmlTable } from "./html-parts.ts";
import { STYLE } from "./html-style.ts";
import { hostOf, machines, overview, remarks, reportTitle, runTitle, shortTime, tableColumns } from "./report-text.ts";

function comparisonPart(comparison: Comparison): Markup {
  const { a, b, compared } = comparison;
  const { text, tone } = comparisonHeadline(compared, a, b);
  const alone = unpairedFacts(compared.unpaired);
  return markup`<p class="verdict ${tone}">${text}</p>${compared.pairs.length > 0 && htmlTable(comparisonTable(compared))}
${ratioFigure(comparison).map((figure) => markup`<figure>${svgOf(figure)}</figure>`)}
${alone.length > 0 && markup`<h3>With no partner</h3>${factList(alone)}`}`;
}

function chartsPart(results: readonly Result[]): Content {
  const { figures, notes } = speedFigures(results);
  const drawn = figures.map((figure) => markup`<figure>${svgOf(figure)}</figure>\n`);
  return (
    figures.length > 0 && markup`<h2>Speed</h2>${drawn}${notes.map((note) => markup`<p class="warn">${note}</p>`)}`
  );
}

function tablePart(results: readonly Result[]): Markup {
  const columns = tableColumns(results);
  const rows = results.map((result, at) => {
    const cells = columns.map(({ title, number, cell }) => {
      const tone = title === "Result" && result.status !== "ok" && STATUS_TONE[result.status];
      const content = title === "Workload" ? markup`<a href="#run-${at + 1}">${cell(result)}</a>` : cell(result);
      return markup`<td class="${number ? "number" : tone}">${content}</td>`;
    });
    const remark = remarks(result);
    return markup`<tr>${cells}</tr>${remark && markup`<tr class="remark muted"><td colspan="${columns.length}">${remark}</td></tr>`}\n`;
  });
  const head = columns.map(({ title, number }) => markup`<th class="${number && "number"}">${title}</th>`);
  return markup`<h2>Results</h2><div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>${rows}</tbody></table></div>`;
}

function runPart(result: Result, at: number): Markup {
  const { device, status } = result;
  const all = [
    ...orderFacts(result),
    ...facts([
      ["Card", device.kind === "gpu" && joined([...new Set([device.id, device.pciAddress])], " at ")],
      ["Reason", result.reason, STATUS_TONE[status]],
    ]),
    ...figureFacts(result),
    { label: "Finished", value: `${shortTime(result.finishedAt)} UTC on ${hostOf(result)}, id ${result.id}` },
  ];
  return markup`<section id="run-${at + 1}"><h3>${runTitle(result)} on ${runnerLabel(result)}: <span class="${status !== "ok" && STATUS_TONE[status]}">${outcome(result)}</span></h3>
${factList(all)}${timelineFigures(result).map((figure) => svgOf(figure))}</section>\n`;
}

function page(report: Report): Markup {
  const { results, check, comparison } = report;
  const all = machines(results);
  const title = joined([reportTitle(report), all.length === 1 ? all[0]?.name : all.length === 0 && check?.host], ": ");
  const runs = markup`${tablePart(results)}<h2>Each run</h2>
<p class="muted">The shaded part of a timeline is the time that was measured. A gap is a reading that was missed.</p>${results.map(runPart)}`;
  const machineParts = all.map(({ name, facts: own }) => markup`<h2>Machine: ${name}</h2>${factList(own)}`);
  const parts = report.ofCheck
    ? [checkPart(check), burnCharts(results), machineParts]
    : [
        comparison && comparisonPart(comparison),
        machineParts,
        !comparison && markup`<h2>Health check</h2>${checkPart(check)}`,
        chartsPart(results),
        results.length > 0 && runs,
      ];
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}</title><style>${STYLE}</style></head>
<body><h1>${title}</h1>${overview(report) && markup`<p class="muted">${overview(report)}</p>`}
${parts}
<footer>Made by gpubench-tui. A step's time is the median of its samples, after warm-up. A run whose answer was wrong has no speed.</footer>
</body></html>
`;
}

export const html: Format = {
  name: "html",
  extensions: [".html", ".htm"],
  kind: "picture",
  compares: true,
  mostResults: 500,
  detailed: true,
  showsCheck: true,
  write: (report) => Buffer.from(page(report).source),
};
