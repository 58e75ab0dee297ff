// The one place where the bytes of a user's file become text. PowerShell and Notepad write UTF-16.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { TextDecoder } from "node:util";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { causeOf } from "../core/errors.ts";
import { KIB } from "../core/units.ts";

const PIECE_BYTES = 64 * KIB;

/** For a file that starts with these bytes. It is UTF-8 unless a byte order mark says otherwise, and the mark is dropped. */
export const decoderFor = (start: Uint8Array): TextDecoder => new TextDecoder(getBOMEncoding(start) ?? "utf-8");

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
