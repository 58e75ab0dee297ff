import { createHash, randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { giveToFolderOwner, listIfThere, makePrivateFolder, PRIVATE_FILE } from "./files.ts";

/** It guards against damage and not against an attacker, so the quickest will do. */
const DIGEST = "sha1";
const DIGEST_BYTES = 20;
const READ_BYTES = 2 ** 20;
/** A part that nobody has written to for this long was left by a process that was killed. */
const ABANDONED_MS = 10 * 60 * 1000;

function isWhole(path: string, bytes: number): boolean {
  if (statSync(path, { throwIfNoEntry: false })?.size !== bytes + DIGEST_BYTES) return false;
  const hash = createHash(DIGEST);
  const buffer = Buffer.alloc(READ_BYTES);
  const descriptor = openSync(path, "r");
  try {
    const read = (at: number, most: number): Buffer => buffer.subarray(0, readSync(descriptor, buffer, 0, most, at));
    for (let at = 0; at < bytes; at += READ_BYTES) hash.update(read(at, Math.min(READ_BYTES, bytes - at)));
    return hash.digest().equals(read(bytes, DIGEST_BYTES));
  } finally {
    closeSync(descriptor);
  }
}

/** Large files that can be made again. Each ends with a digest of its content, and is checked whenever it is used. */
export class FileCache {
  private readonly folder: string;
  private readonly limitBytes: number;

  constructor(folder: string, limitBytes: number) {
    this.folder = folder;
    this.limitBytes = limitBytes;
  }

  /** Sees to it that the file is there and whole. `content` gives its `bytes`, and is called only when it is not. */
  provide(name: string, bytes: number, content: () => Iterable<Uint8Array>): void {
    const path = join(this.folder, name);
    if (isWhole(path, bytes)) {
      utimesSync(path, new Date(), new Date());
      return;
    }
    makePrivateFolder(this.folder);
    rmSync(path, { force: true });
    this.makeRoom(bytes + DIGEST_BYTES);
    // Machines may share the folder, so a process id would not make the name unique.
    const part = `${path}.${randomUUID()}.part`;
    const descriptor = openSync(part, "wx", PRIVATE_FILE);
    try {
      const hash = createHash(DIGEST);
      for (const piece of content()) {
        hash.update(piece);
        writeFileSync(descriptor, piece);
      }
      writeFileSync(descriptor, hash.digest());
      giveToFolderOwner(part);
      renameSync(part, path);
    } finally {
      closeSync(descriptor);
      rmSync(part, { force: true });
    }
  }

  /** Removes the files that have gone unused the longest. */
  private makeRoom(bytes: number): void {
    const files = listIfThere(this.folder).flatMap((name) => {
      const path = join(this.folder, name);
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats?.isFile() ? { path, size: stats.size, ageMs: Date.now() - stats.mtimeMs } : [];
    });
    let total = files.reduce((sum, { size }) => sum + size, bytes);
    for (const { path, size, ageMs } of files.sort((a, b) => b.ageMs - a.ageMs)) {
      if (!(path.endsWith(".part") ? ageMs > ABANDONED_MS : total > this.limitBytes)) continue;
      rmSync(path, { force: true });
      total -= size;
    }
  }
}
