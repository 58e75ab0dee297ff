// A model's size from its config, and from its safetensors headers where there are any.
import type { ModelSize } from "../model.ts";
import { cacheOf, headsOf } from "./cache.ts";
import { type Decoder, decoderOf, headSizeOf, kvHeadsOf, type Layer, textPart } from "./decoder.ts";
import { attempt, type Config, listOf, optional, quoted, size, Unknowable } from "./fields.ts";
import { type Format, quantizationOf, storedSize } from "./quantization.ts";
import { encoderParameters } from "./vision.ts";
import { countOf, decoderWeights, type Weight } from "./weights.ts";

/** They read their input once, and keep nothing. */
const ENCODER =
  /^((distil|modern|nomic_|camem|al)?bert|(xlm-)?roberta|deberta(-v2)?|mpnet|electra|vit|dinov2|clip|siglip2?|resnet)$/;
const GENERATES = /(ForCausalLM|ForConditionalGeneration|LMHeadModel)$/;
/** From this size on, an image encoder is about 1% of a model or less. */
const ENCODER_IS_SMALL_FROM = 1e11;
const PLAIN: Record<string, Format> = {
  float32: { name: "f32", bits: 32 },
  float16: { name: "f16", bits: 16 },
  bfloat16: { name: "bf16", bits: 16 },
};

export interface Tensors {
  parameterCount: number;
  /** By safetensors' names for the types. */
  bytesByType: Map<string, number>;
}

function allWeights(whole: Config, decoder: Decoder, notes: string[]): Weight[] {
  const other = listOf(whole.architectures).find(
    (name) => !GENERATES.test(String(name)) || /^Eagle/i.test(String(name)),
  );
  if (other) throw new Unknowable(`we know the weights of ${quoted(other)} only from their files`);
  const weights = decoderWeights(decoder);
  const encoder = attempt(() => encoderParameters(whole, decoder.width));
  if (encoder.reason && countOf(weights) < ENCODER_IS_SMALL_FROM) throw new Unknowable(encoder.reason);
  if (encoder.reason) notes.push(`This is its text part alone, because ${encoder.reason}.`);
  return [...weights, { name: "encoders", count: encoder.value ?? 0, linear: false }];
}

function shapeOf(decoder: Decoder): ModelSize["shape"] {
  const { config, layers, width, heads } = decoder;
  const first = layers[0] as Layer;
  const routed =
    optional(config, "num_experts_per_tok", "top_k_experts") *
    optional(config, "moe_intermediate_size", "intermediate_size");
  return {
    ...{
      layers: layers.length,
      width,
      heads,
      kvHeads: kvHeadsOf(decoder, first),
      headSize: headSizeOf(decoder, first),
    },
    mlpWidth: Math.max(routed, optional(config, "intermediate_size")) || 4 * width,
    vocabulary: size(config, "vocab_size"),
  };
}

/** `tensors` is null when there is only a config. */
export function modelFromConfig(whole: Config, quantFile: Config | null, tensors: Tensors | null): ModelSize {
  const text = textPart(whole);
  const decoder = attempt(() => decoderOf(whole));
  const from = <T>(work: (known: Decoder) => T): ReturnType<typeof attempt<T>> =>
    decoder.value ? attempt(() => work(decoder.value)) : { value: null, reason: decoder.reason };
  const configNotes: string[] = [];
  const weights = from((known) => allWeights(whole, known, configNotes));
  const isEncoder = ENCODER.test(String(whole.model_type)) && !whole.is_decoder;
  const cache = isEncoder ? { value: { layers: [], stateBytes: 0 }, reason: null } : from(cacheOf);
  const quantization = quantizationOf(whole, quantFile);
  const plain = PLAIN[String(whole.dtype ?? whole.torch_dtype ?? text.dtype ?? text.torch_dtype)] ?? {
    name: "16-bit",
    bits: 16,
  };
  const stored = weights.value ? attempt(() => storedSize(weights.value, whole, quantization, plain)) : weights;
  const counted = weights.value && countOf(weights.value);

  const types = [...(tensors?.bytesByType ?? [])].sort(([, a], [, b]) => b - a);
  const weightBytes = tensors ? types.reduce((sum, [, bytes]) => sum + bytes, 0) : (stored.value?.bytes ?? null);
  const fileFormats = types
    .slice(0, 2)
    .flatMap(([type, bytes]) => (bytes > 0.02 * (weightBytes ?? 0) ? type.toLowerCase() : []));
  const formats = (tensors && !quantization ? null : stored.value?.formats) ?? fileFormats;
  const wideBytes = formats[0] === "f32" ? (tensors?.bytesByType.get("F32") ?? weightBytes ?? 0) : 0;
  return {
    architecture: typeof whole.model_type === "string" ? whole.model_type.slice(0, 60) : null,
    source: tensors ? "safetensors" : "config",
    // Packed tensors do not all say how many weights they hold.
    parameterCount: tensors && !(quantization && counted) ? tensors.parameterCount : counted,
    weightBytes,
    loadedBytes: weightBytes && weightBytes - wideBytes / 2,
    formats,
    linearCount: weights.value && countOf(weights.value.filter(({ linear }) => linear)),
    cache: cache.value,
    heads: from((known) => headsOf(known, cacheOf(known))).value ?? null,
    trainedContext:
      attempt(() => optional(decoder.value?.config ?? text, "max_position_embeddings", "n_positions")).value || null,
    shape: from(shapeOf).value,
    notes: [
      ...(tensors ? [] : configNotes),
      ...(tensors || !stored.reason
        ? []
        : [
            `Its weights are unknown, because ${stored.reason}. Name its Hub id or its folder, whose files tell exactly.`,
          ]),
      ...(cache.reason ? [`Its KV cache is unknown, because ${cache.reason}.`] : []),
      ...(wideBytes > 0 ? ["Its 32-bit weights are taken as loaded in 16 bits, as vLLM does."] : []),
    ],
  };
}
