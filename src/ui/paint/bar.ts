import type { Line } from "../screen/grid.ts";
import { DIM, type Style } from "../screen/style.ts";

const EIGHTHS = " ▏▎▍▌▋▊▉";

/** A gauge of `width` cells. An unknown value has no track at all, so it cannot be taken for an empty one. */
export function bar(percent: number | null, width: number, style: Style, unicode: boolean): Line {
  if (percent === null || width <= 0) return [];
  const cells = (Math.min(100, Math.max(0, percent)) / 100) * width;
  const eighths = Math.round(cells * 8);
  const filled = unicode
    ? "█".repeat(eighths >> 3) + (EIGHTHS[eighths % 8] ?? "").trim()
    : "#".repeat(Math.round(cells));
  return [
    { text: filled, style },
    { text: (unicode ? "·" : ".").repeat(width - filled.length), style: DIM },
  ];
}

/** The same for rows on top of each other, where whole blocks would run together. */
export function gauge(percent: number | null, width: number, style: Style, unicode: boolean): Line {
  if (percent === null || width <= 0) return [];
  const filled = Math.round((Math.min(100, Math.max(0, percent)) / 100) * width);
  return [
    { text: (unicode ? "■" : "#").repeat(filled), style },
    { text: (unicode ? "·" : ".").repeat(width - filled), style: DIM },
  ];
}
