import { type Cell, cellOf, type Fact, type TextTable } from "../../text/facts.ts";
import { clip, widthOf, wrap } from "../screen/cells.ts";
import type { Line, Surface } from "../screen/grid.ts";
import { BOLD, DIM, PLAIN, type Style, toneStyle } from "../screen/style.ts";

export interface PageContent {
  title: string;
  lines: Line[];
  figure?: Figure;
  /** The page scrolls to keep this line in view. */
  inView?: number;
}

/** Something that is painted over so many blank lines of a page, from one of them on. */
export interface Figure {
  line: number;
  rows: number;
  paint(surface: Surface): void;
}

export const BLANK: Line = [];
const LEAST_CUT_COLUMN = 12;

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

/** In two columns, when they have the width for that. */
export function factColumns(facts: readonly Fact[], width: number, leastWidth = 112): Line[] {
  if (width < leastWidth) return factLines(facts, width);
  const half = width >> 1;
  const split = Math.ceil(facts.length / 2);
  const [left, right] = [factLines(facts.slice(0, split), half - 2), factLines(facts.slice(split), half)];
  return Array.from({ length: Math.max(left.length, right.length) }, (_, row) => {
    const used = (left[row] ?? []).reduce((sum, { text }) => sum + widthOf(text), 0);
    return [...(left[row] ?? []), { text: " ".repeat(half - used) }, ...(right[row] ?? [])];
  });
}

export function paintLines(surface: Surface, lines: readonly Line[], x = 0, y = 0): void {
  for (const [row, line] of lines.slice(0, Math.max(0, surface.height - y)).entries()) surface.line(x, y + row, line);
}

/** What an empty pane says. */
export function paintHint(surface: Surface, text: string): void {
  paintLines(surface, paragraph(text, surface.width - 2, DIM), 1);
}

export function withFigure(above: Line[], figure: Omit<Figure, "line">, below: Line[]): Omit<PageContent, "title"> {
  return {
    lines: [...above, ...new Array<Line>(figure.rows).fill(BLANK), ...below],
    figure: { ...figure, line: above.length },
  };
}

/** The columns that do not fit are left out, from the right. One of words is cut, if enough of it would be left. */
export function tableLines({ headings, rows }: TextTable, width: number): Line[] {
  const titles = headings.map((text): Cell => ({ text: text.replace(/^>/, ""), tone: "muted" }));
  const all = [titles, ...rows].map((row) => row.map(cellOf));
  let left = width;
  const columns = headings.map((title, at) => {
    const wanted = Math.max(...all.map((row) => widthOf(row[at]?.text ?? "")));
    const right = title.startsWith(">");
    const given = wanted <= left ? wanted : right || left < LEAST_CUT_COLUMN ? null : left;
    left -= wanted + 2;
    return { right, given };
  });
  return all.map((row) =>
    columns.flatMap(({ right, given }, at) => {
      if (given === null) return [];
      const text = clip(row[at]?.text ?? "", given);
      const gap = " ".repeat(given - widthOf(text));
      return { text: (at > 0 ? "  " : "") + (right ? gap + text : text + gap), style: toneStyle(row[at]?.tone) };
    }),
  );
}
