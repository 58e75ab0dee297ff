// What fits on how many cards.
import { GIB } from "../core/units.ts";
import type { FitCard } from "./cards.ts";
import { type Format, FP8, integers } from "./config/quantization.ts";
import { bytesPerUser, splitsOver } from "./kv-cache.ts";
import type { ModelSize } from "./model.ts";
import { loraParameters, TRAINING_BYTES, trainingActivationBytes } from "./training.ts";

/** vLLM's gpu_memory_utilization. */
const ENGINE_SHARE = 0.92;
const USUAL_COUNTS = [1, 2, 4, 8];
const SMALLER: readonly Format[] = [FP8, integers("AWQ", 4, 128)];
/** A format is offered only when it saves at least this much. */
const LEAST_SAVING = 0.15;

export interface Plan {
  gpus: number;
  /** The weights, and one user's cache where that is known. Null when the weights or the card are unknown. */
  fits: boolean | null;
  /** These two are for each card. */
  weightBytes: number | null;
  kvCacheBytes: number | null;
  kvTokens: number | null;
  users: number | null;
}

export interface Variant {
  format: string;
  weightBytes: number;
  plans: Plan[];
}

export interface Training {
  /** On one card. */
  bytes: number;
  /** The fewest that hold it, with all but the activations sharded as FSDP does. */
  gpus: number | null;
}

/**
 * vLLM's activations, CUDA graphs and buffers on one card. Its default batch grows with the card, and so do they.
 * The figures are fitted to the start-up logs in this function's test.
 */
export function engineOverheadBytes(memoryBytes: number, gpus: number): number {
  return gpus > 1 ? GIB + 0.045 * memoryBytes : GIB / 2 + 0.025 * memoryBytes;
}

/** For weights and cache. llama.cpp takes no set share, and leaves 1 GiB free by default. */
function roomBytes({ source }: ModelSize, { memoryBytes }: FitCard, gpus: number): number {
  return source === "gguf"
    ? memoryBytes - 1.5 * GIB
    : ENGINE_SHARE * memoryBytes - engineOverheadBytes(memoryBytes, gpus);
}

export function cardCounts({ heads }: ModelSize, most = 8): number[] {
  return heads
    ? Array.from({ length: most }, (_, at) => at + 1).filter((gpus) => splitsOver(heads, gpus))
    : USUAL_COUNTS;
}

export function planFor(model: ModelSize, card: FitCard | null, gpus: number, context: number, cacheBits = 16): Plan {
  const { loadedBytes, cache, source } = model;
  const weightBytes = loadedBytes && Math.ceil(loadedBytes / gpus);
  if (!card || weightBytes === null)
    return { gpus, fits: null, weightBytes, kvCacheBytes: null, kvTokens: null, users: null };
  const spare = Math.floor(roomBytes(model, card, gpus) - weightBytes);
  const kvCacheBytes = Math.max(0, spare);
  // llama.cpp gives each card whole layers, so nothing is replicated.
  const userBytes =
    cache &&
    (source === "gguf"
      ? bytesPerUser(cache, context, 1, cacheBits) / gpus
      : bytesPerUser(cache, context, gpus, cacheBits));
  if (!userBytes) return { gpus, fits: spare >= 0, weightBytes, kvCacheBytes, kvTokens: null, users: null };
  const users = kvCacheBytes / userBytes;
  return {
    gpus,
    fits: users >= 1,
    weightBytes,
    kvCacheBytes,
    kvTokens: Math.floor(users * context),
    users: Math.floor(users),
  };
}

/** The same model with its linear layers narrowed, and with an 8-bit cache. */
export function variantsOf(
  model: ModelSize,
  card: FitCard | null,
  counts: readonly number[],
  context: number,
): Variant[] {
  const { loadedBytes, parameterCount, linearCount, cache, source } = model;
  if (!loadedBytes || !parameterCount) return [];
  const variant = (format: string, weightBytes: number, cacheBits = 16): Variant => ({
    format,
    weightBytes,
    plans: counts.map((gpus) => planFor({ ...model, loadedBytes: weightBytes }, card, gpus, context, cacheBits)),
  });
  // llama.cpp narrows the embeddings too. Q8_0 has 34 bytes for 32 weights, and Q4_K_M is a mix.
  const [formats, narrowed] =
    source === "gguf"
      ? [
          [
            { name: "Q8_0", bits: 8.5 },
            { name: "Q4_K_M", bits: 4.9 },
          ],
          parameterCount,
        ]
      : [SMALLER, linearCount];
  const smaller = formats.flatMap(({ name, bits }) => {
    const bytes = narrowed && Math.round((narrowed * bits) / 8 + 2 * Math.max(0, parameterCount - narrowed));
    return bytes && bytes < (1 - LEAST_SAVING) * loadedBytes ? variant(name, bytes) : [];
  });
  return cache?.layers.length ? [variant("8-bit KV cache", loadedBytes, 8), ...smaller] : smaller;
}

/** With gradient checkpointing, and one sequence of `context` tokens on each card. */
export function trainingOf(
  model: ModelSize,
  card: FitCard | null,
  context: number,
): { full: Training; lora: Training } | null {
  const { shape, parameterCount, loadedBytes } = model;
  if (!shape || !parameterCount || !loadedBytes) return null;
  const activationBytes = context * trainingActivationBytes(shape, 2, true);
  const perParameter = TRAINING_BYTES.weight + TRAINING_BYTES.optimizer;
  const room = card ? ENGINE_SHARE * card.memoryBytes - activationBytes : 0;
  const training = (stateBytes: number): Training => ({
    bytes: Math.round(stateBytes + activationBytes),
    gpus: room > 0 ? Math.ceil(stateBytes / room) : null,
  });
  return {
    full: training(perParameter * parameterCount),
    lora: training(loadedBytes + perParameter * loraParameters(shape)),
  };
}
