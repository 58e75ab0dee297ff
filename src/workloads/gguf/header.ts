// The header of a GGUF file: its settings, and where its tensors lie. The libraries for this cannot read synchronously.
import { readSync } from "node:fs";
import { KIB, MIB } from "../../core/units.ts";

/** Real files have some dozens of settings, a few thousand tensors, and a tokeniser of up to about 15 MiB. */
const LIMITS = { entries: 100_000, headerBytes: 256 * MIB, dimensions: 4 };
const WINDOW_BYTES = 256 * KIB;
const [STRING, ARRAY] = [8, 9];
/** By a value's type. Only the low 32 bits of a number are read, which hold any setting that we look at. */
const VALUE_BYTES = [1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8];

/** For each of ggml's types, the elements in a block and its bytes. A test holds these to the gguf package. */
// biome-ignore format: a table
export const BLOCKS: Readonly<Record<number, readonly [elements: number, bytes: number]>> = {
  0: [1, 4], 1: [1, 2], 2: [32, 18], 3: [32, 20], 6: [32, 22], 7: [32, 24], 8: [32, 34], 9: [32, 40],
  10: [256, 84], 11: [256, 110], 12: [256, 144], 13: [256, 176], 14: [256, 210], 15: [256, 292], 16: [256, 66],
  17: [256, 74], 18: [256, 98], 19: [256, 50], 20: [32, 18], 21: [256, 110], 22: [256, 82], 23: [256, 136],
  24: [1, 1], 25: [1, 2], 26: [1, 4], 27: [1, 8], 28: [1, 8], 29: [256, 56], 30: [1, 2], 34: [256, 54], 35: [256, 66],
};

export interface GgufTensor {
  name: string;
  elements: number;
  bytes: number;
}

export interface Header {
  /** Its whole numbers and short strings. */
  settings: Map<string, number | string>;
  tensors: GgufTensor[];
  /** The least that the file must have. */
  neededBytes: number;
}

export class CutShort extends Error {}
export class Damaged extends Error {}

class Reader {
  at = 0;
  private window = Buffer.alloc(0);
  private windowAt = 0;
  private readonly descriptor: number;
  private readonly size: number;

  constructor(descriptor: number, size: number) {
    this.descriptor = descriptor;
    this.size = size;
  }

  skip(bytes: number): void {
    this.at += bytes;
    if (this.at > LIMITS.headerBytes) throw new Damaged();
    if (this.at > this.size) throw new CutShort();
  }

  take(bytes: number): Buffer {
    const from = this.at;
    this.skip(bytes);
    if (this.at > this.windowAt + this.window.length) {
      [this.window, this.windowAt] = [Buffer.alloc(WINDOW_BYTES), from];
      readSync(this.descriptor, this.window, 0, WINDOW_BYTES, from);
    }
    return this.window.subarray(from - this.windowAt, this.at - this.windowAt);
  }

  u32 = (): number => this.take(4).readUInt32LE();
  u64 = (): number => Number(this.take(8).readBigUInt64LE());

  atMost(count: number, limit: number): number {
    if (count > limit) throw new Damaged();
    return count;
  }

  text(): string {
    const length = this.u64();
    if (length <= KIB) return this.take(length).toString();
    this.skip(length);
    return "";
  }

  value(type: number): number | string | null {
    if (type === STRING) return this.text();
    const kind = type === ARRAY ? this.u32() : type;
    const [bytes, count] = [VALUE_BYTES[kind], type === ARRAY ? this.u64() : 1];
    if (bytes === undefined || kind === ARRAY) throw new Damaged();
    if (type !== ARRAY) return this.take(bytes).readUIntLE(0, Math.min(4, bytes));
    if (kind === STRING) for (let left = this.atMost(count, 2 ** 24); left > 0; left--) this.skip(this.u64());
    else this.skip(count * bytes);
    return null;
  }
}

/** Of a file whose first eight bytes are known to be right. */
export function readHeader(descriptor: number, size: number): Header {
  const file = new Reader(descriptor, size);
  file.skip(8);
  const [tensorCount, settingCount] = [
    file.atMost(file.u64(), LIMITS.entries),
    file.atMost(file.u64(), LIMITS.entries),
  ];
  const settings: Header["settings"] = new Map();
  for (let left = settingCount; left > 0; left--) {
    const [name, value] = [file.text(), file.value(file.u32())];
    if (value !== null) settings.set(name, value);
  }
  const placed = Array.from({ length: tensorCount }, () => {
    const name = file.text();
    const shape = Array.from({ length: file.atMost(file.u32(), LIMITS.dimensions) }, file.u64);
    return { name, elements: shape.reduce((a, b) => a * b, 1), block: BLOCKS[file.u32()], offset: file.u64() };
  }).sort((a, b) => a.offset - b.offset);
  const alignment = Number(settings.get("general.alignment")) || 32;
  const start = Math.ceil(file.at / alignment) * alignment;
  const tensors = placed.map(({ name, elements, block, offset }, at) => ({
    name,
    elements,
    // One of a type that is newer than our table reaches to the next, or to the end.
    bytes: block ? (elements / block[0]) * block[1] : Math.max(1, (placed[at + 1]?.offset ?? size - start) - offset),
  }));
  const neededBytes = tensorCount > 0 ? start + (placed.at(-1)?.offset ?? 0) + (tensors.at(-1)?.bytes ?? 0) : file.at;
  return { settings, tensors, neededBytes };
}
