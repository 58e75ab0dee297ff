// A language model's figures, in words.
import type { Result } from "../core/result.ts";
import { joined, known } from "../core/strings.ts";
import { formatBytes, formatCount, formatRate, formatSeconds, formatWhole } from "../core/units.ts";

export const tokenRate = (rate: number): string => `${formatCount(rate)} tokens/s`;

export function llmOutcome({ llm }: Result): string | null {
  return known(llm?.decodeTokensPerSecond, (rate) => `${tokenRate(rate)} decode`);
}

export function llmFacts({ llm, device }: Result): [label: string, value: string | null][] {
  if (!llm) return [];
  const reached = (rate: number | null, unit: string, percent: number | null, doing: string): string | null =>
    known(rate, (value) =>
      joined([
        `${formatRate(value, unit)} in ${doing}`,
        known(percent, (share) => `${formatWhole(share, "%")} of the card's peak`) ??
          (device.kind === "gpu" && "of a peak that is unknown"),
      ]),
    );
  const part = (name: string, bytes: number | null): string | null => (bytes ? `${name} ${formatBytes(bytes)}` : null);
  const trains = llm.trainTokensPerSecond !== null;
  return [
    [
      "Decode",
      joined([
        known(llm.decodeTokensPerSecond, tokenRate),
        known(llm.tokenSeconds, (seconds) => `${formatSeconds(seconds)} between tokens`),
        llm.cudaGraph && "replayed as a CUDA graph",
      ]),
    ],
    [
      "Prefill",
      joined([
        known(llm.prefillTokensPerSecond, tokenRate),
        known(llm.firstTokenSeconds, (seconds) => `${formatSeconds(seconds)} to the first token`),
      ]),
    ],
    ["Speed", known(llm.trainTokensPerSecond, tokenRate)],
    ["Bandwidth", reached(llm.decodeBytesPerSecond, "B/s", llm.memoryBandwidthPercent, "decode")],
    ["Arithmetic", reached(llm.flopsPerSecond, "FLOP/s", llm.arithmeticPercent, trains ? "training" : "prefill")],
    [
      "Holds",
      joined([
        part("weights", llm.weightBytes),
        part("KV cache", llm.kvCacheBytes),
        part("gradients and optimiser state", llm.optimizerBytes),
        part("with activations at most", llm.peakAllocatedBytes),
      ]),
    ],
  ];
}
