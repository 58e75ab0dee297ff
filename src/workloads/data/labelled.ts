// Labelled images to train on: MNIST's IDX files, CIFAR-10's binary batches, or generated ones.
import { stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { UserError } from "../../core/errors.ts";
import { formatBytes, MIB } from "../../core/units.ts";
import { Random } from "../../graph/random.ts";
import { decodeFile, filesUnder, orExplain } from "./files.ts";

export const CLASSES = 10;
/** EMNIST's digits, the largest set of this layout, take 180 MiB. */
export const MOST_UNPACKED_BYTES: number = 256 * MIB;

/** A byte for each pixel, channel by channel. */
export interface Labelled {
  pixels: Uint8Array;
  labels: Uint8Array;
}

export interface Dataset {
  train: Labelled;
  test: Labelled;
}

export interface Layout {
  name: string;
  help: string;
  shape: readonly [channels: number, height: number, width: number];
  /** Throws a UserError that names a broken or missing file. */
  read(path: string): Promise<Dataset>;
}

async function unpacked(bytes: Buffer): Promise<Buffer> {
  // Browsers unpack a download and keep its name, so the content decides.
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  return promisify(gunzip)(bytes, { maxOutputLength: MOST_UNPACKED_BYTES }).catch((error) => {
    const limit = `it unpacks to more than the limit of ${formatBytes(MOST_UNPACKED_BYTES)}`;
    throw new Error(error instanceof RangeError ? limit : "its gzip data is cut short or damaged");
  });
}

function read<T>(file: string, parse: (bytes: Buffer) => T): Promise<T> {
  return orExplain(file, decodeFile({ decode: async (bytes) => parse(await unpacked(bytes)) }, file));
}

/** The matching files of the one folder, at or under the path, that has any. A file stands for its folder. */
async function filesOf(path: string, names: RegExp, what: string): Promise<[string, ...string[]]> {
  const folder = (await orExplain(path, stat(path))).isDirectory() ? path : dirname(path);
  const files: string[] = [];
  // Some archives put each file in a folder of its own name.
  const home = (file: string): string => dirname(names.test(basename(dirname(file))) ? dirname(file) : file);
  for await (const file of filesUnder({ names, what }, folder)) {
    const [first = file] = files;
    if (home(first) !== home(file)) {
      if (home(first) === folder) break;
      throw new UserError(`${path} has data in both ${home(first)} and ${home(file)}. Give --data one of them.`);
    }
    files.push(file);
  }
  return files as [string];
}

function pick(files: [string, ...string[]], name: RegExp, what: string): string {
  const file = files.find((each) => name.test(basename(each)));
  if (!file) throw new UserError(`${dirname(files[0])} has no ${what}. Put the data set's other files beside these.`);
  return file;
}

function validLabels(labels: Uint8Array): Uint8Array {
  const bad = labels.findIndex((label) => label >= CLASSES);
  if (bad >= 0)
    throw new Error(`image ${bad + 1} has the label ${labels[bad]}, and labels go from 0 to ${CLASSES - 1}`);
  return labels;
}

/** An IDX file is a magic number, the length of each axis, and the bytes. */
function idxBytes(bytes: Buffer, sides: readonly number[]): Buffer {
  const [magic, start] = [0x801 + sides.length, 8 + 4 * sides.length];
  if (bytes.length < start) throw new Error("it is cut short within its header");
  if (bytes.readUInt32BE(0) !== magic)
    throw new Error(
      `its magic number is ${bytes.readUInt32BE(0)}, where IDX ${sides.length ? "images" : "labels"} have ${magic}`,
    );
  const found = sides.map((_, axis) => bytes.readUInt32BE(8 + 4 * axis));
  if (String(found) !== String(sides)) throw new Error(`its images are ${found.join("×")}, not ${sides.join("×")}`);
  const wanted = start + sides.reduce((product, side) => product * side, bytes.readUInt32BE(4));
  if (bytes.length !== wanted) throw new Error(`it holds ${bytes.length} bytes, and its header promises ${wanted}`);
  if (wanted === start) throw new Error("it has no entries");
  return bytes.subarray(start);
}

export const MNIST: Layout = {
  name: "mnist-idx",
  help: "a folder with MNIST's or Fashion-MNIST's four IDX files, gzipped or not",
  shape: [1, 28, 28],
  async read(path) {
    const files = await filesOf(
      path,
      /(train|t10k|test)[-_](images|labels)[-._]idx[13][-._]ubyte(\.gz)?$/i,
      "IDX files, such as train-images-idx3-ubyte",
    );
    async function part(pattern: string, usual: string): Promise<Labelled> {
      const named = (kind: string, rank: number): string =>
        pick(files, new RegExp(`(${pattern})[-_]${kind}`, "i"), `${usual}-${kind}-idx${rank}-ubyte`);
      const [imageFile, labelFile] = [named("images", 3), named("labels", 1)];
      const pixels = await read(imageFile, (bytes) => idxBytes(bytes, [28, 28]));
      const labels = await read(labelFile, (bytes) => validLabels(idxBytes(bytes, [])));
      const count = pixels.length / 28 ** 2;
      if (count === labels.length) return { pixels, labels };
      throw new UserError(
        `${imageFile} has ${count} images, but ${labelFile} has ${labels.length} labels. Use files of one set.`,
      );
    }
    return { train: await part("train", "train"), test: await part("t10k|test", "t10k") };
  },
};

const CIFAR_PIXELS = 3 * 32 * 32;

/** Each record is a label and an image. */
function cifarBatch(bytes: Buffer): Labelled {
  const record = 1 + CIFAR_PIXELS;
  if (bytes.length === 0 || bytes.length % record !== 0)
    throw new Error(`its ${bytes.length} bytes are not a whole number of CIFAR-10's records of ${record}`);
  const labels = new Uint8Array(bytes.length / record).map((_, at) => bytes[at * record] as number);
  const images = Array.from(labels, (_, at) => bytes.subarray(at * record + 1, (at + 1) * record));
  return { pixels: Buffer.concat(images), labels: validLabels(labels) };
}

export const CIFAR: Layout = {
  name: "cifar-10",
  help: "a folder with CIFAR-10's binary batches: data_batch_1.bin and on, and test_batch.bin",
  shape: [3, 32, 32],
  async read(path) {
    const what = "data_batch_1.bin (CIFAR-10's binary version, unpacked, and not its Python one)";
    const files = await filesOf(path, /^(data_batch_[1-5]|test_batch)\.bin(\.gz)?$/i, what);
    pick(files, /^data/i, "data_batch_1.bin");
    const test = await read(pick(files, /^test/i, "test_batch.bin"), cifarBatch);
    const batches: Labelled[] = [];
    for (const file of files) {
      const twice = file.endsWith(".gz") && files.includes(file.slice(0, -3));
      if (/^data/i.test(basename(file)) && !twice) batches.push(await read(file, cifarBatch));
    }
    const joined = (part: keyof Labelled): Buffer => Buffer.concat(batches.map((batch) => batch[part]));
    return { train: { pixels: joined("pixels"), labels: joined("labels") }, test };
  },
};

/** Each class is a coarse pattern of its own, which every image shows shifted and under heavy noise. */
export function generated({ shape: [channels, height, width] }: Layout): Dataset {
  const random = new Random(CLASSES);
  const [CELL, CELLS, NOISE] = [4, 10, 140];
  const patterns = random.uniform([CLASSES * channels, CELLS, CELLS], "f32", 0, 255 - NOISE).data;
  function some(count: number): Labelled {
    const labels = new Uint8Array(count).map(() => random.below(CLASSES));
    const pixels = new Uint8Array(count * channels * height * width);
    let at = 0;
    for (const label of labels) {
      const [down, right] = [random.below(CELL), random.below(CELL)];
      for (let plane = label * channels; plane < (label + 1) * channels; plane++) {
        for (let y = down; y < down + height; y++) {
          const row = (plane * CELLS + Math.floor(y / CELL)) * CELLS;
          for (let x = right; x < right + width; x++)
            pixels[at++] = (patterns[row + Math.floor(x / CELL)] as number) + NOISE * random.next();
        }
      }
    }
    return { pixels, labels };
  }
  return { train: some(8000), test: some(1000) };
}
