// A cell's style is one byte: a colour in the low three bits, and attributes above it. Only the terminal's own eight
// colours are used, on its own background, so every theme, light or dark, stays readable.
import type { Tone } from "../../text/facts.ts";

export type Style = number;

export const PLAIN = 0;
export const RED = 1;
export const GREEN = 2;
export const YELLOW = 3;
export const BLUE = 4;
export const MAGENTA = 5;
export const CYAN = 6;
export const BOLD = 8;
export const DIM = 16;
export const INVERSE = 32;

const COLOR_BITS = 7;
const ATTRIBUTES = [
  [BOLD, 1],
  [DIM, 2],
  [INVERSE, 7],
] as const;

export function toneStyle(tone: Tone | undefined): Style {
  return tone ? { good: GREEN, warn: YELLOW, bad: RED | BOLD, muted: DIM }[tone] : PLAIN;
}

export const withoutColor = (style: Style): Style => style & ~COLOR_BITS;

const transitions = new Map<number, string>();

/** The shortest sequence that takes a terminal from one style to another. */
export function transition(from: Style, to: Style): string {
  if (from === to) return "";
  const key = (from << 8) | to;
  const sequence = transitions.get(key) ?? sequenceBetween(from, to);
  transitions.set(key, sequence);
  return sequence;
}

function sequenceBetween(from: Style, to: Style): string {
  const reset = to === PLAIN || withoutColor(from & ~to) !== 0;
  const base = reset ? PLAIN : from;
  const codes: (number | "")[] = reset ? [""] : [];
  for (const [bit, code] of ATTRIBUTES) if (to & bit && !(base & bit)) codes.push(code);
  const color = to & COLOR_BITS;
  if (color !== (base & COLOR_BITS)) codes.push(color === 0 ? 39 : 30 + color);
  return `\x1b[${codes.join(";")}m`;
}

/** The style after one code of such a sequence. */
export function afterCode(style: Style, code: number): Style {
  if (code === 0) return PLAIN;
  if (code === 22) return style & ~(BOLD | DIM);
  if (code === 27) return style & ~INVERSE;
  if (code >= 31 && code <= 39) return withoutColor(style) | (code < 37 ? code - 30 : 0);
  return style | (ATTRIBUTES.find(([, attribute]) => attribute === code)?.[0] ?? 0);
}
