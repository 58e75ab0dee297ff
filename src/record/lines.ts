// Files of JSON Lines that a kill, a full disk or another program may have left torn.
import { closeSync, fstatSync, openSync, readFileSync, readSync, statSync, writeFileSync } from "node:fs";
import { codeOf } from "../core/errors.ts";
import { MIB } from "../core/units.ts";
import { giveToFolderOwner, PRIVATE_FILE, parseJson } from "../system/files.ts";

/** An hour of 64 GPUs takes 10 MiB. */
const MAX_FILE_BYTES = 64 * MIB;

/** Called with each file that is not all readable. */
export type OnDamage = (path: string) => void;

/** Adds a line, on a line of its own even when the last one was cut short. Gives false when the file is full. */
export function appendLine(path: string, value: object, mostBytes: number = MAX_FILE_BYTES / 2): boolean {
  const file = openSync(path, "a+", PRIVATE_FILE);
  try {
    const { size } = fstatSync(file);
    if (size > mostBytes) return false;
    if (size === 0) giveToFolderOwner(path);
    const last = Buffer.from("\n");
    if (size > 0) readSync(file, last, 0, 1, size - 1);
    writeFileSync(file, `${last.toString() === "\n" ? "" : "\n"}${JSON.stringify(value)}\n`);
    return true;
  } finally {
    closeSync(file);
  }
}

/** The lines of a file from a byte on, without a last one that is still being written, and where they end. */
export function readLines(path: string, fromByte = 0, onDamage?: OnDamage): { lines: string[]; endByte: number } {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats || stats.size === fromByte) return { lines: [], endByte: stats?.size ?? 0 };
    if (stats.isFile() && stats.size <= MAX_FILE_BYTES) {
      const bytes = readFileSync(path);
      const endByte = bytes.lastIndexOf("\n") + 1;
      // What a power cut leaves of data that had not reached the disk.
      if (bytes.includes(0, endByte)) onDamage?.(path);
      return { lines: bytes.toString("utf8", Math.min(fromByte, endByte), endByte).split("\n").slice(0, -1), endByte };
    }
  } catch (error) {
    if (!codeOf(error)) throw error;
  }
  onDamage?.(path);
  return { lines: [], endByte: fromByte };
}

export function validLines<T>(
  lines: readonly string[],
  isValid: (value: unknown) => value is T,
  onDamage?: () => void,
): T[] {
  const filled = lines.filter((line) => line.trim() !== "");
  const valid = filled.map(parseJson).filter(isValid);
  if (valid.length < filled.length) onDamage?.();
  return valid;
}
