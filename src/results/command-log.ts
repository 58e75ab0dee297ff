// What a queued command printed. keeper.sh writes it in pieces, each named for its offset, so that the middle of a long one can go.
import { closeSync, openSync, readSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../core/errors.ts";
import { MIB } from "../core/units.ts";
import { giveToFolderOwner, listIfThere, makePrivateFolder, writePrivate } from "../system/files.ts";

const PIECE_BYTES = 4 * MIB;

export interface LogBytes {
  omittedBytes: number;
  bytes: Buffer;
  nextOffset: number;
}

export class CommandLog {
  readonly folder: string;

  constructor(stateDir: string, id: string) {
    this.folder = join(stateDir, "logs", id);
  }

  private offsets(): number[] {
    return listIfThere(this.folder)
      .flatMap((name) => (/^\d+\.log$/.test(name) ? Number.parseInt(name, 10) : []))
      .sort((a, b) => a - b);
  }

  private path(offset: number): string {
    return join(this.folder, `${offset}.log`);
  }

  /** The offset after its last byte. */
  endOffset(): number {
    return this.end(this.offsets().at(-1));
  }

  /** The offset after its last byte, and when that was written. */
  latest(): { endOffset: number; writtenAtMs: number } {
    const piece = this.offsets().at(-1) ?? 0;
    const { size = 0, mtimeMs = 0 } = statSync(this.path(piece), { throwIfNoEntry: false }) ?? {};
    return { endOffset: piece + size, writtenAtMs: mtimeMs };
  }

  /** Makes ready for a run, whose output follows this line of ours. Gives the offset of that output. */
  begin(line = ""): number {
    makePrivateFolder(this.folder);
    const offset = this.endOffset();
    if (line) writePrivate(this.path(offset), line);
    const first = offset + Buffer.byteLength(line);
    writePrivate(this.path(first), "");
    return first;
  }

  /** After a run of root's in a user's state directory. */
  giveToOwner(): void {
    for (const offset of this.offsets()) giveToFolderOwner(this.path(offset));
  }

  /** The next that is kept from `offset` on, up to the next gap. A negative offset counts from the end. */
  read(offset: number, mostBytes: number = PIECE_BYTES): LogBytes {
    const offsets = this.offsets();
    try {
      const from = offset < 0 ? Math.max(0, this.end(offsets.at(-1)) + offset) : offset;
      const parts: Buffer[] = [];
      let [length, nextOffset] = [0, from];
      for (const piece of offsets.filter((_, at) => (offsets[at + 1] ?? Number.POSITIVE_INFINITY) > from)) {
        if (length > 0 && piece !== nextOffset) break;
        const start = Math.max(from, piece);
        const part = Buffer.alloc(Math.max(0, Math.min(mostBytes - length, this.end(piece) - start)));
        if (part.length === 0) continue;
        this.fill(part, piece, start);
        parts.push(part);
        [length, nextOffset] = [length + part.length, start + part.length];
      }
      return { omittedBytes: nextOffset - length - from, bytes: Buffer.concat(parts), nextOffset };
    } catch (error) {
      // The piece has just made way for a newer one.
      if (codeOf(error) === "ENOENT" && this.offsets().join() !== offsets.join()) return this.read(offset, mostBytes);
      throw error;
    }
  }

  private fill(bytes: Buffer, piece: number, offset: number): void {
    const descriptor = openSync(this.path(piece), "r");
    try {
      readSync(descriptor, bytes, 0, bytes.length, offset - piece);
    } finally {
      closeSync(descriptor);
    }
  }

  private end(piece: number | undefined): number {
    return piece === undefined ? 0 : piece + statSync(this.path(piece)).size;
  }

  delete(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
