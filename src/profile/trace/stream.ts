// The events of a Chrome trace, a few at a time. Streaming JSON parsers make a call for every token, which is several
// times slower than finding where events end and handing whole runs of them to JSON.parse.
import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { causeOf, codeOf, UserError } from "../../core/errors.ts";
import { formatBytes, GIB, KIB, MIB } from "../../core/units.ts";
import { parseJson } from "../../system/files.ts";
import { decoderFor } from "../../system/text-file.ts";

const PIECE_BYTES = 256 * KIB;
/** Of one event, or of all that stands around the events. An event with its call stack has a few KiB. */
const MOST_HELD = 16 * MIB;
const MOST_BYTES = 64 * GIB;
const [QUOTE, BACKSLASH, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

/** Its message goes after the file's name. */
export class BadTrace extends Error {}

export const NO_TRACE =
  "is not a trace of PyTorch's profiler. Give a file from export_chrome_trace or tensorboard_trace_handler.";
const CUT = "as when its program was killed, its disk was full, or it is still being written. Export or copy it again.";

/** Where the string that opens at `from` closes, or the end of the text. */
function stringEnd(text: string, from: number): number {
  for (let at = text.indexOf('"', from + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at;
  }
  return text.length;
}

/** Visits each bracket outside a string with the depth after it, until `visit` gives true. */
function scan(text: string, visit: (at: number, depth: number) => boolean): void {
  for (let at = 0, depth = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = stringEnd(text, at);
    else if (code === OPEN_OBJECT || code === OPEN_LIST) {
      if (visit(at, ++depth)) return;
    } else if ((code === CLOSE_OBJECT || code === CLOSE_LIST) && visit(at, --depth)) return;
  }
}

/** Just after the bracket that opens the events, or 0. The oldest traces are that list alone. */
function eventsStart(text: string): number {
  if (/^\s*[^\s[{]/.test(text)) throw new BadTrace(NO_TRACE);
  let start = 0;
  scan(text, (at, depth) => {
    const named = depth === 2 && /"traceEvents"\s*:\s*$/.test(text.slice(Math.max(0, at - 200), at));
    if (text[at] === "[" && (depth === 1 || named)) start = at + 1;
    return start > 0;
  });
  return start;
}

const escaped = (raw: string): string => (parseJson(`"${raw}"`) === undefined ? JSON.stringify(raw).slice(1, -1) : raw);

/** The profiler writes a name as it is, quotes and all. What always follows it shows where it ends. */
const RAW_NAME =
  /("cat": "[\w ]*",\s*"name": ")(?![^"\\]*",\s*"(?:pid|tid|ts|dur|args)":)((?:(?!"ph":).){1,4096}?)(?=",\s*"pid": )/gs;
const mendNames = (text: string): string => text.replace(RAW_NAME, (_, before, name) => before + escaped(name));

/** It also writes raw control characters, nan, inf or N/A for a figure that it lacks, and raw quotes in arguments. */
function parseLeniently(text: string): unknown {
  const strict = parseJson(text);
  if (strict !== undefined) return strict;
  const plain = text.replace(/\p{Cc}/gu, " ").replace(/(?<=":) *(-?(nan|inf(inity)?)|N\/A)(?= *[,}])/gi, "null");
  return parseJson(plain) ?? parseJson(plain.replace(/"(.{0,4096}?)"(?= *[,:}\]])/g, (_, raw) => `"${escaped(raw)}"`));
}

/** Without a last event whose name may be cut, and so could not be mended yet. */
function mendedPart(text: string): string {
  const name = text.lastIndexOf('"cat": "');
  return name < 0 || text.length - name > 8192 || text.includes('"pid": ', name) ? text : text.slice(0, name);
}

/** The last piece is empty. */
async function* textOf(path: string, onBytes: (bytes: number) => void): AsyncGenerator<string> {
  const file = createReadStream(path, { highWaterMark: PIECE_BYTES });
  try {
    const pieces: AsyncIterableIterator<Buffer> = file[Symbol.asyncIterator]();
    const { value: first } = await pieces.next();
    if (!first) throw new BadTrace(`is empty, ${CUT}`);
    const all = (async function* () {
      yield first;
      yield* pieces;
    })();
    const gzipped = first[0] === 0x1f && first[1] === 0x8b;
    const plain = gzipped ? pipeline(Readable.from(all), createGunzip({ chunkSize: PIECE_BYTES }), () => {}) : all;
    let decoder: ReturnType<typeof decoderFor> | undefined;
    for await (const bytes of plain) {
      decoder ??= decoderFor(bytes);
      yield decoder.decode(bytes, { stream: true });
      onBytes(file.bytesRead);
    }
    yield "";
  } finally {
    file.destroy();
  }
}

async function split(texts: AsyncIterable<string>, onEvents: (events: unknown[]) => void): Promise<unknown> {
  let [head, held, size, count, ended] = ["", "", 0, 0, false];
  for await (const text of texts) {
    held += text;
    size += text.length;
    if (size > MOST_BYTES) throw new BadTrace(`holds over ${MOST_BYTES / GIB} GiB, the limit. Trace fewer steps.`);
    if (!head) {
      head = held.slice(0, eventsStart(held));
      held = held.slice(head.length);
    }
    if (head && !ended) {
      let whole = 0;
      held = mendNames(held);
      scan(text ? mendedPart(held) : held, (at, depth) => {
        ended = depth < 0;
        if (depth <= 0) whole = ended ? at : at + 1;
        return ended;
      });
      const events = parseLeniently(
        `[${held
          .slice(0, whole)
          .trimEnd()
          .replace(/^\s*,|,$/g, "")}]`,
      );
      if (!Array.isArray(events))
        throw new BadTrace(`is damaged: what follows event ${count} is not JSON. Export or copy it again.`);
      onEvents(events);
      count += events.length;
      held = held.slice(whole);
    }
    if (held.length > MOST_HELD)
      throw new BadTrace(
        head ? `is damaged: after event ${count}, ${MOST_HELD / MIB} MiB are no event. Export it again.` : NO_TRACE,
      );
  }
  if (!head && parseJson(held) !== undefined) throw new BadTrace(NO_TRACE);
  const rest = ended ? parseLeniently(head + held) : undefined;
  if (rest !== undefined) return rest;
  if (ended && /}\s*\S/.test(held))
    throw new BadTrace("is damaged: what follows its events is not JSON. Give each trace a file of its own.");
  throw new BadTrace(`is cut short after ${count} events (${formatBytes(size)}), ${CUT}`);
}

/** Resolves to the rest of the document. Throws a UserError that names the file. */
export async function streamEvents(
  path: string,
  onEvents: (events: unknown[]) => void,
  onBytes: (bytes: number) => void,
): Promise<unknown> {
  try {
    return await split(textOf(path, onBytes), onEvents);
  } catch (error) {
    const code = codeOf(error);
    if (error instanceof BadTrace) throw new UserError(`${path} ${error.message}`);
    if (code === "Z_BUF_ERROR") throw new UserError(`${path} is cut short: its gzip data ends early, ${CUT}`);
    if (code?.startsWith("Z_")) throw new UserError(`${path} is damaged: its gzip data is corrupt. Copy it again.`);
    throw code ? new UserError(`Cannot read ${path}: ${causeOf(error)}. Check the path.`) : error;
  }
}
