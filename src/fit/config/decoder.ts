// A config's language model, and what kind each of its layers is.
import { type Family, familyOf } from "./families.ts";
import { type Config, isConfig, listOf, MAX_LAYERS, optional, quoted, section, size, Unknowable } from "./fields.ts";

/** What mixes tokens in a layer. `linear` is Gated DeltaNet. Like Mamba, it keeps a state of a fixed size. */
type Mixer = "full" | "sliding" | "linear" | "mamba" | null;

export interface Layer {
  index: number;
  mixer: Mixer;
  mlp: boolean;
  experts: boolean;
  /** The model's, with what this layer has of its own. */
  config: Config;
}

export interface Decoder {
  family: Family;
  config: Config;
  layers: Layer[];
  width: number;
  heads: number;
}

const MIXERS: Record<string, Mixer> = {
  full_attention: "full",
  deepseek_sparse_attention: "full",
  sliding_attention: "sliding",
  chunked_attention: "sliding",
  linear_attention: "linear",
};

/** Nemotron-H's letters, and the words of its later configs. */
const BLOCKS: [names: string[], mixer: Mixer, feeds: "mlp" | "experts" | null][] = [
  [["M", "mamba", "linear_attention"], "mamba", null],
  [["*", "attention", "full_attention"], "full", null],
  [["-", "mlp"], null, "mlp"],
  [["E", "moe"], null, "experts"],
];

/** In a family that does not have them, these mean a model that only borrows its name. */
const EXPERT_FIELDS = ["num_experts", "num_local_experts", "n_routed_experts"];
const FOREIGN_FIELDS = [
  "add_cross_attention",
  "cross_attention_layers",
  "is_encoder_decoder",
  "block_configs",
  "draft_vocab_size",
];

export const expertCount = (config: Config): number => size(config, ...EXPERT_FIELDS);

function hasExperts({ experts }: Family, config: Config, index: number): boolean {
  const every = (name: string): boolean => (index + 1) % (optional(config, name) || 1) === 0;
  if (Array.isArray(config.mlp_layer_types) && experts === "after-dense")
    return config.mlp_layer_types[index] !== "dense";
  if (experts === "after-dense")
    return (
      index >= optional(config, "first_k_dense_replace") && index % (optional(config, "moe_layer_freq") || 1) === 0
    );
  if (experts === "by-step") return !listOf(config.mlp_only_layers).includes(index) && every("decoder_sparse_step");
  if (experts === "llama4")
    return Array.isArray(config.moe_layers) ? config.moe_layers.includes(index) : every("interleave_moe_layer_step");
  return experts === "gemma4" ? config.enable_moe_block === true : experts === "all";
}

function mixerOf(family: Family, config: Config, index: number): Mixer {
  if (family.attention === "compressed") return "full";
  if (Array.isArray(config.layer_types)) {
    const type = config.layer_types[index];
    if (!Object.hasOwn(MIXERS, type)) throw new Unknowable(`it has a layer of the type ${quoted(type)}`);
    return MIXERS[type] ?? null;
  }
  if (family.gatedQueries) return (index + 1) % size(config, "full_attention_interval") === 0 ? "full" : "linear";
  return family.slides?.(index, config) && (config.sliding_window || config.attention_chunk_size) ? "sliding" : "full";
}

/** Gemma 4's global layers have larger and fewer heads. */
function ownFields(config: Config, index: number, mixer: Mixer): Config {
  if (isConfig(config.per_layer_config))
    return section(Object.entries(config.per_layer_config).find(([key]) => Number(key) === index)?.[1]);
  if (mixer !== "full" || !config.global_head_dim) return {};
  const kvHeads = config.attention_k_eq_v && config.num_global_key_value_heads;
  return { head_dim: config.global_head_dim, ...(kvHeads ? { num_key_value_heads: kvHeads } : {}) };
}

function layersOf(family: Family, config: Config): Layer[] {
  const blocks = config.layers_block_type ?? config.hybrid_override_pattern;
  const listed = family.singleBlocks ? (typeof blocks === "string" ? [...blocks] : listOf(blocks)) : null;
  const count = listed?.length ?? size(config, "num_hidden_layers", "n_layer");
  if (count < 1 || count > MAX_LAYERS)
    throw new Unknowable(`the config has ${count} layers, and we take 1 to ${MAX_LAYERS}`);
  return Array.from({ length: count }, (_, index): Layer => {
    if (listed) {
      const block = BLOCKS.find(([names]) => names.includes(String(listed[index])));
      if (!block) throw new Unknowable(`it has a layer of the type ${quoted(listed[index])}`);
      return { index, mixer: block[1], mlp: block[2] === "mlp", experts: block[2] === "experts", config };
    }
    const [mixer, experts] = [mixerOf(family, config, index), hasExperts(family, config, index)];
    return {
      index,
      mixer,
      mlp: !experts || family.experts === "gemma4",
      experts,
      config: { ...config, ...ownFields(config, index, mixer) },
    };
  });
}

