// Any input as UTF-8 bytes that can be read at any offset.
import {
  closeSync,
  createReadStream,
  fstatSync,
  mkdtempSync,
  open as openFile,
  openSync,
  readSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline, type Readable } from "node:stream";
import { promisify } from "node:util";
import { constants, createGunzip } from "node:zlib";
import { codeOf, messageOf, UserError } from "../../core/errors.ts";
import { printable } from "../../core/strings.ts";
import { GIB, KIB, MIB } from "../../core/units.ts";
import { decoderFor } from "../../system/text-file.ts";

/** The format has to show within this much of the start. */
export const HEAD_BYTES: number = MIB;
/** An eight-GPU XML report, the largest real record, is under 1 MiB. */
export const MAX_RECORD_BYTES: number = 16 * MIB;
const MAX_COPY_BYTES = 8 * GIB;
const WINDOW_BYTES = 64 * KIB;

export interface LogFile {
  /** Safe to print. */
  name: string;
  /** Fills `buffer` from `at` on, and gives the number of bytes. */
  read(buffer: Buffer, at: number, offset: number): number;
  text(start: number, end: number): string;
  close(): void;
}

export function tooLarge(name: string): UserError {
  return new UserError(
    `${name} has a line or record of over ${MAX_RECORD_BYTES / MIB} MiB, the limit for a replay. Check that it is a log of GPU readings.`,
  );
}

function logFile(name: string, descriptor: number): LogFile {
  const window = Buffer.allocUnsafeSlow(WINDOW_BYTES);
  let [windowStart, windowEnd, lastEnd, open] = [0, 0, 0, true];
  const read = (buffer: Buffer, at: number, offset: number): number =>
    open ? readSync(descriptor, buffer, at, buffer.length - at, offset) : 0;
  return {
    name,
    read,
    text(start, end) {
      // Filling the window pays only when reading on from it.
      const jumps = (start < windowStart || start > windowEnd + WINDOW_BYTES) && Math.abs(start - lastEnd) > KIB;
      lastEnd = end;
      if (jumps || end - start > WINDOW_BYTES) {
        const buffer = Buffer.allocUnsafe(end - start);
        return buffer.toString("utf8", 0, read(buffer, 0, start));
      }
      if (start < windowStart || end > windowEnd) [windowStart, windowEnd] = [start, start + read(window, 0, start)];
      return window.toString("utf8", start - windowStart, Math.min(end, windowEnd) - windowStart);
    },
    close() {
      if (open) closeSync(descriptor);
      open = false;
    },
  };
}

function unreadable(name: string, error: unknown): UserError {
  const causes: Record<string, string> = {
    ENOENT: "does not exist. Check the path.",
    ENOTDIR: "does not exist. Check the path.",
    EISDIR: "is a folder. Give a file in it.",
    EACCES: "may not be read by this user. Change its permissions, or replay a copy.",
  };
  const other = `could not be read (${printable(messageOf(error))}). Check the file, and that ${tmpdir()} has room for a copy.`;
  return new UserError(`${name} ${causes[codeOf(error) ?? ""] ?? other}`);
}

/** It has no name, so nothing is left behind however the process ends. */
function openTemporary(): number {
  const folder = mkdtempSync(join(tmpdir(), "gpubench-replay-"));
  const descriptor = openSync(join(folder, "copy"), "w+", 0o600);
  rmSync(folder, { recursive: true });
  return descriptor;
}

/** A log of what `produce` writes, which takes the place of `file`. */
export function rewritten(file: LogFile, produce: (write: (text: string) => void) => void): LogFile {
  let descriptor: number | undefined;
  try {
    const copy = openTemporary();
    descriptor = copy;
    let held = "";
    produce((text) => {
      held += text;
      if (held.length < MIB) return;
      writeFileSync(copy, held);
      held = "";
    });
    writeFileSync(copy, held);
    file.close();
    return logFile(file.name, copy);
  } catch (error) {
    if (descriptor !== undefined) closeSync(descriptor);
    throw codeOf(error) ? unreadable(file.name, error) : error;
  }
}

