// All that `fit` needs to know of a model, wherever it was read from.
import type { Heads, KvCache } from "./kv-cache.ts";

export interface ModelSize {
  architecture: string | null;
  /** Where the weights' size is from. The files' headers are exact. */
  source: "safetensors" | "gguf" | "config";
  parameterCount: number | null;
  weightBytes: number | null;
  /** An engine narrows 32-bit weights to 16. */
  loadedBytes: number | null;
  formats: string[];
  /** Of the parameters, those that a quantisation narrows. */
  linearCount: number | null;
  /** Null when unknown. An encoder's has no layers. */
  cache: KvCache | null;
  heads: Heads | null;
  trainedContext: number | null;
  /** What the memory for training goes by. */
  shape: {
    layers: number;
    width: number;
    mlpWidth: number;
    vocabulary: number;
    heads: number;
    kvHeads: number;
    headSize: number;
  } | null;
  /** What is unknown and why, and what else is not as one would assume. */
  notes: string[];
}
