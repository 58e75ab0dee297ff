// A Hugging Face config.json as a shape. What we do not model is refused by its name.
import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { messageOf, UserError } from "../../core/errors.ts";
import type { ModelFile } from "../../core/job.ts";
import type { LlamaShape } from "../../core/llama-shapes.ts";
import { printable } from "../../core/strings.ts";
import { MIB } from "../../core/units.ts";
import { parseJson } from "../../system/files.ts";
import { readTextFile } from "../../system/text-file.ts";

const MAX_BYTES = MIB;
const USE_GGUF = "To measure this model, run a GGUF file of it, or its server's URL. `fit` tells whether it fits.";

/** With what transformers takes for a key that is left out. */
const KINDS = new Map([
  ["llama", { architecture: "LlamaForCausalLM", kvHeads: null, window: null }],
  ["mistral", { architecture: "MistralForCausalLM", kvHeads: 8, window: 4096 }],
  ["qwen2", { architecture: "Qwen2ForCausalLM", kvHeads: 32, window: 4096 }],
  ["qwen3", { architecture: "Qwen3ForCausalLM", kvHeads: 32, window: 4096 }],
]);

/** Each changes what is computed, when it is set at all. */
const UNMODELLED =
  /^(quantization(_config)?|compression_config|auto_map|vision_config|add_cross_attention|is_encoder_decoder|(use_)?qk_norm|clip_qkv|\w*logit_softcapping|\w*_multiplier|logits_scaling|dual_chunk_attention_config|use_mrope|\w*experts\w*)$/;

const count = (most: number): z.ZodNumber => z.int().min(1).max(most);
const positive = z.number().positive();

const ropeSchema = z.looseObject({
  rope_type: z.string().optional(),
  type: z.string().optional(),
  rope_theta: positive.optional(),
  partial_rotary_factor: z.number().nullish(),
  factor: positive.optional(),
  low_freq_factor: positive.optional(),
  high_freq_factor: positive.optional(),
  original_max_position_embeddings: positive.optional(),
});

const configSchema = z.object({
  num_hidden_layers: count(1024),
  hidden_size: count(2 ** 17),
  num_attention_heads: count(4096),
  num_key_value_heads: count(4096).nullish(),
  head_dim: count(4096).nullish(),
  intermediate_size: count(2 ** 20),
  vocab_size: count(2 ** 22),
  tie_word_embeddings: z.boolean().default(false),
  attention_bias: z.boolean().default(false),
  mlp_bias: z.boolean().default(false),
  rms_norm_eps: positive.default(1e-6),
  hidden_act: z.string().default("silu"),
  attention_dropout: z.number().nullish(),
  max_position_embeddings: positive.nullish(),
  rope_theta: positive.default(10_000),
  rope_scaling: ropeSchema.nullish(),
  rope_parameters: ropeSchema.nullish(),
  partial_rotary_factor: z.number().nullish(),
  sliding_window: positive.nullish(),
  use_sliding_window: z.boolean().nullish(),
  layer_types: z.array(z.string()).nullish(),
});

type Config = z.infer<typeof configSchema>;

export interface Described {
  shape: LlamaShape;
  /** Up to this many tokens, a sliding window changes nothing. */
  slidingWindow?: number | null;
  trainedContext?: number | null;
  dropout?: boolean;
  file?: ModelFile;
}

class BadConfig extends Error {}

const shown = (value: unknown): string => JSON.stringify(value).slice(0, 80);
const unmodelled = (feature: string): BadConfig =>
  new BadConfig(`has ${feature}, which llm does not model. ${USE_GGUF}`);

function ropeOf(config: Config): LlamaShape["rope"] {
  const key = config.rope_scaling ? "rope_scaling" : "rope_parameters";
  const rope = config[key] ?? {};
  const part = rope.partial_rotary_factor ?? config.partial_rotary_factor ?? 1;
  if (part !== 1) throw unmodelled(`partial_rotary_factor ${part}`);
  const [kind, base] = [rope.rope_type ?? rope.type ?? "default", rope.rope_theta ?? config.rope_theta];
  if (kind === "default") return { base, factor: 1, llama3: null };
  if (kind !== "linear" && kind !== "llama3") throw unmodelled(`${key} of the type ${shown(kind)}`);
  const { factor, low_freq_factor: low, high_freq_factor: high, original_max_position_embeddings: context } = rope;
  if (factor && kind === "linear") return { base, factor, llama3: null };
  if (factor && low && high && context && high > low) return { base, factor, llama3: { low, high, context } };
  throw new BadConfig(`has ${key} of the type ${kind} without its factors. Use the model's own config.json.`);
}

