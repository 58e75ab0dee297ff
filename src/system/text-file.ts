// The one place where the bytes of a file become text. PowerShell and Notepad write UTF-16.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { TextDecoder } from "node:util";
import { causeOf } from "../core/errors.ts";
import { KIB } from "../core/units.ts";

const PIECE_BYTES = 64 * KIB;

/**
 * TextDecoder does the decoding, but must be told the encoding. The libraries that guess one need a byte order mark to
 * know UTF-16. Without it, UTF-16 shows in ASCII text as every other byte being 0.
 */
function encodingOf([a, b, c, d]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if ((a === 0xff && b === 0xfe) || (a && b === 0 && c && d === 0)) return "utf-16le";
  return (a === 0xfe && b === 0xff) || (a === 0 && b && c === 0 && d) ? "utf-16be" : "utf-8";
}

/** For a file that starts with these bytes, of which four are enough. It drops the byte order mark. */
export function decoderFor(start: Uint8Array): TextDecoder {
  return new TextDecoder(encodingOf(start));
}

export const decodeText = (bytes: Uint8Array): string => decoderFor(bytes).decode(bytes);

function readUpTo(descriptor: number, maxBytes: number): Buffer | null {
  const { size } = fstatSync(descriptor);
  if (size > maxBytes) return null;
  // A pipe has no size, so the limit is also held while reading.
  let bytes = Buffer.allocUnsafe(size + PIECE_BYTES);
  for (let length = 0; length <= maxBytes; ) {
    if (length === bytes.length) bytes = Buffer.concat([bytes], Math.min(2 * length, maxBytes + 1));
    const got = readSync(descriptor, bytes, length, bytes.length - length, null);
    if (got === 0) return bytes.subarray(0, length);
    length += got;
  }
  return null;
}

/**
 * The text of a file or pipe, without its byte order mark. Null when it is over `maxBytes`.
 * Throws an Error whose message is the cause alone, such as "no such file or directory".
 */
export function readTextFile(path: string, maxBytes: number): string | null {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    const bytes = readUpTo(descriptor, maxBytes);
    return bytes && decodeText(bytes);
  } catch (error) {
    throw new Error(causeOf(error), { cause: error });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