const isGzip = (start: Buffer): boolean => start[0] === 0x1f && start[1] === 0x8b;

/** The bytes of `input`, unpacked if they are gzip's. One that is cut short gives what it has. */
async function* unpacked(name: string, input: Readable, maxBytes: number): AsyncGenerator<Buffer> {
  const chunks: AsyncIterableIterator<Buffer> = input[Symbol.asyncIterator]();
  const first = await chunks.next();
  if (first.done) return;
  const all = (async function* () {
    yield first.value;
    yield* chunks;
  })();
  if (!isGzip(first.value)) return yield* all;
  let size = 0;
  const gunzip = createGunzip({ finishFlush: constants.Z_SYNC_FLUSH, chunkSize: MIB });
  try {
    for await (const chunk of pipeline(all, gunzip, () => {})) {
      size += chunk.length;
      if (size > maxBytes)
        throw new UserError(`${name} unpacks to over ${maxBytes / MIB} MiB, the limit. Give the end of it.`);
      yield chunk;
    }
  } catch (error) {
    if (!codeOf(error)?.startsWith("Z_")) throw error;
    throw new UserError(
      `${name} is a damaged gzip file (${messageOf(error)}). Copy it again, or give what \`zcat\` can read of it.`,
    );
  }
}

async function copyAsUtf8(
  name: string,
  input: AsyncIterable<Buffer>,
  vet: (file: LogFile) => unknown,
): Promise<LogFile> {
  const descriptor = openTemporary();
  try {
    let decoder: ReturnType<typeof decoderFor> | undefined;
    let [held, size, lineChars] = [Buffer.alloc(0), 0, 0];
    for await (const chunk of input) {
      held = Buffer.concat([held, chunk]);
      if (!decoder && held.length < 4) continue;
      decoder ??= decoderFor(held);
      const text = decoder.decode(held, { stream: true });
      held = Buffer.alloc(0);
      writeFileSync(descriptor, text);
      // An endless input of the wrong kind is refused at once, and not when the disk is full.
      if (size < HEAD_BYTES && size + text.length >= HEAD_BYTES) vet(logFile(name, descriptor));
      size += text.length;
      lineChars = /[\r\n]/.test(text) ? 0 : lineChars + text.length;
      if (lineChars > MAX_RECORD_BYTES) throw tooLarge(name);
      if (size > MAX_COPY_BYTES) {
        throw new UserError(
          `${name} is over ${MAX_COPY_BYTES / GIB} GiB, the limit for a pipe or UTF-16. Save it as a UTF-8 file.`,
        );
      }
    }
    writeFileSync(descriptor, held);
    return logFile(name, descriptor);
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

/** `vet` sees the head of a long pipe, and throws to refuse it. With `maxUnpackedBytes`, gzip is unpacked. */
export async function openLogFile(
  path: string,
  vet: (file: LogFile) => unknown,
  maxUnpackedBytes?: number,
): Promise<LogFile> {
  const name = printable(path);
  const copy = (input: Readable): Promise<LogFile> =>
    copyAsUtf8(name, maxUnpackedBytes ? unpacked(name, input, maxUnpackedBytes) : input, vet);
  try {
    // Standard input may be a socket, which cannot be opened by name.
    if (path === "-" || (path === "/dev/stdin" && !fstatSync(0).isFile())) {
      if (process.stdin.isTTY) throw new UserError(`${name} is the terminal. Pipe a log into it, or give a file.`);
      return await copy(process.stdin);
    }
    // Opening a named pipe waits for its writer.
    const descriptor = await promisify(openFile)(path, "r");
    if (fstatSync(descriptor).isFile()) {
      const start = Buffer.alloc(4);
      const size = readSync(descriptor, start, 0, 4, 0);
      const packed = maxUnpackedBytes && isGzip(start);
      if (!packed && decoderFor(start.subarray(0, size)).encoding === "utf-8") return logFile(name, descriptor);
    }
    return await copy(createReadStream(path, { fd: descriptor }));
  } catch (error) {
    throw codeOf(error) ? unreadable(name, error) : error;
  }
}
