import type { Fact } from "../../text/facts.ts";
import { clip, wrap } from "../screen/cells.ts";
import type { Line, Surface } from "../screen/grid.ts";
import { BOLD, DIM, PLAIN, type Style, toneStyle } from "../screen/style.ts";

export interface PageContent {
  title: string;
  lines: Line[];
}

export const BLANK: Line = [];

export function heading(text: string): Line[] {
  return [BLANK, [{ text, style: BOLD }]];
}

export function paragraph(text: string, width: number, style: Style = PLAIN): Line[] {
  return wrap(text, width).map((line) => [{ text: line, style }]);
}

/** At most `most` lines, the last marked when there was more. */
export function shortParagraph(text: string, width: number, most: number, style: Style): Line[] {
  const lines = wrap(text, width);
  const kept =
    lines.length <= most ? lines : [...lines.slice(0, most - 1), clip(lines.slice(most - 1).join(" "), width)];
  return kept.slice(0, most).map((line) => [{ text: line, style }]);
}

export function factLines(facts: readonly Fact[], width: number, labelStyle: Style = DIM): Line[] {
  const indent = Math.min(Math.floor(width / 2), Math.max(0, ...facts.map(({ label }) => label.length)) + 2);
  return facts.flatMap(({ label, value, tone }) =>
    wrap(value, width - indent).map((text, row) => [
      { text: (row === 0 ? clip(label, indent - 1) : "").padEnd(indent), style: labelStyle },
      { text, style: toneStyle(tone) },
    ]),
  );
}

export function paintLines(surface: Surface, lines: readonly Line[], x = 0, y = 0): void {
  for (const [row, line] of lines.slice(0, Math.max(0, surface.height - y)).entries()) surface.line(x, y + row, line);
}

/** What an empty pane says. */
export function paintHint(surface: Surface, text: string): void {
  paintLines(surface, paragraph(text, surface.width - 2, DIM), 1);
}
