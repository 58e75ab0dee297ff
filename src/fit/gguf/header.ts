// The header of a GGUF file: its settings, and where its tensors lie.
import type { GGUFParseOutput } from "@huggingface/gguf";
import { KIB } from "../../core/units.ts";

/** Lists are for a model's layers. Longer ones are its tokeniser. */
const MAX_LIST = 1024;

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
  /** Flags are 0 or 1. Long lists and long texts are left out. */
  settings: Record<string, number | string | number[] | undefined>;
  tensors: GgufTensor[];
  /** The least that the file must have. */
  neededBytes: number;
}

/** `size` is the file's. */
export function headerOf({ metadata, tensorInfos, tensorDataOffset }: GGUFParseOutput, size: number): Header {
  const settings = Object.entries(metadata).flatMap(([name, value]): [string, Header["settings"][string]][] => {
    if (Array.isArray(value)) return value.length <= MAX_LIST ? [[name, value.map(Number)]] : [];
    return typeof value === "string" ? (value.length <= KIB ? [[name, value]] : []) : [[name, Number(value)]];
  });
  const start = Number(tensorDataOffset);
  const placed = tensorInfos
    .map((tensor) => ({ ...tensor, offset: Number(tensor.offset) }))
    .sort((a, b) => a.offset - b.offset);
  const tensors = placed.map(({ name, shape, dtype, offset }, at) => {
    const [elements, block] = [shape.reduce((product, side) => product * Number(side), 1), BLOCKS[dtype]];
    // One of a type that is newer than our table reaches to the next, or to the end.
    const bytes = block
      ? (elements / block[0]) * block[1]
      : Math.max(1, (placed[at + 1]?.offset ?? size - start) - offset);
    return { name, elements, bytes };
  });
  const neededBytes = start + (placed.at(-1)?.offset ?? 0) + (tensors.at(-1)?.bytes ?? 0);
  return { settings: Object.fromEntries(settings), tensors, neededBytes };
}
