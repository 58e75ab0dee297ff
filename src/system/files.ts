import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../core/errors.ts";
import { decodeText } from "./text-file.ts";

/** State names hosts, users and commands, so only its owner may read it. */
export const PRIVATE_FILE = 0o600;

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** A reader sees the old content or the new, never a part. `durable` also outlasts a power cut. */
export function writeWhole(
  path: string,
  content: string | Uint8Array,
  { durable = true, mode = PRIVATE_FILE }: { durable?: boolean; mode?: number } = {},
): void {
  const side = `${path}.${process.pid}.part`;
  try {
    const descriptor = openSync(side, "w", mode);
    try {
      writeFileSync(descriptor, content);
      if (durable) fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    renameSync(side, path);
  } catch (error) {
    rmSync(side, { force: true });
    throw error;
  }
}

function unlessAbsent<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return null;
    throw error;
  }
}

export function readIfThere(path: string): string | null {
  return unlessAbsent(() => decodeText(readFileSync(path)));
}

export function listIfThere(folder: string): string[] {
  // The screen asks every second, and an exception costs far more than these two looks.
  if (!existsSync(folder) && existsSync(`${dirname(folder)}/.`)) return [];
  return unlessAbsent(() => readdirSync(folder)) ?? [];
}

/** Undefined when the text is not JSON. */
export function parseJson(text: string | null): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}
