// A picture of what a terminal shows, for the README and for looking at.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { initWasm, Resvg } from "@resvg/resvg-wasm";
import type { Terminal } from "@xterm/headless";

const [WIDTH, HEIGHT, MARGIN] = [9, 19, 10];
const THEMES = {
  dark: {
    back: "#14161b",
    fore: "#d5d9e0",
    colors: ["#000", "#ef6b73", "#8ccf7e", "#e5c76b", "#67a4f0", "#c68aee", "#6cc9d4"],
  },
  light: {
    back: "#fdfdfb",
    fore: "#24292f",
    colors: ["#000", "#cf222e", "#1a7f37", "#9a6700", "#0969da", "#8250df", "#1b7c83"],
  },
};
const FONTS = ["DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf"].map(
  (name) => `/usr/share/fonts/truetype/dejavu/${name}`,
);
/** Braille's bits, as column and row. */
const DOTS = [
  [0, 0],
  [0, 1],
  [0, 2],
  [1, 0],
  [1, 1],
  [1, 2],
  [0, 3],
  [1, 3],
] as const;

let loaded: Promise<void> | undefined;

/** Blocks and braille are drawn as shapes, as most terminals draw them. */
function glyph(character: string, x: number, y: number, bold: boolean): string {
  const code = character.codePointAt(0)!;
  if (code >= 0x2588 && code <= 0x258f) {
    return `<rect x="${x}" y="${y}" width="${((0x2590 - code) * WIDTH) / 8}" height="${HEIGHT}"/>`;
  }
  if (code >= 0x2581 && code <= 0x2587) {
    const height = ((code - 0x2580) * HEIGHT) / 8;
    return `<rect x="${x}" y="${y + HEIGHT - height}" width="${WIDTH}" height="${height}"/>`;
  }
  if (code >> 8 === 0x28) {
    const dots = DOTS.filter((_, bit) => code & (1 << bit));
    return dots
      .map(([column, row]) => `<circle cx="${x + 2.25 + column * 4.5}" cy="${y + 2.4 + row * 4.75}" r="1.6"/>`)
      .join("");
  }
  return `<text x="${x}" y="${y + 14}" font-weight="${bold ? "bold" : "normal"}">&#${code};</text>`;
}

export async function picture(terminal: Terminal, themeName: keyof typeof THEMES = "dark"): Promise<Uint8Array> {
  const theme = THEMES[themeName];
  const parts: string[] = [];
  const buffer = terminal.buffer.active;
  for (let row = 0; row < terminal.rows; row++) {
    for (let column = 0; column < terminal.cols; column++) {
      const cell = buffer.getLine(buffer.baseY + row)!.getCell(column)!;
      const [x, y] = [MARGIN + column * WIDTH, MARGIN + row * HEIGHT];
      const color = (cell.isFgPalette() && theme.colors[cell.getFgColor()]) || theme.fore;
      if (cell.isInverse()) parts.push(`<rect x="${x}" y="${y}" width="${WIDTH}" height="${HEIGHT}" fill="${color}"/>`);
      if (!cell.getChars().trim()) continue;
      const fill = `fill="${cell.isInverse() ? theme.back : color}" fill-opacity="${cell.isDim() ? 0.5 : 1}"`;
      parts.push(`<g ${fill}>${glyph(cell.getChars(), x, y, Boolean(cell.isBold()))}</g>`);
    }
  }
  const size = `width="${terminal.cols * WIDTH + 2 * MARGIN}" height="${terminal.rows * HEIGHT + 2 * MARGIN}"`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="DejaVu Sans Mono" font-size="15">${parts.join("")}</svg>`;
  loaded ??= initWasm(readFileSync(createRequire(import.meta.url).resolve("@resvg/resvg-wasm/index_bg.wasm")));
  await loaded;
  const font = { fontBuffers: FONTS.map((path) => readFileSync(path)) };
  return new Resvg(svg, { background: theme.back, font }).render().asPng();
}
