import { deflateSync, inflateSync } from "node:zlib";
import type { Picture } from "./workload-figures.ts";

/** From thin to dense. ASCII looks the same in every terminal, in any theme and in a pipe. */
const SHADES = " .:-=+*#%@";
/** A terminal's cell is about twice as tall as it is wide. */
const CELL_ASPECT = 2;

export function packPicture(width: number, height: number, levels: Uint8Array): Picture {
  return { width, height, levels: deflateSync(levels).toString("base64") };
}

/** Null when the stored picture is damaged. */
export function levelsOf({ width, height, levels }: Picture): Uint8Array | null {
  try {
    const bytes = inflateSync(Buffer.from(levels, "base64"), { maxOutputLength: width * height });
    return bytes.length === width * height ? bytes : null;
  } catch {
    return null;
  }
}

/** Each character is the mean of the pixels under it. */
export function pictureText(picture: Picture, mostColumns: number): string[] {
  const levels = levelsOf(picture);
  if (!levels) return ["The stored picture is damaged."];
  const { width, height } = picture;
  const columns = Math.max(1, Math.min(mostColumns, width));
  const rows = Math.max(1, Math.round((columns * height) / width / CELL_ASPECT));
  const edge = (cell: number, cells: number, pixels: number): number => Math.floor((cell * pixels) / cells);
  const shade = (row: number, column: number): string => {
    let [sum, count] = [0, 0];
    for (let y = edge(row, rows, height); y < edge(row + 1, rows, height); y++)
      for (let x = edge(column, columns, width); x < edge(column + 1, columns, width); x++, count++)
        sum += levels[y * width + x] as number;
    return SHADES.charAt((sum / count / 256) * SHADES.length);
  };
  return Array.from({ length: rows }, (_, row) => Array.from({ length: columns }, (_, at) => shade(row, at)).join(""));
}
