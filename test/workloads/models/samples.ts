import type { Params } from "../../../src/core/job.ts";
import { Random } from "../../../src/graph/random.ts";

/** Small, but for CLIP, whose definition in transformers takes one size only. */
export const paramsFor = (model: string): Params => ({
  batch: 2,
  size: { "clip-vit-b32": 224, alexnet: 160 }[model] ?? 64,
  tokens: 16,
  dtype: "f32",
});

export const sampled = (values: ArrayLike<number>): number[] =>
  Array.from(new Random(1).indices(values.length, 32), (index) => values[index]!);
