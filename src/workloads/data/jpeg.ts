// JPEG through libjpeg, in its mozjpeg build, so that a file reads as it does in Pillow, OpenCV and torchvision.
import { readFileSync } from "node:fs";
import { builtFile } from "../../system/programs.ts";
import { type Image, requireFewPixels, Unreadable } from "./image.ts";

const END = Buffer.of(0xff, 0xd9);
const START_OF_SCAN = 0xda;
/** The markers from C0 to CF start a frame, but for these. */
const TABLES = [0xc4, 0xc8, 0xcc];

let wasmBinary: Buffer | undefined;

/** What the header says. Stray bytes between its segments are passed over, and `header` is without them. */
function headerOf(bytes: Buffer): { frame: Buffer; header: Buffer[]; scanAt: number } {
  const header = [bytes.subarray(0, 2)];
  let frame: Buffer | undefined;
  for (let at = 2; at + 4 <= bytes.length; at++) {
    const marker = bytes.readUInt8(at + 1);
    if (bytes[at] !== 0xff || marker < 0xc0 || marker === 0xff || (marker >= 0xd0 && marker <= 0xd9)) continue;
    if (marker === START_OF_SCAN && frame) return { frame, header, scanAt: at };
    const segment = bytes.subarray(at, at + 2 + bytes.readUInt16BE(at + 2));
    if (marker <= 0xcf && !TABLES.includes(marker) && segment.length >= 10) frame ??= segment;
    header.push(segment);
    at += segment.length - 1;
  }
  throw new Unreadable("it is cut short");
}

function lackedEncoding(frame: Buffer): string | null {
  const [marker, bits] = [frame.readUInt8(1), frame.readUInt8(4)];
  if (marker % 4 === 3) return "lossless";
  if (marker > 0xc8) return "arithmetic-coded";
  if (marker > 0xc3) return "hierarchical";
  return bits === 8 ? null : `${bits}-bit`;
}

export async function decodeJpeg(bytes: Buffer): Promise<Image> {
  const { frame, header, scanAt } = headerOf(bytes);
  const lacked = lackedEncoding(frame);
  if (lacked) throw new Unreadable(`its encoding is ${lacked} JPEG, which this program has no decoder for`);
  requireFewPixels(frame.readUInt16BE(7), frame.readUInt16BE(5));
  const ends = bytes.includes(END, scanAt);
  const whole = Buffer.concat([...header, bytes.subarray(scanAt), END]);
  // libjpeg leaves turning four channels into three to its caller, and this build of it does not give them out.
  if (frame[9] === 4) {
    if (!ends) throw new Unreadable("it is cut short");
    return (await import("jpeg-js")).default.decode(whole, { useTArray: true, maxMemoryUsageInMB: 2048 });
  }
  const { default: decode, init } = await import("@jsquash/jpeg/decode.js");
  wasmBinary ??= readFileSync(builtFile("jpeg/mozjpeg_dec.wasm"));
  const complaints: string[] = [];
  // A new instance for each file, since one that has failed is not left in order.
  await init({
    wasmBinary,
    printErr: (line: string) => complaints.push(line),
  });
  const image = await decode(new Uint8Array(whole).buffer).catch((error: unknown) => {
    throw complaints.length > 0 ? new Error(complaints.at(-1)) : error;
  });
  // libjpeg would fill the missing part with grey.
  if (!ends && complaints.length > 0) throw new Unreadable("it is cut short");
  return image;
}
