// The named models, and what follows from any model's shape.

/** A decoder of the Llama family. */
export interface LlamaShape {
  layers: number;
  width: number;
  heads: number;
  kvHeads: number;
  headSize: number;
  mlpWidth: number;
  vocabulary: number;
  /** The embedding is also the output matrix. */
  tied: boolean;
  qkvBias: boolean;
  outputBias: boolean;
  mlpBias: boolean;
  epsilon: number;
  /** Positions are slowed by `factor`. With `llama3`, not at frequencies that turn over `high` times in its context. */
  rope: { base: number; factor: number; llama3: { low: number; high: number; context: number } | null };
}

const LLAMA_3 = { kvHeads: 8, heads: 32, vocabulary: 128_256, epsilon: 1e-5 };
const NO_BIAS = { qkvBias: false, outputBias: false, mlpBias: false };
const llama3Rope = (factor: number): LlamaShape["rope"] => ({
  base: 500_000,
  factor,
  llama3: { low: 1, high: 4, context: 8192 },
});

/** The largest first. */
export const NAMED_SHAPES: ReadonlyMap<string, LlamaShape> = new Map([
  [
    "llama-3.1-8b",
    {
      ...LLAMA_3,
      ...NO_BIAS,
      layers: 32,
      width: 4096,
      headSize: 128,
      mlpWidth: 14_336,
      tied: false,
      rope: llama3Rope(8),
    },
  ],
  [
    "llama-3.2-1b",
    { ...LLAMA_3, ...NO_BIAS, layers: 16, width: 2048, headSize: 64, mlpWidth: 8192, tied: true, rope: llama3Rope(32) },
  ],
  [
    "qwen2.5-0.5b",
    {
      ...NO_BIAS,
      layers: 24,
      width: 896,
      heads: 14,
      kvHeads: 2,
      headSize: 64,
      mlpWidth: 4864,
      vocabulary: 151_936,
      tied: true,
      qkvBias: true,
      epsilon: 1e-6,
      rope: { base: 1_000_000, factor: 1, llama3: null },
    },
  ],
]);

const tableParameters = ({ vocabulary, width }: LlamaShape): number => vocabulary * width;

/** Those of all the layers, and of the norm after them. */
function bodyParameters(shape: LlamaShape): number {
  const { layers, width, heads, kvHeads, headSize, mlpWidth } = shape;
  const linear = (inputs: number, outputs: number, bias: boolean): number => (inputs + Number(bias)) * outputs;
  const attention =
    linear(width, (heads + 2 * kvHeads) * headSize, shape.qkvBias) + linear(heads * headSize, width, shape.outputBias);
  const mlp = linear(width, 2 * mlpWidth, shape.mlpBias) + linear(mlpWidth, width, shape.mlpBias);
  return layers * (attention + mlp + 2 * width) + width;
}

export const parameterCount = (shape: LlamaShape): number =>
  bodyParameters(shape) + (shape.tied ? 1 : 2) * tableParameters(shape);

/** What a decode step reads: of the embedding, only a row. */
export const parametersRead = (shape: LlamaShape): number => bodyParameters(shape) + tableParameters(shape);

export const kvValuesPerToken = ({ layers, kvHeads, headSize }: LlamaShape): number => 2 * layers * kvHeads * headSize;

/**
 * Of a forward pass over `tokens` that each see `context` others, and give `logits` rows. Attention is counted as
 * PaLM's MFU has it, with no allowance for the causal mask.
 */
export function forwardFlops(shape: LlamaShape, tokens: number, context: number, logits: number): number {
  const attention = 4 * shape.layers * shape.heads * shape.headSize * context;
  return tokens * (2 * bodyParameters(shape) + attention) + logits * 2 * tableParameters(shape);
}
