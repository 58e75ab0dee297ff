// The parameters of a multimodal model's image encoder, without its biases and norms.
import { type Config, isConfig, listOf, optional, quoted, size, Unknowable } from "./fields.ts";

type Count = (vision: Config, textWidth: number) => number;

/** A transformer whose MLP has two matrices, or three with a gate. */
function blocks(vision: Config, matrices: 2 | 3, prefix = ""): number {
  const width = size(vision, `${prefix}hidden_size`);
  return (
    size(vision, `${prefix}num_hidden_layers`, "depth") *
    width *
    (4 * width + matrices * size(vision, `${prefix}intermediate_size`))
  );
}

/** The MLP that joins four patches into one token. */
const merger = (width: number, textWidth: number): number => 4 * width * (4 * width + textWidth);

const qwen3: Count = (vision, textWidth) => {
  const width = size(vision, "hidden_size");
  const mergers = 1 + listOf(vision.deepstack_visual_indexes).length;
  const inputs = 6 * size(vision, "patch_size") ** 2 + optional(vision, "num_position_embeddings");
  return blocks(vision, 2) + mergers * merger(width, textWidth) + inputs * width;
};

const ENCODERS: Record<string, Count> = {
  qwen2_5_vl: (vision, textWidth) => blocks(vision, 3) + merger(size(vision, "hidden_size"), textWidth),
  qwen3_vl: qwen3,
  qwen3_vl_moe: qwen3,
  qwen3_5: qwen3,
  qwen3_5_moe: qwen3,
  gemma3: (vision, textWidth) =>
    blocks(vision, 2) +
    size(vision, "hidden_size") * (textWidth + (size(vision, "image_size") / size(vision, "patch_size")) ** 2),
  gemma4: (vision, textWidth) =>
    blocks(vision, 3) + size(vision, "hidden_size") * (textWidth + 2 * optional(vision, "position_embedding_size")),
  mistral3: (vision, textWidth) =>
    blocks(vision, 3) +
    merger(size(vision, "hidden_size"), 0) / 4 +
    textWidth * (size(vision, "hidden_size") + textWidth),
  llama4: (vision, textWidth) =>
    blocks(vision, 2) + size(vision, "projector_input_dim") * (size(vision, "intermediate_size") + 2 * textWidth),
  kimi_k25: (vision, textWidth) =>
    blocks(vision, 2, vision.vt_hidden_size ? "vt_" : "") +
    merger(size(vision, "vt_hidden_size", "hidden_size"), textWidth),
};

/** Zero for a model of text alone. Throws Unknowable. */
export function encoderParameters(whole: Config, textWidth: number): number {
  const type = String(whole.model_type);
  if (whole.audio_config) throw new Unknowable("we do not know the size of its audio encoder");
  if (!Object.hasOwn(ENCODERS, type)) {
    const wraps = [whole.text_config, whole.llm_config, whole.language_config, whole.vision_config].some(isConfig);
    if (wraps) throw new Unknowable(`we do not know the size of the encoders of ${quoted(type)}`);
    return 0;
  }
  if (!isConfig(whole.vision_config)) throw new Unknowable("the config does not describe its image encoder");
  return Math.round(ENCODERS[type]?.(whole.vision_config, textWidth) ?? 0);
}