function describe(json: unknown): Described {
  const raw = z.record(z.string(), z.unknown()).safeParse(json).data;
  if (!raw) throw new BadConfig("is not a JSON object. Name the config.json of a Hugging Face model.");
  const architectures = [raw.architectures ?? []].flat();
  const type = raw.model_type ?? [...KINDS].find(([, kind]) => kind.architecture === architectures[0])?.[0];
  if (type === undefined && architectures.length === 0)
    throw new BadConfig("has no model_type. Name the config.json of a Hugging Face model.");
  const kind = KINDS.get(String(type));
  if (!kind || architectures.some((each) => each !== kind.architecture)) {
    const names = [type ?? [], architectures].flat().map(shown).join(", ");
    throw new BadConfig(
      `is of the architecture ${names}, and llm models only Llama, Mistral, Qwen2 and dense Qwen3 decoders. ${USE_GGUF}`,
    );
  }
  const neutral = (name: string): boolean => !raw[name] || (name.endsWith("_multiplier") && raw[name] === 1);
  const feature = Object.keys(raw).find((name) => UNMODELLED.test(name) && !neutral(name));
  if (feature) throw unmodelled(feature);

  const { data: config, error } = configSchema.safeParse(raw);
  if (!config) {
    const { path = [], message } = error.issues[0] ?? {};
    const what = String(path[0]) in raw ? `a wrong ${path.join(".")} (${message})` : `no ${path.join(".")}`;
    throw new BadConfig(`has ${what}. Use the model's own config.json.`);
  }
  if (!["silu", "swish"].includes(config.hidden_act)) throw unmodelled(`hidden_act ${shown(config.hidden_act)}`);
  const layerType = config.layer_types?.find((each) => each !== "full_attention" && each !== "sliding_attention");
  if (layerType) throw unmodelled(`layer_types ${shown(layerType)}`);
  const { hidden_size: width, num_attention_heads: heads, num_key_value_heads = kind.kvHeads } = config;
  const [kvHeads, headSize] = [
    num_key_value_heads ?? heads,
    config.head_dim ?? (type === "qwen3" ? 128 : width / heads),
  ];
  if (heads % kvHeads !== 0)
    throw new BadConfig(
      `has num_attention_heads ${heads}, which is no multiple of num_key_value_heads ${kvHeads}. Correct one.`,
    );
  if (headSize % 2 !== 0)
    throw new BadConfig(
      `has heads of size ${headSize}, and RoPE takes an even number. Correct hidden_size, num_attention_heads or head_dim.`,
    );
  // transformers reads these two only for Llama, so for the others it cannot be told what is meant.
  if (type !== "llama" && config.mlp_bias) throw unmodelled(`mlp_bias on ${type}`);
  if (type === "mistral" && config.attention_bias) throw unmodelled("attention_bias on mistral");
  const biased = (type === "llama" || type === "qwen3") && config.attention_bias;
  const { sliding_window = kind.window } = config;
  return {
    shape: {
      layers: config.num_hidden_layers,
      width,
      heads,
      kvHeads,
      headSize,
      mlpWidth: config.intermediate_size,
      vocabulary: config.vocab_size,
      tied: config.tie_word_embeddings,
      qkvBias: biased || type === "qwen2",
      outputBias: biased,
      mlpBias: config.mlp_bias,
      ...(type === "qwen3" && { qkNorm: true }),
      epsilon: config.rms_norm_eps,
      rope: ropeOf(config),
    },
    slidingWindow: String(type).startsWith("qwen") && !config.use_sliding_window ? null : sliding_window,
    trainedContext: config.max_position_embeddings,
    dropout: Boolean(config.attention_dropout),
  };
}

/** A model's folder stands for the config.json in it. */
export function configPath(path: string): string {
  try {
    return statSync(path).isDirectory() ? join(path, "config.json") : path;
  } catch {
    // Reading it says why.
    return path;
  }
}

function textOf(path: string): string {
  let text: string | null;
  try {
    // A job reads it again, which a pipe would not allow.
    if (statSync(path, { throwIfNoEntry: false })?.isFile() === false) throw new Error("it is not a plain file");
    text = readTextFile(path, MAX_BYTES);
  } catch (error) {
    throw new BadConfig(`cannot be read (${messageOf(error)}). Check the path.`);
  }
  if (text === null)
    throw new BadConfig("is over 1 MiB, and so no config.json. A GGUF file is run by its name: `run model.gguf`.");
  return text;
}

/** `path` is absolute. Throws a UserError for a file that cannot run. */
export function readConfig(path: string): Described {
  try {
    const text = textOf(path);
    const described = describe(parseJson(text));
    const fingerprint = createHash("sha256").update(JSON.stringify(described.shape)).digest("hex").slice(0, 16);
    return { ...described, file: { path, bytes: Buffer.byteLength(text), fingerprint } };
  } catch (error) {
    throw error instanceof BadConfig ? new UserError(printable(`${path} ${error.message}`)) : error;
  }
}
