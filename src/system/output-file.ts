// A file that the user asked for by name.
import { realpathSync, type Stats, statSync, writeFileSync } from "node:fs";
import { causeOf, codeOf, EXIT, UserError } from "../core/errors.ts";
import { writeWhole } from "./files.ts";

function statsOf(path: string): Stats | null {
  try {
    return statSync(path);
  } catch {
    return null;
  }
}

export function isSameFile(first: string, second: string): boolean {
  const [a, b] = [statsOf(first), statsOf(second)];
  return a !== null && b !== null && a.isFile() && a.dev === b.dev && a.ino === b.ino;
}

/** Whole or not at all. A link is followed, and a pipe or device is written to and not replaced. */
export function writeOutput(path: string, bytes: Uint8Array): void {
  const stats = statsOf(path);
  if (stats?.isDirectory()) throw new UserError(`${path} is a folder. Give --output the name of a file.`);
  try {
    if (!stats) writeWhole(path, bytes, { mode: 0o666 });
    else if (stats.isFile()) writeWhole(realpathSync(path), bytes, { mode: stats.mode & 0o777 });
    else writeFileSync(path, bytes);
  } catch (error) {
    const code = codeOf(error);
    if (!code) throw error;
    const cause = code === "ENOENT" ? "its folder does not exist" : causeOf(error);
    const status = /^(ENOSPC|EDQUOT|EFBIG|EIO)$/.test(code) ? EXIT.failed : EXIT.badInput;
    throw new UserError(`Cannot write ${path}: ${cause}. Fix that, or give another --output.`, status);
  }
}
