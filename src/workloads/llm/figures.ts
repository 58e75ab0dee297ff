import { median } from "simple-statistics";
import type { LlmFigures } from "../../core/workload-figures.ts";
import type { RequestTimes } from "../../graph/language-model.ts";

type Rates = Pick<
  LlmFigures,
  "prefillTokensPerSecond" | "decodeTokensPerSecond" | "firstTokenSeconds" | "tokenSeconds"
>;

/** From the median of each phase, over all of a batch's sequences. */
export function ratesOf(times: readonly RequestTimes[], batch: number, prompt: number, generate: number): Rates {
  const firstTokenSeconds = median(times.map(({ prefillSeconds }) => prefillSeconds));
  const tokenSeconds = median(times.map(({ decodeSeconds }) => decodeSeconds)) / generate;
  return {
    firstTokenSeconds,
    tokenSeconds,
    prefillTokensPerSecond: (batch * prompt) / firstTokenSeconds,
    decodeTokensPerSecond: batch / tokenSeconds,
  };
}
