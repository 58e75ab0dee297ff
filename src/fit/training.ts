// The memory that training takes. The `llm` workload is held to the same sums.
import type { ModelSize } from "./model.ts";

type Shape = NonNullable<ModelSize["shape"]>;

/** In mixed precision: f32 weights, their gradients, and AdamW's two moments. */
export const TRAINING_BYTES = { weight: 4, optimizer: 3 * 4 };
export const LORA_RANK = 16;

/** For one token in one layer: the MLP's four vectors, and attention's projections, rotations and repeated keys. */
export function layerActivationBytes({ width, heads, kvHeads, headSize, mlpWidth }: Shape, valueBytes: number): number {
  return valueBytes * (4 * mlpWidth + (6 * heads + 4 * kvHeads) * headSize + 2 * width);
}

/**
 * For one token. The backward pass keeps each layer's values, those of its norms in f32, and three rows the size of the
 * logits. With checkpointing it keeps only each layer's input, and computes one layer at a time again.
 */
export function trainingActivationBytes(shape: Shape, valueBytes: number, checkpointed: boolean): number {
  const { layers, width, vocabulary } = shape;
  const layerBytes = layerActivationBytes(shape, valueBytes) + 4 * 4 * width;
  return (checkpointed ? layers * 4 * width + layerBytes : layers * layerBytes) + 3 * 4 * vocabulary;
}

/** Adapters on the four projections of attention and the three of an MLP. */
export function loraParameters({ layers, width, heads, kvHeads, headSize, mlpWidth }: Shape): number {
  return layers * LORA_RANK * (7 * width + 2 * (heads + kvHeads) * headSize + 3 * mlpWidth);
}
