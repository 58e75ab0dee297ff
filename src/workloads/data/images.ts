import { messageOf } from "../../core/errors.ts";
import { plural } from "../../core/strings.ts";
import { type HostTensor, repeatToFill, zeros } from "../../graph/host-tensor.ts";
import { type Format, readFiles, someOf } from "./files.ts";

const MOST_MEGAPIXELS = 64;
const PNG_START = "89504e470d0a1a0a";
const JPEG_START = "ffd8ff";

/** Four bytes for each pixel: red, green, blue and alpha. */
interface Image {
  width: number;
  height: number;
  data: Uint8Array;
}

async function decodePng(bytes: Buffer): Promise<Image> {
  const end = bytes.lastIndexOf("IEND");
  if (end < 24) throw new Error("it is cut short");
  const [width, height] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
  if (width * height > MOST_MEGAPIXELS * 1e6)
    throw new Error(`it has ${width}×${height} pixels, and the limit is ${MOST_MEGAPIXELS} million`);
  // Some programs leave bytes after the end, which viewers ignore and pngjs refuses.
  return (await import("pngjs")).default.PNG.sync.read(bytes.subarray(0, end + 8));
}

async function decodeJpeg(bytes: Buffer): Promise<Image> {
  const { decode } = (await import("jpeg-js")).default;
  try {
    return decode(bytes, { useTArray: true, maxResolutionInMP: MOST_MEGAPIXELS, maxMemoryUsageInMB: 2048 });
  } catch (error) {
    if (/maxResolutionInMP/.test(messageOf(error)))
      throw new Error(`it has more than ${MOST_MEGAPIXELS} million pixels, which is the limit`);
    throw bytes.includes("ffd9", -2, "hex") ? error : new Error("it is cut short");
  }
}

export const IMAGES: Format<Image> = {
  help: "a folder of PNG or JPEG files",
  what: "PNG or JPEG files",
  names: /\.(png|jpe?g|jfif)$/i,
  async decode(bytes) {
    // By content, since many a file has the wrong ending.
    const start = bytes.toString("hex", 0, 8);
    const kind = start === PNG_START ? "PNG" : start.startsWith(JPEG_START) ? "JPEG" : null;
    if (!kind) throw new Error("it is neither a PNG nor a JPEG image");
    try {
      const image = await (kind === "PNG" ? decodePng(bytes) : decodeJpeg(bytes));
      if (!(image.width * image.height > 0)) throw new Error("it has no pixels");
      return image;
    } catch (error) {
      throw messageOf(error).startsWith("it ") ? error : new Error(`its ${kind} data is damaged (${messageOf(error)})`);
    }
  },
  items: () => 1,
};

/** The largest centred square of each image, scaled to `size` by the nearest pixel, as [batch, size, size, 3]. */
export async function readImages(
  path: string,
  batch: number,
  size: number,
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
  }
  repeatToFill(pixels.data, at);
  const repeated = files < batch ? ", repeated to fill the batch" : "";
  return {
    pixels,
    words: `${plural(files, "image")} (${someOf(shapes)}), decoded and scaled before timing${repeated}`,
  };
}
