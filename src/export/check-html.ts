// A health check in a page: the answer, and then the evidence for a provider.
import type { CheckReport } from "../core/check.ts";
import type { Result } from "../core/result.ts";
import { verdictLine } from "../text/check.ts";
import { type CheckBlock, checkLayout } from "../text/check-layout.ts";
import { svgOf } from "./draw/figure.ts";
import { type Content, type Markup, markup } from "./draw/markup.ts";
import { timelineFigures } from "./draw/timelines.ts";
import { factList, htmlTable } from "./html-parts.ts";
import { burnsOf, checkCaption } from "./report-text.ts";

function blockOf(block: CheckBlock): Markup {
  const body =
    block.kind === "table"
      ? htmlTable(block.table)
      : block.kind === "findings"
        ? factList(block.facts)
        : markup`<pre class="scroll">${block.lines.join("\n")}</pre>`;
  return markup`${block.title && markup`<h3 class="${block.tone}">${block.title}</h3>`}${body}\n`;
}

export function checkPart(check: CheckReport | null): Markup {
  if (!check) return markup`<p class="muted">This report has none, and does not judge the GPUs' health.</p>`;
  const { text, tone } = verdictLine(check);
  const { summary, evidence, everyFinding } = checkLayout(check);
  return markup`<p class="verdict ${tone}">${text}</p>
<p class="muted">${checkCaption(check)}</p>
${[...summary, ...evidence].map(blockOf)}<details><summary>Every finding</summary>${everyFinding.map(blockOf)}</details>`;
}

export function burnCharts(results: readonly Result[]): Content {
  const burns = burnsOf(results);
  const all = burns.map(({ result }) => result);
  const sections = burns.map(
    ({ title, result }) =>
      markup`<section><h3>${title}</h3>${timelineFigures(result, all).map((figure) => svgOf(figure))}</section>\n`,
  );
  return (
    sections.length > 0 &&
    markup`<h2>Under load</h2><p class="muted">Like charts share one scale. The shaded part is the time that was measured.</p>${sections}`
  );
}
