import { messageOf } from "../../core/errors.ts";
import { plural } from "../../core/strings.ts";
import { type HostTensor, repeatToFill, zeros } from "../../graph/host-tensor.ts";
import { type Format, readFiles, someOf } from "./files.ts";
import { type Image, requireFewPixels, Unreadable } from "./image.ts";
import { decodeJpeg } from "./jpeg.ts";

/** By how a file starts, since many a file has the wrong ending. */
const KINDS: Record<string, RegExp> = {
  PNG: /^\x89PNG\r\n/,
  JPEG: /^\xff\xd8\xff/,
  "JPEG 2000": /^....jP {2}/s,
  "JPEG XL": /^(\xff\n|....JXL )/s,
  WebP: /^RIFF....WEBP/s,
  GIF: /^GIF8/,
  BMP: /^BM/,
  TIFF: /^(II\*|MM.\*)/s,
  AVIF: /^....ftypavi/s,
  HEIC: /^....ftyp(he|mif)/s,
};
const PNG_END = Buffer.from("0000000049454e44ae426082", "hex");

/** Only the chunks that hold pixels go to pngjs, which refuses faults in the others that libpng passes over. */
async function decodePng(bytes: Buffer): Promise<Image> {
  const kept = [bytes.subarray(0, 8)];
  let seenPixels = false;
  for (let at = 8; at + 8 <= bytes.length; ) {
    const [type, end] = [bytes.toString("latin1", at + 4, at + 8), at + 12 + bytes.readUInt32BE(at)];
    if (seenPixels && type !== "IDAT") break;
    if (end > bytes.length) throw new Unreadable("it is cut short");
    if (/^(IHDR|PLTE|IDAT)$/.test(type)) kept.push(bytes.subarray(at, end));
    seenPixels = type === "IDAT";
    at = end;
  }
  if (!seenPixels) throw new Unreadable("it is cut short");
  requireFewPixels(bytes.readUInt32BE(16), bytes.readUInt32BE(20));
  return (await import("pngjs")).default.PNG.sync.read(Buffer.concat([...kept, PNG_END]));
}

export const IMAGES: Format<Image> = {
  help: "a folder of PNG or JPEG files",
  what: "PNG or JPEG files",
  names: /\.(png|jpe?g|jfif)$/i,
  async decode(bytes) {
    const start = bytes.toString("latin1", 0, 16);
    const kind = Object.keys(KINDS).find((name) => KINDS[name]?.test(start));
    if (!kind) throw new Unreadable("it is neither a PNG nor a JPEG image");
    if (kind !== "PNG" && kind !== "JPEG")
      throw new Unreadable(`its encoding is ${kind}, and this program decodes only PNG and JPEG`);
    try {
      return await (kind === "PNG" ? decodePng(bytes) : decodeJpeg(bytes));
    } catch (error) {
      throw error instanceof Unreadable ? error : new Unreadable(`its ${kind} data is damaged (${messageOf(error)})`);
    }
  },
  items: () => 1,
};

/** The largest centred square of each image, scaled to `size` by the nearest pixel, as [batch, size, size, 3]. */
export async function readImages(
  path: string,
  batch: number,
  size: number,
  onProgress?: (fraction: number) => void,
): Promise<{ pixels: HostTensor; words: string }> {
  const pixels = zeros([batch, size, size, 3], "i32");
  const shapes = new Set<string>();
  let [files, at] = [0, 0];
  for await (const { width, height, data } of readFiles(IMAGES, path, batch)) {
    const side = Math.min(width, height);
    const source = (step: number, whole: number): number =>
      Math.floor((whole - side) / 2 + ((step + 0.5) * side) / size);
    for (let y = 0; y < size; y++) {
      for (let x = 0; x < size; x++) {
        const from = 4 * (source(y, height) * width + source(x, width));
        for (let channel = 0; channel < 3; channel++) pixels.data[at++] = data[from + channel] as number;
      }
    }
    shapes.add(`${width}×${height}`);
    files++;
    onProgress?.(files / batch);
  }
  repeatToFill(pixels.data, at);
  const repeated = files < batch ? ", repeated to fill the batch" : "";
  return {
    pixels,
    words: `${plural(files, "image")} (${someOf(shapes)}), decoded and scaled before timing${repeated}`,
  };
}
