// What all the pictures share. Lengths are in pixels.
import stringWidth from "string-width";
import { type Content, type Markup, markup } from "./markup.ts";

export interface Figure {
  /** What it shows, for someone who cannot see it. */
  label: string;
  width: number;
  height: number;
  body: Content;
}

export const WIDTH = 900;
export const INK = "#1f2328";
export const MUTED = "#59636e";
const GRID = "#dfe3e8";
/** Okabe and Ito's colours, which people with a colour deficiency can tell apart. */
export const COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b07a00"] as const;
export const ROW = 20;
/** Of our font at 12 px, a little above the mean, since no renderer is at hand to measure with. */
const CHARACTER_WIDTH = 7;

export const textWidth = (words: string): number => stringWidth(words) * CHARACTER_WIDTH;

export function clipped(words: string, width: number): string {
  const kept = [...words.slice(0, width)];
  if (textWidth(kept.join("")) <= width) return kept.join("");
  kept.length = Math.min(kept.length, Math.floor(width / CHARACTER_WIDTH));
  while (textWidth(`${kept.join("")}…`) > width) kept.pop();
  return `${kept.join("")}…`;
}

interface TextStyle {
  anchor?: "start" | "middle" | "end";
  color?: string;
  size?: number;
}

export function text(x: number, y: number, words: string, { anchor, color = INK, size }: TextStyle = {}): Markup {
  const more = [anchor && markup` text-anchor="${anchor}"`, size && markup` font-size="${size}"`];
  return markup`<text x="${x}" y="${y}" fill="${color}"${more}>${words}</text>`;
}

export function gridLine(x1: number, y1: number, x2: number, y2: number, color: string = GRID): Markup {
  return markup`<path d="M${x1} ${y1}L${x2} ${y2}" stroke="${color}"/>`;
}

export function heading(words: string): Figure {
  const size = 16;
  return { label: words, width: WIDTH, height: 32, body: text(0, 20, clipped(words, (WIDTH * 12) / size), { size }) };
}

export function paragraph(words: string, color: string = MUTED): Figure {
  const most = Math.floor(WIDTH / CHARACTER_WIDTH);
  const lines = words.slice(0, 6 * most).match(new RegExp(`\\S.{0,${most - 1}}(?=\\s|$)|\\S{1,${most}}`, "gsu")) ?? [];
  const body = lines.map((line, at) => text(0, 13 + at * 17, line, { color }));
  return { label: words, width: WIDTH, height: lines.length * 17 + 4, body };
}

/** One under another. The first gives the label. */
export function stacked(figures: readonly Figure[], gap = 0): Figure {
  let height = 0;
  const body = figures.map((figure) => {
    const top = height;
    height += figure.height + gap;
    return markup`<g transform="translate(0 ${top})">${figure.body}</g>`;
  });
  return { label: figures[0]?.label ?? "", width: WIDTH, height, body };
}

export function svgOf({ label, width, height, body }: Figure, margin = 0): Markup {
  const [across, down] = [width + 2 * margin, height + 2 * margin];
  return markup`<svg xmlns="http://www.w3.org/2000/svg" width="${across}" height="${down}" viewBox="${-margin} ${-margin} ${across} ${down}" role="img" aria-label="${label}" font-family="DejaVu Sans, Verdana, sans-serif" font-size="12"><rect x="${-margin}" y="${-margin}" width="${across}" height="${down}" fill="#fff"/>${body}</svg>`;
}
