// What follows from a model's shape, by the same sums as `fit`.
import type { LlamaShape } from "../../core/llama-shapes.ts";
import { cacheOf, headsOf } from "../../fit/config/cache.ts";
import { type Decoder, decoderOf } from "../../fit/config/decoder.ts";
import { countOf, decoderWeights } from "../../fit/config/weights.ts";
import { bytesPerToken, type Heads } from "../../fit/kv-cache.ts";

function decoderFor(shape: LlamaShape): Decoder {
  return decoderOf({
    model_type: shape.qkNorm ? "qwen3" : shape.qkvBias && !shape.outputBias ? "qwen2" : "llama",
    num_hidden_layers: shape.layers,
    hidden_size: shape.width,
    num_attention_heads: shape.heads,
    num_key_value_heads: shape.kvHeads,
    head_dim: shape.headSize,
    intermediate_size: shape.mlpWidth,
    vocab_size: shape.vocabulary,
    tie_word_embeddings: shape.tied,
    attention_bias: shape.outputBias,
    mlp_bias: shape.mlpBias,
  });
}

export const parameterCount = (shape: LlamaShape): number => countOf(decoderWeights(decoderFor(shape)));

export const kvValuesPerToken = (shape: LlamaShape): number => bytesPerToken(cacheOf(decoderFor(shape))) / 2;

export function headsFor(shape: LlamaShape): Heads {
  const decoder = decoderFor(shape);
  return headsOf(decoder, cacheOf(decoder));
}

const tableParameters = ({ vocabulary, width }: LlamaShape): number => vocabulary * width;

/** What a decode step reads: of the embedding, only a row. */
export const parametersRead = (shape: LlamaShape): number =>
  parameterCount(shape) - (shape.tied ? 0 : tableParameters(shape));

/**
 * Of a forward pass over `tokens` that each see `context` others, and give `logits` rows. Attention is counted as
 * PaLM's MFU has it, with no allowance for the causal mask.
 */
export function forwardFlops(shape: LlamaShape, tokens: number, context: number, logits: number): number {
  const attention = 4 * shape.layers * shape.heads * shape.headSize * context;
  const body = parametersRead(shape) - tableParameters(shape);
  return tokens * (2 * body + attention) + logits * 2 * tableParameters(shape);
}
