// The named models.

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
  /** Qwen3 normalises each head's queries and keys. Absent otherwise, so that a config keeps its fingerprint. */
  qkNorm?: true;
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
