// Language models, which are no tensor graphs: one of our own with random weights, and a user's GGUF file.
import type { LlamaShape } from "../core/llama-shapes.ts";
import type { FloatType } from "./dtype.ts";

export interface LlamaSetup {
  shape: LlamaShape;
  dtype: FloatType;
  batch: number;
  prompt: number;
  /** Zero when it trains. */
  generate: number;
  /** The sequences that one pass of a prefill takes. */
  prefillRows: number;
}

/** For a batch of prompts until each has its first token, and then for all the steps that follow. */
export interface RequestTimes {
  prefillSeconds: number;
  decodeSeconds: number;
}

export type Phase = "prefill" | "decode" | "train";

export interface Llama {
  /** As the engine counts them. */
  readonly parameterCount: number;
  /** Whether a decode step is replayed as a CUDA graph, and why not where that was tried. */
  readonly cudaGraph: boolean;
  readonly captureFailure: string | null;
  /** What the card's peak can be computed from. */
  readonly chip: { smCount: number; memoryBusBits: number } | null;
  request(): Promise<RequestTimes>;
  train(): Promise<{ seconds: number; loss: number }>;
  /** The last step's logits, and those of a full forward pass: of the latest request, or of a new one of a few tokens. */
  logits(of: "latest" | "short"): Promise<{ cached: Float64Array; full: Float64Array }>;
  /** For each phase, the share of its time that the host spent launching it. Null peak where the engine keeps none. */
  inspect(): Promise<{ launchShares: Partial<Record<Phase, number>>; peakBytes: number | null }>;
}

export interface GgufSetup {
  /** Every part of the model, the first one first. */
  paths: readonly string[];
  prompt: number;
  generate: number;
}

/** A model that is loaded, and shown to be on the device. */
export interface GgufRun {
  /** The runtime's own words for the model and its format. */
  readonly description: string;
  /** On a GPU, how many layers are there, and how many there are. */
  readonly offloaded: { layers: number; of: number } | null;
  request(): Promise<RequestTimes>;
  stop(): void;
}
