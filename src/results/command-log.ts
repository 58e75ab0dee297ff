// What a queued command printed. It is kept in pieces, each named for its offset, so that the middle of a long one can go.
import { closeSync, openSync, readSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../core/errors.ts";
import { MIB } from "../core/units.ts";
import { listIfThere, makePrivateFolder, writePrivate } from "../system/files.ts";

const PIECE_BYTES = 4 * MIB;
/** Besides the first, which has the settings that a program prints as it starts. */
const LATEST_PIECES = 3;

export interface LogBytes {
  omittedBytes: number;
  bytes: Buffer;
  nextOffset: number;
}

export class CommandLog {
  private readonly folder: string;
  private written = 0;
  /** The offset of the piece that is being written. */
  private piece: number | null = null;
  /** Printed while the disk took nothing. */
  lostBytes = 0;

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

  /** Never throws: a full disk must not end the command. */
  append(bytes: Buffer): void {
    try {
      const starts = this.piece === null || this.written + bytes.length > this.piece + PIECE_BYTES;
      const piece = starts || this.piece === null ? this.written : this.piece;
      if (starts) makePrivateFolder(this.folder);
      this.piece = piece;
      writePrivate(this.path(piece), bytes, "a");
      if (starts) for (const old of this.offsets().slice(1, -LATEST_PIECES)) rmSync(this.path(old));
    } catch {
      if (this.piece === this.written) rmSync(this.path(this.piece), { force: true });
      this.piece = null;
      this.lostBytes += bytes.length;
    }
    this.written += bytes.length;
  }

  /** The next that is kept from `offset` on, up to the end of its piece. A negative offset counts from the end. */
  read(offset: number, mostBytes: number = PIECE_BYTES): LogBytes {
    const offsets = this.offsets();
    try {
      const from = offset < 0 ? Math.max(0, this.end(offsets.at(-1)) + offset) : offset;
      for (const piece of offsets.filter((_, at) => (offsets[at + 1] ?? Number.POSITIVE_INFINITY) > from)) {
        const start = Math.max(from, piece);
        const bytes = Buffer.alloc(Math.max(0, Math.min(mostBytes, this.end(piece) - start)));
        if (bytes.length === 0) continue;
        this.fill(bytes, piece, start);
        return { omittedBytes: start - from, bytes, nextOffset: start + bytes.length };
      }
      return { omittedBytes: 0, bytes: Buffer.alloc(0), nextOffset: from };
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
