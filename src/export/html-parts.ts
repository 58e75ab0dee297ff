import { cellOf, type Fact, type TextTable } from "../text/facts.ts";
import { type Markup, markup } from "./draw/markup.ts";

export function factList(all: readonly Fact[]): Markup {
  return markup`<dl>${all.map(({ label, value, tone }) => markup`<dt>${label}</dt><dd class="${tone}">${value}</dd>`)}</dl>\n`;
}

export function htmlTable({ headings, rows }: TextTable): Markup {
  const aligned = (at: number): string => (headings[at]?.startsWith(">") ? "number" : "");
  const head = headings.map((heading, at) => markup`<th class="${aligned(at)}">${heading.replace(/^>/, "")}</th>`);
  const body = rows.map(
    (row) =>
      markup`<tr>${row.map(cellOf).map(({ text, tone }, at) => markup`<td class="${tone ?? aligned(at)}">${text}</td>`)}</tr>\n`,
  );
  return markup`<div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}
