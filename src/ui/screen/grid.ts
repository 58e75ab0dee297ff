import { cellsOf } from "./cells.ts";
import { INVERSE, PLAIN, type Style } from "./style.ts";

/** What a click on some cells means. */
export interface Target {
  pane: string;
  id?: string;
}

// A cell is one number, its code point above its style, so that frames are copied and compared at memory speed.
const SPACE = 0x20;
export const BLANK_CELL: number = SPACE << 8;
/** The second cell of a wide character has no code point. */
export const isSecondHalf = (cell: number | undefined): boolean => cell !== undefined && cell >>> 8 === 0;
export const styleOf = (cell: number): Style => cell & 0xff;
export const characterOf = (cell: number): string => (isSecondHalf(cell) ? "" : String.fromCodePoint(cell >>> 8));

/** A blank looks the same in every style but inverse. */
function cellOf(code: number, style: Style): number {
  return code === SPACE && !(style & INVERSE) ? BLANK_CELL : (code << 8) | style;
}

interface Region {
  left: number;
  top: number;
  width: number;
  height: number;
  /** By the row within the region. */
  targetOf(row: number): Target;
}

/** A screenful of cells. */
export class Grid {
  readonly columns: number;
  readonly rows: number;
  readonly cells: Int32Array;
  /** Later ones lie over earlier ones. */
  regions: Region[] = [];

  constructor(columns: number, rows: number) {
    this.columns = columns;
    this.rows = rows;
    this.cells = new Int32Array(columns * rows).fill(BLANK_CELL);
  }

  /** `other` is of the same size. */
  copyFrom(other: Grid): void {
    this.cells.set(other.cells);
    this.regions = other.regions.slice();
  }

  textOf(row: number): string {
    return Array.from(this.cells.subarray(row * this.columns, (row + 1) * this.columns), characterOf).join("");
  }

  targetAt(x: number, y: number): Target | undefined {
    const region = this.regions.findLast(
      ({ left, top, width, height }) => x >= left && x < left + width && y >= top && y < top + height,
    );
    return region?.targetOf(y - region.top);
  }
}

export interface Span {
  text: string;
  style?: Style;
}

export type Line = readonly Span[];

/** A rectangle of a grid. Nothing that is drawn on it lands outside it. */
export class Surface {
  readonly width: number;
  readonly height: number;
  private readonly grid: Grid;
  private readonly left: number;
  private readonly top: number;

  constructor(grid: Grid, left = 0, top = 0, width: number = grid.columns, height: number = grid.rows) {
    this.grid = grid;
    this.left = left;
    this.top = top;
    this.width = Math.max(0, Math.min(width, grid.columns - left));
    this.height = Math.max(0, Math.min(height, grid.rows - top));
  }

  part(x: number, y: number, width: number, height: number): Surface {
    const { grid, left, top } = this;
    return new Surface(grid, left + x, top + y, Math.min(width, this.width - x), Math.min(height, this.height - y));
  }

  answersTo(targetOf: Region["targetOf"]): void {
    const { left, top, width, height } = this;
    this.grid.regions.push({ left, top, width, height, targetOf });
  }

  /** Readies the cells from `from` up to `to` of a row for drawing, and gives the place of its column 0. */
  private claim(from: number, to: number, y: number): number {
    const { cells, columns } = this.grid;
    const origin = (this.top + y) * columns + this.left;
    // Half a wide character cannot be shown.
    if (isSecondHalf(cells[origin + from])) cells[origin + from - 1] = BLANK_CELL;
    if (isSecondHalf(cells[origin + to])) cells[origin + to] = BLANK_CELL;
    return origin;
  }

  /** A narrow character of our own drawing, such as a piece of a border, `count` times along a row. */
  put(x: number, y: number, character: string, style: Style, count = 1): void {
    const from = Math.max(0, x);
    const to = Math.min(this.width, x + count);
    if (y < 0 || y >= this.height || from >= to) return;
    const origin = this.claim(from, to, y);
    const cell = cellOf(character.charCodeAt(0), style);
    // Charts put their cells one by one, and a call of `fill` costs several times a store.
    if (to - from === 1) this.grid.cells[origin + from] = cell;
    else this.grid.cells.fill(cell, origin + from, origin + to);
  }

  /** The same, `count` times down a column that holds no wide character. */
  putDown(x: number, y: number, character: string, style: Style, count: number): void {
    if (x < 0 || x >= this.width) return;
    const { cells, columns } = this.grid;
    const cell = cellOf(character.charCodeAt(0), style);
    const end = (this.top + Math.min(this.height, y + count)) * columns;
    for (let at = (this.top + Math.max(0, y)) * columns + this.left + x; at < end; at += columns) cells[at] = cell;
  }

  /** Gives the column after it. */
  text(x: number, y: number, text: string, style: Style = PLAIN): number {
    const characters = cellsOf(text);
    const from = Math.max(0, x);
    const to = Math.min(this.width, x + characters.length);
    if (y >= 0 && y < this.height && from < to) {
      const { cells } = this.grid;
      const origin = this.claim(from, to, y);
      if (typeof characters === "string") {
        for (let at = from; at < to; at++) cells[origin + at] = cellOf(characters.charCodeAt(at - x), style);
      } else {
        for (let at = from; at < to; at++) cells[origin + at] = cellOf(characters[at - x]?.codePointAt(0) ?? 0, style);
        if (characters[from - x] === "") cells[origin + from] = BLANK_CELL;
        if (characters[to - x] === "") cells[origin + to - 1] = BLANK_CELL;
      }
    }
    return x + characters.length;
  }

  /** All of another grid that falls within this surface. `y` may be above it. */
  copy({ cells, columns, rows }: Grid, x: number, y: number): void {
    const width = Math.min(columns, this.width - x);
    for (let row = Math.max(0, -y); width > 0 && row < Math.min(rows, this.height - y); row++)
      this.grid.cells.set(cells.subarray(row * columns, row * columns + width), this.claim(x, x + width, y + row) + x);
  }

  line(x: number, y: number, line: Line): number {
    let at = x;
    for (const { text, style } of line) at = this.text(at, y, text, style);
    return at;
  }
}
