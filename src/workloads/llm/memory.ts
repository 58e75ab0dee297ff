// What a language model holds in a device's memory, worked out from its shape.

import { MIB } from "../../core/units.ts";
import { layerActivationBytes, TRAINING_BYTES, trainingActivationBytes } from "../../fit/training.ts";
import { BYTES } from "../../graph/dtype.ts";
import type { LlamaSetup } from "../../graph/language-model.ts";
import { kvValuesPerToken, parameterCount } from "./sums.ts";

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
  const [parameters, bytes] = [parameterCount(shape), BYTES[dtype]];
  if (generate > 0) {
    const tokens = Math.max(prefillRows * prompt, prompt + generate, batch);
    return {
      weightBytes: parameters * bytes,
      kvCacheBytes: batch * (prompt + generate) * kvValuesPerToken(shape) * bytes,
      optimizerBytes: 0,
      activationBytes: tokens * layerActivationBytes(shape, bytes) + 2 * batch * shape.vocabulary * bytes,
    };
  }
  const narrowedWeights = bytes < 4 ? parameters * bytes : 0;
  return {
    weightBytes: TRAINING_BYTES.weight * parameters,
    kvCacheBytes: 0,
    optimizerBytes: TRAINING_BYTES.optimizer * parameters,
    activationBytes: batch * prompt * trainingActivationBytes(shape, bytes, false) + narrowedWeights,
  };
}

export const totalBytes = (needs: MemoryNeeds): number =>
  needs.weightBytes + needs.kvCacheBytes + needs.optimizerBytes + needs.activationBytes;
