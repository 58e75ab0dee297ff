import {
  closeSync,
  existsSync,
  fsyncSync,
  lchownSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../core/errors.ts";

/** State names hosts, users and commands, so only its owner may read it. */
export const PRIVATE_FILE = 0o600;

/** What root makes in a user's folder goes to that user, who could otherwise not use their own state after a `sudo`. */
export function giveToFolderOwner(path: string): void {
  if (process.geteuid?.() !== 0) return;
  try {
    const { uid, gid } = statSync(dirname(path));
    if (uid !== 0) lchownSync(path, uid, gid);
  } catch {
    // Some file systems and user namespaces do not allow it. The user is then told which file is in the way.
  }
}

export function makePrivateFolder(path: string): void {
  if (!existsSync(dirname(path))) makePrivateFolder(dirname(path));
  if (mkdirSync(path, { recursive: true, mode: 0o700 })) giveToFolderOwner(path);
}

/** For a mark or a line of a log. `flag` is as for `open`. */
export function writePrivate(path: string, content: string | Uint8Array, flag = "w"): void {
  writeFileSync(path, content, { flag, mode: PRIVATE_FILE });
  giveToFolderOwner(path);
}

/** A reader sees the old content or the new, never a part. `durable` also outlasts a power cut. */
export function writeWhole(
  path: string,
  content: string | Uint8Array,
  { durable = true, mode = PRIVATE_FILE, keepOwner = false } = {},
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
    if (!keepOwner) giveToFolderOwner(side);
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
  return unlessAbsent(() => readFileSync(path, "utf8"));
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
