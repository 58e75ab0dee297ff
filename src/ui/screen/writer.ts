import { ascii } from "../../core/ascii.ts";
import { BLANK_CELL, characterOf, Grid, isSecondHalf, styleOf } from "./grid.ts";
import { INVERSE, PLAIN, type Style, transition, withoutColor } from "./style.ts";

/** An update this long may arrive in pieces, so the terminal is asked to show it only once it has all of it. */
const WHOLE_FRAME = 500;

export interface TerminalAbilities {
  unicode: boolean;
  color: boolean;
}

function nextChange(before: Int32Array, now: Int32Array, from: number): number {
  let at = from;
  while (at < now.length && before[at] === now[at]) at++;
  return at;
}

/** Turns each frame into the few bytes that change what the terminal shows into it. */
export class ScreenWriter {
  private readonly abilities: TerminalAbilities;
  private shown: Grid | null = null;
  private pen: Style = PLAIN;

  constructor(abilities: TerminalAbilities) {
    this.abilities = abilities;
  }

  /** For when something else may have drawn on the terminal. */
  forget(): void {
    this.shown = null;
  }

  update(frame: Grid): string {
    const { columns, rows, cells } = frame;
    let output = "";
    if (this.shown?.columns !== columns || this.shown.rows !== rows) {
      this.shown = new Grid(columns, rows);
      this.pen = PLAIN;
      output = "\x1b[m\x1b[2J";
    }
    const before = this.shown.cells;
    /** The cell that the cursor is on, or -1 when that is not known. */
    let cursor = -1;
    for (let at = nextChange(before, cells, 0); at < cells.length; at = nextChange(before, cells, at + 1)) {
      const cell = cells[at] as number;
      if (isSecondHalf(cell)) continue;
      const x = at % columns;
      if (cursor < at - x) output += `\x1b[${(at - x) / columns + 1};${x + 1}H`;
      else if (cursor < at) output += this.skip(cells, cursor, at);
      if (cell !== BLANK_CELL || this.pen & INVERSE) output += this.restyle(styleOf(cell));
      const wide = isSecondHalf(cells[at + 1]);
      output += this.abilities.unicode ? characterOf(cell) : ascii(characterOf(cell)) + (wide ? " " : "");
      // Terminals disagree on how far some wide characters move the cursor, and it does not wrap.
      cursor = wide || x === columns - 1 ? -1 : at + 1;
    }
    before.set(cells);
    return output.length > WHOLE_FRAME ? `\x1b[?2026h${output}\x1b[?2026l` : output;
  }

  private restyle(style: Style): string {
    const from = this.pen;
    this.pen = this.abilities.color ? style : withoutColor(style);
    return transition(from, this.pen);
  }

  /** Moves right. Over a few cells, writing them again is shorter than the sequence for that. */
  private skip(cells: Int32Array, from: number, to: number): string {
    const count = to - from;
    let again = "";
    for (let at = from; at < to && count < 4; at++) {
      const cell = cells[at] as number;
      const character = characterOf(cell);
      const fits = cell === BLANK_CELL ? !(this.pen & INVERSE) : styleOf(cell) === this.pen;
      if (fits && character >= " " && character <= "~") again += character;
    }
    return again.length === count ? again : `\x1b[${count === 1 ? "" : count}C`;
  }
}