/** A multimodal model's text part. Older configs have its fields at the top. */
export function textPart(whole: Config): Config {
  const text = [whole.text_config, whole.llm_config, whole.language_config].find(isConfig);
  const type = [text?.model_type, `${whole.model_type}_text`, whole.model_type].find(
    (each, at) => (at === 0 && each !== undefined) || familyOf(each),
  );
  const tied = whole.tie_word_embeddings ?? text?.tie_word_embeddings;
  return {
    ...(text ?? whole),
    model_type: type ?? whole.model_type,
    ...(tied === undefined ? {} : { tie_word_embeddings: tied }),
  };
}

/** Throws Unknowable for an architecture that we do not know. */
export function decoderOf(whole: Config): Decoder {
  const text = textPart(whole);
  const family = familyOf(text.model_type);
  if (!family)
    throw new Unknowable(
      text.model_type ? `we do not know the architecture ${quoted(text.model_type)}` : "the config has no model_type",
    );
  const unexpected = [
    ...FOREIGN_FIELDS,
    ...(family.experts || family.cacheOnly ? [] : EXPERT_FIELDS),
    ...(family.attention ? [] : ["kv_lora_rank"]),
  ];
  const foreign = unexpected.find((name) => text[name]);
  if (foreign) throw new Unknowable(`it has ${foreign}, which ${text.model_type} models do not`);
  const config = { ...family.defaults, ...text };
  return {
    family,
    config,
    layers: layersOf(family, config),
    width: size(config, "hidden_size", "n_embd", "n_embed"),
    heads: size(config, "num_attention_heads", "n_head"),
  };
}

export const kvHeadsOf = ({ heads }: Decoder, { config }: Layer): number =>
  optional(config, "num_key_value_heads") || heads;

export const headSizeOf = ({ width, heads }: Decoder, { config }: Layer): number =>
  optional(config, "head_dim", "attention_head_dim") || Math.floor(width / heads);

/** Gemma's last layers read an earlier layer's keys and values. */
export const sharesCache = ({ config, layers }: Decoder, { index }: Layer): boolean =>
  index >= layers.length - optional(config, "num_kv_shared_layers");

/** Sparse attention picks its tokens with small keys of its own, which some layers borrow. */
export function hasIndexer({ config }: Decoder, { index }: Layer): boolean {
  if (!config.index_head_dim) return false;
  const types = config.indexer_types ?? config.index_topk_pattern;
  if (typeof types === "string" || Array.isArray(types)) return types[index] === "full" || types[index] === "F";
  return (
    Math.max(0, index + 1 - Number(config.index_skip_topk_offset ?? 2)) % (optional(config, "index_topk_freq") || 1) ===
    0
  );
}

/** DeepSeek V4 keeps one entry for so many tokens. Zero is a layer with only its window. */
export function compressionOf({ config }: Decoder, { index }: Layer): number {
  const rates = { sliding_attention: 0, ...section(config.compress_rates) } as Config;
  const ratio = listOf(config.compress_ratios)[index] ?? rates[String(listOf(config.layer_types)[index])];
  if (ratio === undefined) throw new Unknowable("the config has no compress_ratios");
  return optional({ compress_ratios: ratio }, "compress_ratios");
}

/** Of a layer with a fixed state: the values that pass its convolution, and those of its output. */
export function recurrentWidths({ config, mixer }: Layer): { convolved: number; inner: number; heads: number } {
  const [heads, headSize, keys] =
    mixer === "mamba"
      ? [
          size(config, "mamba_num_heads"),
          size(config, "mamba_head_dim"),
          size(config, "n_groups") * size(config, "ssm_state_size"),
        ]
      : [
          size(config, "linear_num_value_heads"),
          size(config, "linear_value_head_dim"),
          size(config, "linear_num_key_heads") * size(config, "linear_key_head_dim"),
        ];
  return { convolved: heads * headSize + 2 * keys, inner: heads * headSize, heads };
}
