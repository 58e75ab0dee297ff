// A health check in a page: the answer, and then the evidence for a provider.
import type { CheckReport } from "../core/check.ts";
import type { Result } from "../core/result.ts";
import { verdictLine } from "../text/check.ts";
import { allFindings, gpuTable, identityTable, pairMatrix, problemFacts } from "../text/check-report.ts";
import { svgOf } from "./draw/figure.ts";
import { type Content, type Markup, markup } from "./draw/markup.ts";
import { timelineFigures } from "./draw/timelines.ts";
import { factList, htmlTable } from "./html-parts.ts";
import { burnsOf, checkCaption } from "./report-text.ts";

export function checkPart(check: CheckReport | null): Markup {
  if (!check)
    return markup`<h2>Health check</h2><p class="muted">This report has none, and does not judge the GPUs' health.</p>`;
  const { text, tone } = verdictLine(check);
  const [pairs, any] = [pairMatrix(check), check.devices.length > 0];
  const sections = allFindings(check).map(
    ({ title, tone, facts }) => markup`<h3 class="${tone}">${title}</h3>${factList(facts)}`,
  );
  return markup`<h2>Health check</h2><p class="verdict ${tone}">${text}</p>
<p class="muted">${checkCaption(check)}</p>
${any && htmlTable(gpuTable(check))}
${pairs && markup`<h3>${pairs.title}</h3>${htmlTable(pairs)}`}
${factList(problemFacts(check))}
${any && markup`<h3>The cards</h3>${htmlTable(identityTable(check))}`}
${check.kernelLog.length > 0 && markup`<h3>Kernel log</h3><pre class="scroll">${check.kernelLog.join("\n")}</pre>`}
<details><summary>Every finding</summary>${sections}</details>`;
}

export function burnCharts(results: readonly Result[]): Content {
  const sections = burnsOf(results).map(
    ({ title, result }) =>
      markup`<section><h3>${title}</h3>${timelineFigures(result).map((figure) => svgOf(figure))}</section>\n`,
  );
  return (
    sections.length > 0 &&
    markup`<h2>Under load</h2><p class="muted">The shaded part is the time that was measured.</p>${sections}`
  );
}
