// A model's weights from its config alone, named as in its checkpoints.
import {
  compressionOf,
  type Decoder,
  expertCount,
  hasIndexer,
  headSizeOf,
  kvHeadsOf,
  type Layer,
  recurrentWidths,
  sharesCache,
} from "./decoder.ts";
import { optional, quoted, size, Unknowable } from "./fields.ts";

export interface Weight {
  /** Without the prefixes that differ between checkpoints: `layers.0.self_attn.q_proj`. */
  name: string;
  count: number;
  /** Only linear layers are quantised: not embeddings, norms, biases or routers. */
  linear: boolean;
}

const linear = (name: string, count: number): Weight => ({ name, count, linear: true });
const plain = (name: string, count: number): Weight => ({ name, count, linear: false });
const under = (prefix: string, weights: Weight[]): Weight[] =>
  weights.map((each) => ({ ...each, name: `${prefix}.${each.name}` }));

function groupedAttention(decoder: Decoder, layer: Layer): Weight[] {
  const { family, width, heads, config } = decoder;
  const headSize = headSizeOf(decoder, layer);
  const queries = heads * headSize;
  const keys = sharesCache(decoder, layer) ? 0 : kvHeadsOf(decoder, layer) * headSize;
  const values = config.attention_k_eq_v && layer.mixer === "full" ? 0 : keys;
  const biases = family.qkvBias ? queries + keys + values : config.attention_bias ? queries + keys + values + width : 0;
  return [
    linear("q_proj", width * queries * (family.gatedQueries ? 2 : 1)),
    linear("k_proj", width * keys),
    linear("v_proj", width * values),
    linear("o_proj", queries * width),
    plain("biases and norms", biases + (family.qkNorm ? 2 * headSize : 0)),
  ];
}

function latentAttention(decoder: Decoder, layer: Layer): Weight[] {
  const { width, heads, config } = decoder;
  const [rank, rope, nope, value] = [
    size(config, "kv_lora_rank"),
    size(config, "qk_rope_head_dim"),
    size(config, "qk_nope_head_dim"),
    size(config, "v_head_dim"),
  ];
  const queryRank = optional(config, "q_lora_rank");
  const indexer = hasIndexer(decoder, layer) ? size(config, "index_head_dim") : 0;
  const indexHeads = indexer && size(config, "index_n_heads");
  return [
    linear("q_a_proj", width * queryRank),
    linear(queryRank ? "q_b_proj" : "q_proj", (queryRank || width) * heads * (nope + rope)),
    linear("kv_a_proj_with_mqa", width * (rank + rope)),
    linear("kv_b_proj", rank * heads * (nope + value)),
    linear("o_proj", heads * value * width),
    linear("indexer.wq_b", queryRank * indexHeads * indexer),
    linear("indexer.wk", width * indexer),
    plain("norms", queryRank + rank + 2 * indexer + width * indexHeads),
  ];
}

function compressedAttention(decoder: Decoder, layer: Layer): Weight[] {
  const { width, heads, config } = decoder;
  const [headSize, queryRank, outputRank] = [
    size(config, "head_dim"),
    size(config, "q_lora_rank"),
    size(config, "o_lora_rank"),
  ];
  const ratio = compressionOf(decoder, layer);
  // Windows of four overlap, which doubles the compressor, and are picked by an indexer.
  const indexer = ratio === 4 ? size(config, "index_head_dim") : 0;
  const streams = size(config, "hc_mult");
  return [
    linear("wq_a", width * queryRank),
    linear("wq_b", queryRank * heads * headSize),
    linear("wkv", width * headSize),
    linear("wo_a", heads * headSize * outputRank),
    linear("wo_b", size(config, "o_groups") * outputRank * width),
    linear("indexer.wq_b", queryRank * optional(config, "index_n_heads") * indexer),
    plain("compressor", 2 * width * (ratio === 4 ? 2 * (headSize + indexer) : ratio && headSize)),
    plain("hyper-connections", 2 * (2 + streams) * streams * streams * width),
  ];
}

