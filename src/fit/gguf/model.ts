// A model's size from its GGUF header.
import { attempt, MAX_LAYERS, Unknowable } from "../config/fields.ts";
import type { CacheLayer, KvCache } from "../kv-cache.ts";
import type { ModelSize } from "../model.ts";
import type { Header } from "./header.ts";

type Gguf = Pick<Header, "settings" | "tensors">;

/** llama.cpp has these in its code: every nth layer sees the whole context. It gives Phi-3 no window. */
const FULL_EVERY: Record<string, number> = {
  gemma2: 2,
  gemma3: 6,
  gemma3n: 5,
  "gpt-oss": 2,
  cohere2: 4,
  olmo2: 4,
  exaone4: 4,
  llama4: 4,
  phi3: 1,
};
const LLAMA4_CHUNK = 8192;
/** Settings of caches that we do not model. */
const OTHER_CACHES = /\.(wkv|shortconv|kda)\.|\.attention\.(compress|indexer)|\.decoder_/;

const architectureOf = ({ settings }: Gguf): string => String(settings["general.architecture"]);

/** Zero when it has none. Some settings have a value for each layer. */
export function setting(model: Gguf, name: string, layer = 0): number {
  const value = model.settings[`${architectureOf(model)}.${name}`];
  return Number(Array.isArray(value) ? value[layer] : value) || 0;
}

/** It turns a whole text into a vector, and generates nothing. */
export function isEncoder(model: Gguf): boolean {
  const architecture = architectureOf(model);
  return (
    model.settings[`${architecture}.attention.causal`] === 0 ||
    setting(model, "pooling_type") > 0 ||
    /bert|encoder$|embed/.test(architecture)
  );
}

function windowOf(model: Gguf, layer: number): number | null {
  const architecture = architectureOf(model);
  const window = setting(model, "attention.sliding_window") || (architecture === "llama4" ? LLAMA4_CHUNK : 0);
  const pattern = model.settings[`${architecture}.attention.sliding_window_pattern`] ?? FULL_EVERY[architecture];
  if (window === 0) return null;
  if (Array.isArray(pattern)) return pattern[layer] ? window : null;
  if (typeof pattern !== "number") throw new Unknowable("its file does not say which layers have the sliding window");
  return (layer + 1) % pattern === 0 ? null : window;
}

function cacheLayer(model: Gguf, layer: number): CacheLayer {
  const of = (name: string): number => setting(model, `attention.${name}`, layer);
  const rank = of("kv_lora_rank");
  // Files from before llama.cpp had a latent cache keep every head.
  if (rank && of("key_length_mla"))
    return { heads: 1, headBytes: 2 * (rank + setting(model, "rope.dimension_count")), window: null };
  const window = windowOf(model, layer);
  const length = (name: string): number =>
    (window && of(`${name}_length_swa`)) ||
    of(`${name}_length`) ||
    setting(model, "embedding_length") / of("head_count");
  const headBytes = 2 * (length("key") + length("value"));
  if (!Number.isFinite(headBytes)) throw new Unknowable("its file does not give its heads");
  return { heads: of("head_count_kv") || of("head_count"), headBytes, window };
}

/** Throws Unknowable. */
export function ggufCache(model: Gguf): KvCache {
  if (isEncoder(model)) return { layers: [], stateBytes: 0 };
  const count =
    setting(model, "block_count") -
    setting(model, "nextn_predict_layers") -
    setting(model, "attention.shared_kv_layers");
  if (!(count > 0 && count <= MAX_LAYERS) || Object.keys(model.settings).some((name) => OTHER_CACHES.test(name)))
    throw new Unknowable(`we do not know the cache of ${architectureOf(model)} in a GGUF file`);
  const layersWith = (pattern: RegExp): number[] =>
    [...new Set(model.tensors.flatMap(({ name }) => pattern.exec(name)?.[1] ?? []))]
      .map(Number)
      .filter((layer) => layer < count);
  const recurrent = layersWith(/^blk\.(\d+)\.ssm_/);
  // Gated DeltaNet's layers have an attn_qkv too, and no attn_output.
  const attending = layersWith(/^blk\.(\d+)\.attn_output\./);
  if (attending.length + recurrent.length === 0)
    throw new Unknowable(`we do not know the layers of ${architectureOf(model)}`);
  const ssm = (name: string): number => setting(model, `ssm.${name}`);
  const recent = (ssm("conv_kernel") - 1) * (ssm("inner_size") + 2 * ssm("group_count") * ssm("state_size"));
  return {
    layers: attending.map((layer) => cacheLayer(model, layer)),
    stateBytes: recurrent.length * 4 * (recent + ssm("inner_size") * ssm("state_size")),
  };
}

export function modelFromGguf(model: Gguf): ModelSize {
  const cache = attempt(() => ggufCache(model));
  const total = (of: "bytes" | "elements"): number => model.tensors.reduce((sum, tensor) => sum + tensor[of], 0);
  const [weightBytes, parameterCount] = [total("bytes"), total("elements")];
  return {
    architecture: architectureOf(model),
    source: "gguf",
    parameterCount,
    weightBytes,
    loadedBytes: weightBytes,
    formats: [`${((8 * weightBytes) / parameterCount).toFixed(1)} bits a weight`],
    linearCount: null,
    cache: cache.value,
    heads: null,
    trainedContext: setting(model, "context_length") || null,
    shape: null,
    notes: cache.reason ? [`Its KV cache is unknown, because ${cache.reason}.`] : [],
  };
}
