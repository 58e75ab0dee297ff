// What each engine calls its readings. Those of vLLM and llama.cpp are as they serve them, and the rest are from docs.
import type { ServerEngine } from "../../core/reading.ts";

/** These only grow, and a reading is their growth over a window. */
export const COUNTERS = [
  "tokens",
  "preemptions",
  "firstTokenSum",
  "firstTokenCount",
  "tokenSum",
  "tokenCount",
] as const;
export type Counter = (typeof COUNTERS)[number];
type Quantity = Counter | "running" | "waiting" | "kvShare" | "tokensPerSecond";

export interface Look extends Partial<Record<Quantity, number>> {
  engine: ServerEngine | null;
  model?: string;
  problem?: string;
  /** `tokens` grows only as requests end. */
  countsAtEnd?: boolean;
  /** `tokens` can be compared only between looks that agree in this. */
  epoch?: string;
  /** llama.cpp's sum of busy slots over its steps, each of which gives a token unless it speculates. */
  slotSteps?: number;
}

/** Each name follows the prefix. Of several, the first is today's and the rest are earlier versions'. */
const NAMES: [engine: ServerEngine, prefix: string, names: Partial<Record<Quantity, string>>][] = [
  [
    "vllm",
    "vllm:",
    {
      running: "num_requests_running",
      waiting: "num_requests_waiting",
      kvShare: "kv_cache_usage_perc gpu_cache_usage_perc",
      tokens: "generation_tokens_total",
      preemptions: "num_preemptions_total",
      firstTokenSum: "time_to_first_token_seconds_sum",
      firstTokenCount: "time_to_first_token_seconds_count",
      tokenSum: "inter_token_latency_seconds_sum time_per_output_token_seconds_sum",
      tokenCount: "inter_token_latency_seconds_count time_per_output_token_seconds_count",
    },
  ],
  [
    "sglang",
    "sglang:",
    {
      running: "num_running_reqs",
      waiting: "num_queue_reqs",
      kvShare: "token_usage",
      tokens: "generation_tokens_total",
      tokensPerSecond: "gen_throughput",
      preemptions: "num_retracted_requests_total",
      firstTokenSum: "time_to_first_token_seconds_sum",
      firstTokenCount: "time_to_first_token_seconds_count",
      tokenSum: "inter_token_latency_seconds_sum time_per_output_token_seconds_sum",
      tokenCount: "inter_token_latency_seconds_count time_per_output_token_seconds_count",
    },
  ],
  [
    "tgi",
    "tgi_",
    {
      running: "batch_current_size",
      waiting: "queue_size",
      tokens: "request_generated_tokens_sum",
      tokenSum: "request_mean_time_per_token_duration_sum",
      tokenCount: "request_mean_time_per_token_duration_count",
    },
  ],
  [
    "llama.cpp",
    "llamacpp:",
    {
      running: "requests_processing",
      waiting: "requests_deferred",
      kvShare: "kv_cache_usage_ratio",
      tokens: "tokens_predicted_total",
      tokenSum: "tokens_predicted_seconds_total",
      tokenCount: "tokens_predicted_total",
    },
  ],
];

const SAMPLE = /^([\w:]+)(?<!_bucket)(?:\{.*\})?[ \t]+(\S+)/gm;
const MAX_MODEL_LENGTH = 200;

/** From Prometheus's text format. Null when it is of no engine that we know. */
export function lookAtMetrics(text: string): Look | null {
  const samples = new Map<string, number[]>();
  for (const [, name = "", written] of text.matchAll(SAMPLE)) {
    const value = Number(written);
    if (!samples.has(name)) samples.set(name, []);
    if (Number.isFinite(value) && value >= 0) samples.get(name)?.push(value);
  }
  const found = NAMES.find(([, prefix]) => [...samples.keys()].some((name) => name.startsWith(prefix)));
  if (!found) return null;
  const [engine, prefix, names] = found;
  const model = /\bmodel_name="([^"\n]*)"/.exec(text)?.[1]?.slice(0, MAX_MODEL_LENGTH);
  const look: Look = { engine, model, countsAtEnd: engine !== "vllm" };
  const valuesOf = (name: string): number[] => samples.get(prefix + name) ?? [];
  for (const [quantity, choices] of Object.entries(names) as [Quantity, string][]) {
    const values = choices
      .split(" ")
      .map(valuesOf)
      .find(({ length }) => length > 0);
    // A data-parallel server has a sample for each replica, and the fullest cache is the one that limits.
    if (values) look[quantity] = values.reduce((a, b) => (quantity === "kvShare" ? Math.max(a, b) : a + b));
  }
  const [[steps], [busy]] = [valuesOf("n_decode_total"), valuesOf("n_busy_slots_per_decode")];
  return steps === undefined || busy === undefined ? look : { ...look, slotSteps: steps * busy };
}

interface Slot {
  is_processing?: boolean;
  speculative?: boolean;
  id_task?: number;
  next_token?: { n_decoded?: number } | { n_decoded?: number }[];
}

/** Adds llama.cpp's /slots, which is on when its metrics are off. Null when this is not that page. */
export function lookAtSlots(page: unknown, metrics: Look | null): Look | null {
  const slots: Slot[] = Array.isArray(page) ? page : [];
  if (slots.length === 0 || !slots.every((slot) => typeof slot?.is_processing === "boolean")) return null;
  if (metrics)
    return metrics.slotSteps === undefined || slots.some(({ speculative }) => speculative)
      ? metrics
      : { ...metrics, tokens: metrics.slotSteps, countsAtEnd: false };
  return {
    engine: "llama.cpp",
    running: slots.filter((slot) => slot.is_processing).length,
    tokens: slots.reduce((sum, { next_token }) => sum + (Number([next_token].flat()[0]?.n_decoded) || 0), 0),
    epoch: slots.map((slot) => slot.id_task).join(),
    problem: "start it with --metrics for the rest",
  };
}
