import type { Fact } from "../../text/facts.ts";
import type { TextTable } from "../../text/usage.ts";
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

export function withFigure(above: Line[], figure: Omit<Figure, "line">, below: Line[]): Omit<PageContent, "title"> {
  return {
    lines: [...above, ...new Array<Line>(figure.rows).fill(BLANK), ...below],
    figure: { ...figure, line: above.length },
  };
}

/** The columns that do not fit are left out, from the right. The last one is cut. */
export function tableLines({ headings, rows }: TextTable, width: number): Line[] {
  const all = [
    headings.map((title) => title.replace(/^>/, "")),
    ...rows.map((row) => row.map((cell) => clip(cell, width))),
  ];
  const widths = headings.map((_, column) => Math.max(...all.map((row) => widthOf(row[column] ?? ""))));
  const endOf = (column: number): number => widths.slice(0, column + 1).reduce((sum, each) => sum + each + 2, -2);
  const fits = (column: number): boolean =>
    endOf(column) <= width || (!headings[column]?.startsWith(">") && endOf(column - 1) + 12 < width);
  const padded = (cell: string, column: number): string => {
    const gap = " ".repeat((widths[column] ?? 0) - widthOf(cell));
    return headings[column]?.startsWith(">") ? gap + cell : cell + gap;
  };
  return all.map((row, y) => [
    {
      text: clip(
        row
          .map(padded)
          .filter((_, column) => fits(column))
          .join("  ")
          .trimEnd(),
        width,
      ),
      style: y === 0 ? DIM : PLAIN,
    },
  ]);
}
