// The architectures whose sizes we can work out, by model_type. A test holds each to transformers' own count.
import type { Config } from "./fields.ts";

export interface Family {
  /** What transformers takes for a field that a config leaves out, and what its code has fixed. */
  defaults?: Config;
  /** `latent` is DeepSeek's MLA, and `compressed` its successor. */
  attention?: "latent" | "compressed";
  /** Which layers have experts: all; all but the first few; every nth; or those with a flag, beside their MLP. */
  experts?: "all" | "after-dense" | "by-step" | "llama4" | "gemma4";
  /** Without `layer_types`: whether this layer looks only at the sliding window. */
  slides?(layer: number, config: Config): boolean;
  /** Each layer is one block alone: Mamba, attention, an MLP or experts. */
  singleBlocks?: true;
  /** Its queries come with a gate of their own size. */
  gatedQueries?: true;
  qkvBias?: true;
  qkNorm?: true;
  /** What its checkpoints call a layer's attention and its experts, for a quantisation's list of exceptions. */
  names?: { attention?: string; experts?: string };
  /** We know its KV cache, and its weights only from their files. */
  cacheOnly?: true;
}

const always = (): boolean => true;
const allButEvery = (nth: number) => (layer: number, config: Config) =>
  (layer + 1) % Number(config.sliding_window_pattern ?? nth) !== 0;
const whenAsked = (_: number, config: Config): boolean => config.use_sliding_window === true;
const pastWindowLayers = (layer: number, config: Config): boolean =>
  whenAsked(layer, config) && layer >= Number(config.max_window_layers ?? 28);

const MISTRAL: Family = { defaults: { num_key_value_heads: 8, sliding_window: 4096 }, slides: always };
const QWEN2: Family = { defaults: { sliding_window: 4096 }, qkvBias: true, slides: pastWindowLayers };
const QWEN3: Family = { defaults: { head_dim: 128, sliding_window: 4096 }, qkNorm: true, slides: pastWindowLayers };
const QWEN3_5: Family = { defaults: { head_dim: 256, full_attention_interval: 4 }, qkNorm: true, gatedQueries: true };
const GEMMA = { head_dim: 256, tie_word_embeddings: true };
const DEEPSEEK: Family = {
  attention: "latent",
  experts: "after-dense",
  defaults: { first_k_dense_replace: 3, n_shared_experts: 1, q_lora_rank: 1536 },
};
const DEEPSEEK_SPARSE: Family = { ...DEEPSEEK, defaults: { ...DEEPSEEK.defaults, index_head_dim: 128 } };
const DEEPSEEK_V4: Family = { attention: "compressed", experts: "all", names: { attention: "attn", experts: "ffn" } };
const CACHE_ONLY: Family = { cacheOnly: true, slides: always };

const FAMILIES: Record<string, Family> = {
  llama: {},
  granite: {},
  olmo2: {},
  olmo3: { defaults: { sliding_window: 4096 }, slides: allButEvery(4) },
  phi3: { slides: always },
  seed_oss: { defaults: { head_dim: 128 } },
  smollm3: { defaults: { tie_word_embeddings: true } },
  mistral: MISTRAL,
  ministral: MISTRAL,
  ministral3: { defaults: { head_dim: 128 }, slides: always },
  mixtral: {
    defaults: { num_key_value_heads: 8 },
    experts: "all",
    slides: always,
    names: { experts: "block_sparse_moe" },
  },
  minimax_m2: { defaults: { head_dim: 128 }, experts: "all", names: { experts: "block_sparse_moe" } },
  qwen2: QWEN2,
  qwen2_vl_text: QWEN2,
  qwen2_5_vl_text: QWEN2,
  qwen2_moe: { qkvBias: true, experts: "by-step" },
  qwen3: QWEN3,
  qwen3_vl_text: QWEN3,
  qwen3_moe: { qkNorm: true, experts: "by-step", slides: whenAsked },
  qwen3_vl_moe_text: { qkNorm: true, experts: "by-step" },
  qwen3_next: { ...QWEN3_5, experts: "by-step" },
  qwen3_5_text: QWEN3_5,
  qwen3_5_moe_text: { ...QWEN3_5, experts: "all" },
  gemma: { defaults: GEMMA },
  gemma2: { defaults: { ...GEMMA, sliding_window: 4096 }, slides: allButEvery(2) },
  // Its multimodal configs leave out every field that has its default.
  gemma3_text: {
    defaults: {
      ...GEMMA,
      vocab_size: 262_208,
      num_attention_heads: 8,
      num_key_value_heads: 4,
      sliding_window: 4096,
      max_position_embeddings: 131_072,
    },
    slides: allButEvery(6),
  },
  gemma4_text: {
    defaults: { ...GEMMA, global_head_dim: 512, hidden_size_per_layer_input: 256, vocab_size_per_layer_input: 262_144 },
    experts: "gemma4",
    slides: allButEvery(6),
  },
  glm4: { defaults: { head_dim: 128 } },
  glm4_moe: { defaults: { first_k_dense_replace: 1, n_shared_experts: 1 }, experts: "after-dense" },
  glm4_moe_lite: { ...DEEPSEEK, defaults: { first_k_dense_replace: 1, n_shared_experts: 1, q_lora_rank: 768 } },
  glm_moe_dsa: DEEPSEEK_SPARSE,
  deepseek_v2: { ...DEEPSEEK, defaults: { n_shared_experts: 2, q_lora_rank: 1536 } },
  deepseek_v3: DEEPSEEK,
  kimi_k2: DEEPSEEK,
  deepseek_v32: DEEPSEEK_SPARSE,
  deepseek_v4: DEEPSEEK_V4,
  gpt_oss: { defaults: { head_dim: 64, sliding_window: 128 }, experts: "all", slides: allButEvery(2) },
  llama4_text: {
    defaults: { head_dim: 128, attention_chunk_size: 8192 },
    experts: "llama4",
    slides: allButEvery(4),
    names: { experts: "feed_forward" },
  },
  nemotron_h: { singleBlocks: true, experts: "all", names: { attention: "mixer", experts: "mixer" } },
  cohere2: { cacheOnly: true, slides: allButEvery(4) },
  ...Object.fromEntries(
    "bloom cohere gpt2 gpt_neox gptj granitemoe internlm2 nemotron olmo olmoe opt phi phimoe stablelm starcoder2"
      .split(" ")
      .map((type) => [type, CACHE_ONLY]),
  ),
};

export const FAMILY_TYPES: readonly string[] = Object.keys(FAMILIES);

export const familyOf = (type: unknown): Family | undefined =>
  Object.hasOwn(FAMILIES, String(type)) ? FAMILIES[String(type)] : undefined;
