// A model's KV cache from its config.
import type { CacheLayer, Heads, KvCache } from "../kv-cache.ts";
import {
  compressionOf,
  type Decoder,
  hasIndexer,
  headSizeOf,
  kvHeadsOf,
  type Layer,
  recurrentWidths,
  sharesCache,
} from "./decoder.ts";
import { optional, size } from "./fields.ts";

/** An indexer's keys are always in FP8, with a 32-bit scale. */
const indexerBytes = ({ config }: Decoder): number => size(config, "index_head_dim") + 4;

function cacheLayers(decoder: Decoder, layer: Layer): CacheLayer[] {
  const { family, config } = decoder;
  if ((layer.mixer !== "full" && layer.mixer !== "sliding") || sharesCache(decoder, layer)) return [];
  if (family.attention === "compressed") {
    const [headBytes, ratio] = [2 * size(config, "head_dim"), compressionOf(decoder, layer)];
    const compressed = ratio && (headBytes + (ratio === 4 ? indexerBytes(decoder) : 0)) / ratio;
    return [
      { heads: 1, headBytes, window: size(config, "sliding_window") },
      { heads: 1, headBytes: compressed, window: null },
    ];
  }
  const window = layer.mixer === "sliding" ? size(config, "sliding_window", "attention_chunk_size") : null;
  if (family.attention !== "latent")
    return [{ heads: kvHeadsOf(decoder, layer), headBytes: 2 * 2 * headSizeOf(decoder, layer), window }];
  const latentBytes = 2 * (size(config, "kv_lora_rank") + size(config, "qk_rope_head_dim"));
  return [{ heads: 1, headBytes: latentBytes + (hasIndexer(decoder, layer) ? indexerBytes(decoder) : 0), window }];
}

function stateBytes(layer: Layer): number {
  const { config, mixer } = layer;
  if (mixer !== "mamba" && mixer !== "linear") return 0;
  const { convolved, inner } = recurrentWidths(layer);
  const valueBytes = (config.mamba_ssm_cache_dtype ?? config.mamba_ssm_dtype) === "float32" ? 4 : 2;
  const recent = 2 * convolved * (size(config, "conv_kernel", "linear_conv_kernel_dim") - 1);
  return recent + valueBytes * inner * size(config, "ssm_state_size", "linear_key_head_dim");
}

/** Throws Unknowable. */
export function cacheOf(decoder: Decoder): KvCache {
  return {
    layers: decoder.layers.flatMap((layer) => cacheLayers(decoder, layer)),
    stateBytes: decoder.layers.reduce((sum, layer) => sum + stateBytes(layer), 0),
  };
}

export function headsOf({ heads, width, config }: Decoder, { layers }: KvCache): Heads {
  const widths = ["intermediate_size", "moe_intermediate_size", "linear_num_key_heads", "mamba_num_heads"].map((name) =>
    optional(config, name),
  );
  // The vocabulary is padded to a multiple of 64, and then cut.
  const vocabulary = 64 * Math.ceil(optional(config, "vocab_size") / 64);
  return {
    queries: heads,
    kv: [...new Set(layers.map((layer) => layer.heads))],
    widths: [width, vocabulary, ...widths],
  };
}