function recurrent({ width }: Decoder, layer: Layer): Weight[] {
  const { convolved, inner, heads } = recurrentWidths(layer);
  const kernel = size(layer.config, "conv_kernel", "linear_conv_kernel_dim");
  const inputs =
    layer.mixer === "mamba"
      ? [linear("in_proj", width * (convolved + inner + heads))]
      : [
          linear("in_proj_qkv", width * convolved),
          linear("in_proj_z", width * inner),
          plain("in_proj_ba", 2 * width * heads),
        ];
  return [...inputs, linear("out_proj", inner * width), plain("conv1d", kernel * convolved)];
}

function mixerWeights(decoder: Decoder, layer: Layer): Weight[] {
  const { attention, names } = decoder.family;
  if (layer.mixer === null) return [];
  if (layer.mixer === "linear" || layer.mixer === "mamba")
    return under(names?.attention ?? "linear_attn", recurrent(decoder, layer));
  const weights =
    attention === "latent" ? latentAttention : attention === "compressed" ? compressedAttention : groupedAttention;
  return under(names?.attention ?? "self_attn", weights(decoder, layer));
}

/** Nemotron's have no gate. */
function mlp({ family }: Decoder, count: number): Weight[] {
  return [...(family.singleBlocks ? [] : ["gate_proj"]), "up_proj", "down_proj"].map((name) => linear(name, count));
}

function denseWeights(decoder: Decoder, layer: Layer): Weight[] {
  const { family, width, config } = decoder;
  const doubled = config.use_double_wide_mlp && sharesCache(decoder, layer) ? 2 : 1;
  const inner = doubled * size(config, family.experts === "llama4" ? "intermediate_size_mlp" : "intermediate_size");
  const biases = plain("biases", config.mlp_bias ? 2 * inner + width : 0);
  return under(family.names?.experts ?? "mlp", [...mlp(decoder, width * inner), biases]);
}

function expertWeights(decoder: Decoder): Weight[] {
  const { family, width, config } = decoder;
  const [count, inner] = [expertCount(config), size(config, "moe_intermediate_size", "intermediate_size")];
  const latent = optional(config, "moe_latent_size");
  const shared =
    optional(config, "shared_expert_intermediate_size", "moe_shared_expert_intermediate_size") ||
    inner * (family.experts === "llama4" ? 1 : optional(config, "n_shared_experts"));
  const weights = [
    ...under("experts.0", mlp(decoder, count * (latent || width) * inner)),
    ...under(config.n_shared_experts ? "shared_experts" : "shared_expert", mlp(decoder, width * shared)),
    linear("fc1_latent_proj", width * latent),
    linear("fc2_latent_proj", latent * width),
    plain("gate", width * count),
  ];
  return family.experts === "gemma4" ? weights : under(family.names?.experts ?? "mlp", weights);
}

/** Throws Unknowable. Some families' small vectors are left out, which is under 0.1%. */
export function decoderWeights(decoder: Decoder): Weight[] {
  const { family, width, config, layers } = decoder;
  if (family.cacheOnly)
    throw new Unknowable(`we know the weights of ${quoted(config.model_type)} only from their files`);
  const table = size(config, "vocab_size") * width;
  const perLayerInput = layers.length * optional(config, "hidden_size_per_layer_input");
  return [
    plain("embed_tokens", table + perLayerInput * (optional(config, "vocab_size_per_layer_input") + 3 * width)),
    plain("lm_head", config.tie_word_embeddings ? 0 : table),
    plain("norms", width * (1 + layers.length * (family.singleBlocks ? 1 : 2))),
    ...layers.flatMap((layer) =>
      under(`layers.${layer.index}`, [
        ...mixerWeights(decoder, layer),
        ...(layer.mlp ? denseWeights(decoder, layer) : []),
        ...(layer.experts ? expertWeights(decoder) : []),
      ]),
    ),
  ];
}

export const countOf = (weights: readonly Weight[]): number => weights.reduce((sum, { count }) => sum + count, 0);
