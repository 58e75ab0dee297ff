// A model's weights as the external data that ONNX Runtime maps into memory, kept in a cache between runs.

import { createHash } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { InferenceSession } from "onnxruntime-node";
import { codeOf, messageOf, UserError } from "../../core/errors.ts";
import { MIB } from "../../core/units.ts";
import { byteCount } from "../../graph/tensor.ts";
import { type Weight, weightValues } from "../../graph/weights.ts";
import { FileCache } from "../../system/file-cache.ts";
import { scratchFolder } from "../../system/scratch.ts";
import { userFolder } from "../../system/user-folders.ts";

/** All eight models take 1.7 GiB in f32, and half as much again in f16. */
const CACHE_BYTES = 3072 * MIB;
const ALIGNMENT = 4096;

export interface WeightFile {
  folder: string;
  name: string;
  /** By each weight's seed. */
  offsets: ReadonlyMap<number, number>;
}

const room = (weight: Weight): number => Math.ceil(byteCount(weight) / ALIGNMENT) * ALIGNMENT;

/** From all that decides the bytes. Values made from a stand-in for each weight tell if the generator has changed. */
function nameFor(weights: readonly Weight[]): string {
  const hash = createHash("sha256").update(`${ALIGNMENT}`);
  for (const weight of weights) {
    const { seed, shape, dtype, low, high } = weight;
    hash.update(JSON.stringify([seed, shape, dtype, low, high])).update(weightValues({ ...weight, shape: [8] }).data);
  }
  for (const first of weights.slice(0, 1)) hash.update(weightValues({ ...first, shape: [2 ** 17] }).data);
  return `${hash.digest("hex").slice(0, 32)}.weights`;
}

function* bytesOf(weights: readonly Weight[]): Generator<Uint8Array> {
  for (const weight of weights) {
    yield new Uint8Array(weightValues(weight).data.buffer);
    yield new Uint8Array(room(weight) - byteCount(weight));
  }
}

/** The file is there for as long as `use` takes. */
export async function withWeightFile<T>(weights: readonly Weight[], use: (file: WeightFile) => Promise<T>): Promise<T> {
  const offsets = new Map<number, number>();
  let bytes = 0;
  for (const weight of weights) {
    offsets.set(weight.seed, bytes);
    bytes += room(weight);
  }
  const name = nameFor(weights);
  const fill = (folder: string): void =>
    new FileCache(folder, CACHE_BYTES).provide(name, bytes, () => bytesOf(weights));
  let folder = join(userFolder("CACHE", process.env), "models");
  let passing = false;
  try {
    try {
      if (weights.length > 0) fill(folder);
    } catch (error) {
      if (!codeOf(error)) throw error;
      // A home directory that is full or read-only costs only the time that the cache would save.
      try {
        folder = scratchFolder("weights");
        passing = true;
        fill(folder);
      } catch {
        throw new UserError(
          `The model's weights cannot be written (${messageOf(error)}). Set XDG_CACHE_HOME to a folder with room.`,
        );
      }
    }
    return await use({ folder, name, offsets });
  } finally {
    if (passing) rmSync(folder, { recursive: true, force: true });
  }
}

type Options = InferenceSession.SessionOptions;

/** What to add to a session's options, so that it finds the file. */
export function findingWeights({ folder, name, offsets }: WeightFile, { externalData, extra }: Options): Options {
  if (offsets.size === 0) return {};
  // A session that is given some external data in memory looks for all of it there.
  if (externalData?.length)
    return { externalData: [...externalData, { path: name, data: readFileSync(join(folder, name)) }] };
  const session = { ...(extra?.session as object), model_external_initializers_file_folder_path: folder };
  return { extra: { ...extra, session } };
}
