// What to change when a language model is too large for its device.
import type { Params } from "../../core/job.ts";
import { NAMED_SHAPES } from "../../core/llama-shapes.ts";
import { formatBytes } from "../../core/units.ts";
import { splitsOver } from "../../fit/kv-cache.ts";
import type { LlamaSetup } from "../../graph/language-model.ts";
import type { Shortage } from "../workload.ts";
import { memoryNeeds, RUNTIME_BYTES, totalBytes } from "./memory.ts";
import { headsFor, parameterCount } from "./sums.ts";

/** Bits for each weight, with their scales: Q8_0's 34 bytes for 32, and about what Q4_K_M's mix comes to. */
const QUANTISED = [
  ["an 8-bit", 8.5],
  ["a 4-bit", 4.9],
] as const;

export function whatFits(setup: LlamaSetup, params: Params, { roomBytes, device, fits, largest }: Shortage): string {
  const needs = memoryNeeds(setup);
  const parts = Object.entries({
    weights: needs.weightBytes,
    "KV cache": needs.kvCacheBytes,
    "gradients and optimiser state": needs.optimizerBytes,
    activations: needs.activationBytes,
    PyTorch: RUNTIME_BYTES,
  }).flatMap(([name, bytes]) => (bytes > 0 ? `${name} ${formatBytes(bytes)}` : []));

  const first = (name: string, values: Iterable<string>): string[] => {
    const value = [...values].find((each) => fits({ ...params, [name]: each }));
    return value === undefined ? [] : [`${name}=${value}`];
  };
  const lengths = ["batch", "prompt", ...(setup.generate > 0 ? ["generate"] : [])].flatMap((name) => {
    const value = largest(params, name);
    return value === null ? [] : `${name}=${value}`;
  });
  const half = device.vendor === "nvidia" && Number(device.computeCapability ?? 8) < 8 ? "f16" : "bf16";
  const ways = [...first("dtype", [half]), ...lengths, ...first("model", NAMED_SHAPES.keys())];
  if (ways.length === 0 && fits({ ...params, batch: 1, prompt: 128, generate: 128 }))
    ways.push("batch=1 with a shorter prompt");

  const spare = roomBytes - RUNTIME_BYTES;
  const [count, besides] = [parameterCount(setup.shape), needs.kvCacheBytes + needs.activationBytes];
  const quantised = QUANTISED.find(([, bits]) => setup.generate > 0 && (count * bits) / 8 + besides <= spare);
  if (quantised) ways.push(`${quantised[0]} GGUF file of it (about ${formatBytes((count * quantised[1]) / 8)})`);
  if (!device.memoryShared && spare > 0) {
    const how = setup.generate > 0 ? "a serving engine" : "FSDP";
    const [heads, least] = [headsFor(setup.shape), Math.max(2, Math.ceil(totalBytes(needs) / spare))];
    const counts = Array.from({ length: heads.queries }, (_, at) => least + at);
    const cards = counts.find((count) => setup.generate === 0 || splitsOver(heads, count));
    if (cards) ways.push(`at least ${cards} such cards, with the model split by ${how}`);
  }
  const advice = ways.length > 0 ? `Any one of these would fit: ${ways.join("; ")}.` : "Use a device with more memory.";
  return `That is ${parts.join(", ")}. ${advice}`;
}
