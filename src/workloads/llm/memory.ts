// What a language model holds in a device's memory, worked out from its shape.

import { kvValuesPerToken, parameterCount } from "../../core/llama-shapes.ts";
import { MIB } from "../../core/units.ts";
import { BYTES } from "../../graph/dtype.ts";
import type { LlamaSetup } from "../../graph/language-model.ts";

/** One pass of a prefill takes about this many tokens, which is enough to fill any card. */
export const PREFILL_TOKENS = 8192;
/** PyTorch itself: on a GPU its context, kernels and workspaces. */
export const RUNTIME_BYTES: number = 600 * MIB;

export interface MemoryNeeds {
  weightBytes: number;
  kvCacheBytes: number;
  /** The gradients and AdamW's two moments. */
  optimizerBytes: number;
  /** An estimate, where the others are exact. */
  activationBytes: number;
}

export function memoryNeeds({ shape, dtype, batch, prompt, generate, prefillRows }: LlamaSetup): MemoryNeeds {
  const { layers, width, heads, kvHeads, headSize, mlpWidth, vocabulary } = shape;
  const [parameters, bytes] = [parameterCount(shape), BYTES[dtype]];
  // For one token in one layer: the MLP's four vectors, and attention's projections, rotations and repeated keys.
  const layerBytes = bytes * (4 * mlpWidth + (6 * heads + 4 * kvHeads) * headSize + 2 * width);
  if (generate > 0) {
    const tokens = Math.max(prefillRows * prompt, prompt + generate, batch);
    return {
      weightBytes: parameters * bytes,
      kvCacheBytes: batch * (prompt + generate) * kvValuesPerToken(shape) * bytes,
      optimizerBytes: 0,
      activationBytes: tokens * layerBytes + 2 * batch * vocabulary * bytes,
    };
  }
  // The backward pass keeps every layer's values, those of the norms in f32, and three rows the size of the logits.
  const tokenBytes = layers * (layerBytes + 4 * 4 * width) + 3 * 4 * vocabulary;
  const narrowedWeights = bytes < 4 ? parameters * bytes : 0;
  return {
    weightBytes: 4 * parameters,
    kvCacheBytes: 0,
    optimizerBytes: 3 * 4 * parameters,
    activationBytes: batch * prompt * tokenBytes + narrowedWeights,
  };
}

export const totalBytes = (needs: MemoryNeeds): number =>
  needs.weightBytes + needs.kvCacheBytes + needs.optimizerBytes + needs.activationBytes;
