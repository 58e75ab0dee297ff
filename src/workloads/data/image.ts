const MOST_MEGAPIXELS = 64;

/** Four bytes for each pixel: red, green, blue and alpha. */
export interface Image {
  width: number;
  height: number;
  data: Uint8Array | Uint8ClampedArray;
}

/** Its message finishes "FILE cannot be read: …". Any other error of a decoder is taken for damage. */
export class Unreadable extends Error {}

export function requireFewPixels(width: number, height: number): void {
  if (width * height === 0) throw new Unreadable("it has no pixels");
  if (width * height > MOST_MEGAPIXELS * 1e6)
    throw new Unreadable(`it has ${width}×${height} pixels, and the limit is ${MOST_MEGAPIXELS} million`);
}
