import type { Surface } from "../screen/grid.ts";
import { DIM, type Style } from "../screen/style.ts";
import type { Values } from "../state/history.ts";

/** A braille cell is two dots wide and four high. These are its bits when each side is filled to a height. */
const LEFT = [0, 0x40, 0x44, 0x46, 0x47];
const RIGHT = [0, 0x80, 0xa0, 0xb0, 0xb8];
const BRAILLE = LEFT.map((left) => RIGHT.map((right) => String.fromCharCode(0x2800 + left + right)));
const ASCII = " _.:#";
/** None fills its cell, so that the rows of busy cards do not run into one block. */
const BLOCKS = { unicode: "▁▂▃▄▅▆▇", ascii: "_.:-=*#" };

function paintColumn(surface: Surface, x: number, left: number, right: number, style: Style, unicode: boolean): void {
  const full = (unicode ? Math.min(left, right) : Math.max(left, right)) >> 2;
  surface.putDown(x, surface.height - full, unicode ? "⣿" : "#", style, full);
  for (let row = full; row * 4 < Math.max(left, right); row++) {
    const a = Math.max(0, Math.min(4, left - row * 4));
    const b = Math.max(0, Math.min(4, right - row * 4));
    surface.putDown(
      x,
      surface.height - 1 - row,
      (unicode ? BRAILLE[a]?.[b] : ASCII[Math.max(a, b)]) as string,
      style,
      1,
    );
  }
}

/**
 * Two values to a cell, from 0 to `most`, with the peaks dim above the means. Zero keeps a baseline, so that only a
 * missing value is a gap.
 */
export function paintArea(
  surface: Surface,
  { means, peaks }: Values,
  most: number,
  style: Style,
  unicode: boolean,
): void {
  const dots = surface.height * 4;
  const heightOf = (value = Number.NaN): number =>
    Number.isNaN(value) ? 0 : Math.max(1, Math.min(dots, Math.round((value / most) * dots)));
  for (let x = 0; x < surface.width; x++) {
    const left = heightOf(means[2 * x]);
    const right = heightOf(means[2 * x + 1]);
    const leftPeak = heightOf(peaks[2 * x]);
    const rightPeak = heightOf(peaks[2 * x + 1]);
    // A cell has one style, so a peak shows only when it is well clear of the mean.
    if (Math.max(leftPeak, rightPeak) > Math.max(left, right) + 3)
      paintColumn(surface, x, leftPeak, rightPeak, style | DIM, unicode);
    paintColumn(surface, x, left, right, style, unicode);
  }
}

/** One cell for each percentage. */
export function sparkline(percents: readonly number[], unicode: boolean): string {
  const blocks = BLOCKS[unicode ? "unicode" : "ascii"];
  return percents
    .map((percent) => (Number.isNaN(percent) ? " " : blocks[Math.max(0, Math.min(6, Math.round(percent * 0.06)))]))
    .join("");
}
