// Streams a log of any length through the readers of errors and of progress.
import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import type { TextDecoder } from "node:util";
import { constants, createGunzip } from "node:zlib";
import { causeOf, UserError } from "../core/errors.ts";
import { KIB } from "../core/units.ts";
import type { JobOutput } from "../core/why.ts";
import { decoderFor } from "../system/text-file.ts";
import { lineEnd, WholeLines } from "./lines.ts";
import { lastLineOf, StepReader } from "./progress.ts";
import { Scanner } from "./scan.ts";

export const PIECE_BYTES: number = 64 * KIB;
/** Every line is read in this much of a log's start and end. The middle is skimmed, and progress taken from each piece's end. */
const IN_FULL = 256 * KIB;
const END_OF_PIECE = 600;
const NAN = /loss\W{1,5}(?:nan|inf)/i;
/** Random bytes have half of theirs outside UTF-8. Text in a legacy encoding has far fewer. */
const MAX_ODD_SHARE = 0.3;

export interface Log {
  errors: Scanner;
  output: JobOutput;
}

type Pieces = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export async function readLog(pieces: Pieces, checkStart?: (text: string) => void): Promise<Log> {
  const [errors, progress, lines] = [new Scanner(), new StepReader(), new WholeLines()];
  const held: string[] = [];
  let [heldLength, readLength, lastLine] = [0, 0, ""];
  let decoder: TextDecoder | undefined;

  function read(text: string, isEnd: boolean): void {
    const end = text.slice(-END_OF_PIECE);
    const skim = !isEnd && readLength >= IN_FULL;
    const inFull = !skim || (progress.loss !== null && NAN.test(end));
    const from = inFull ? 0 : lineEnd(text, text.length - end.length);
    const stepsAt: number[] = [];
    progress.read(text.slice(from), (at) => stepsAt.push(from + at));
    errors.read(text, stepsAt, skim);
    readLength += text.length;
    if (isEnd) lastLine = lastLineOf(text) || lastLine;
  }

  for await (const bytes of pieces) {
    const isFirst = !decoder;
    decoder ??= decoderFor(bytes);
    const piece = decoder.decode(bytes, { stream: true });
    if (isFirst) checkStart?.(piece);
    const text = lines.take(piece);
    held.push(text);
    for (heldLength += text.length; heldLength - (held[0]?.length ?? 0) > IN_FULL; ) {
      const oldest = held.shift() ?? "";
      heldLength -= oldest.length;
      read(oldest, false);
    }
  }
  for (const text of [...held, lines.rest]) read(text, true);
  errors.finish();
  return { errors, output: progress.output(lastLine, true) };
}

function isBinary(start: string): boolean {
  // A log that two writers shared, or that was truncated under its writer, has runs of zeros.
  const text = start.replace(/\0{64,}/g, "");
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it counts
  const odd = text.length - text.replace(/[\0-\x06\x0e-\x1a\ufffd]/g, "").length;
  return odd > MAX_ODD_SHARE * text.length || (text === "" && start !== "");
}

async function* unpacked(source: Readable): AsyncIterable<Uint8Array> {
  const pieces: AsyncIterableIterator<Buffer> = source[Symbol.asyncIterator]();
  const { value: first, done } = await pieces.next();
  if (done) return;
  const all = (async function* () {
    yield first;
    yield* pieces;
  })();
  // A file that was cut short is read as far as it goes.
  const options = { chunkSize: PIECE_BYTES, finishFlush: constants.Z_SYNC_FLUSH };
  const isGzip = first[0] === 0x1f && first[1] === 0x8b;
  yield* isGzip ? pipeline(Readable.from(all), createGunzip(options), () => {}) : all;
}

/** `-` is stdin. */
export async function readLogFile(path: string): Promise<Log> {
  const source = path === "-" ? process.stdin : createReadStream(path, { highWaterMark: PIECE_BYTES });
  const name = path === "-" ? "The input" : path;
  try {
    return await readLog(unpacked(source), (start) => {
      if (!isBinary(start)) return;
      throw new UserError(`${name} is a binary file, not a log. Give the job's output as text, plain or gzipped.`);
    });
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(`Cannot read ${path}: ${causeOf(error)}. Give a job's log, plain or gzipped.`);
  } finally {
    source.destroy();
  }
}
