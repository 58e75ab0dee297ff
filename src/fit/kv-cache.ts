// What a model keeps for each user, and how that is split across cards.

/** One layer's keys and values. */
export interface CacheLayer {
  /** A card has at least one, so with more cards than heads they are replicated. A latent cache is one head. */
  heads: number;
  /** For one token in one head, in a 16-bit cache. */
  headBytes: number;
  /** It keeps no more tokens than this. Null for all. */
  window: number | null;
}

export interface KvCache {
  layers: CacheLayer[];
  /** The state of Mamba and linear-attention layers, which does not grow with the context. */
  stateBytes: number;
}

/** What decides over how many cards a model can be split. */
export interface Heads {
  queries: number;
  kv: number[];
  /** Of matrices that are cut too. */
  widths: number[];
}

/** What one more token adds, past any window. */
export const bytesPerToken = ({ layers }: KvCache): number =>
  layers.reduce((sum, { heads, headBytes, window }) => sum + (window === null ? heads * headBytes : 0), 0);

/** On each of `gpus` cards, with tensor parallelism. `bits` are those of keys and values. */
export function bytesPerUser({ layers, stateBytes }: KvCache, context: number, gpus: number, bits = 16): number {
  const tokens = ({ window }: CacheLayer): number => Math.min(context, window ?? context);
  const cached = layers.reduce(
    (sum, layer) => sum + Math.ceil(layer.heads / gpus) * layer.headBytes * tokens(layer),
    0,
  );
  return (cached * bits) / 16 + stateBytes / gpus;
}

/** vLLM's rules. Widths are padded for powers of two. */
export function splitsOver({ queries, kv, widths }: Heads, gpus: number): boolean {
  const padded = Number.isInteger(Math.log2(gpus));
  return (
    queries % gpus === 0 &&
    kv.every((heads) => heads % gpus === 0 || gpus % heads === 0) &&
    (padded || widths.every((width) => width % gpus === 0))
  );
}
