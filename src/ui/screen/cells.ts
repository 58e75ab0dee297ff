// How text maps to terminal cells. string-width and wrap-ansi would take a third of a short command's time to load.

import { eastAsianWidth } from "get-east-asian-width";
import { printable } from "../../core/strings.ts";

/** ASCII, Latin-1 signs, and the arrows, lines, blocks and dots that we draw with: each one cell wide. */
const NARROW = /^[ -~°±µ·×…‹›←-↓─-◀✓✗⠀-⣿]*$/;

/**
 * One entry for each cell; the second cell of a wide character is empty. Control characters are replaced here, so
 * nothing that is drawn can reach the terminal as a command. Marks that join characters are dropped, because
 * terminals disagree on their width.
 */
export function cellsOf(text: string): string | string[] {
  if (NARROW.test(text)) return text;
  return [...printable(text).normalize()].flatMap((character) => {
    const width = NARROW.test(character)
      ? 1
      : /\p{M}|\p{Cf}|\p{Cs}|\p{DI}/u.test(character)
        ? 0
        : eastAsianWidth(character.codePointAt(0) as number);
    return [character, ""].slice(0, width);
  });
}

export const widthOf = (text: string): number => cellsOf(text).length;

/** At most `width` cells, ending in an ellipsis when it was cut. */
export function clip(text: string, width: number): string {
  const cells = cellsOf(text);
  if (cells.length <= width) return text;
  if (width <= 0) return "";
  if (typeof cells === "string") return `${cells.slice(0, width - 1)}…`;
  return `${cells.slice(0, cells[width - 1] === "" ? width - 2 : width - 1).join("")}…`;
}

/** Lines of at most `width` cells, broken at spaces where there are any. */
export function wrap(text: string, width: number): string[] {
  const cells = cellsOf(text);
  const room = Math.max(2, width);
  const lines: string[] = [];
  let from = 0;
  const part = (to: number): string => [...cells.slice(from, to)].join("");
  while (cells.length > width && cells.length - from > room) {
    const space = cells.lastIndexOf(" ", from + room);
    const to = space > from ? space : from + room - Number(cells[from + room] === "");
    lines.push(part(to).trimEnd());
    for (from = to; cells[from] === " "; ) from++;
  }
  return from < cells.length || lines.length === 0 ? [...lines, part(cells.length)] : lines;
}
