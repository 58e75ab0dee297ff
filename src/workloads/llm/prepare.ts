import type { Measurement } from "../../core/result.ts";
import type { Comparison } from "../../core/step.ts";
import { type LlmFigures, llmSchema } from "../../core/workload-figures.ts";
import { Declined } from "../../graph/backend.ts";
import { BYTES } from "../../graph/dtype.ts";
import type { Llama, LlamaSetup, Phase, RequestTimes } from "../../graph/language-model.ts";
import { toleranceFor } from "../models/tolerance.ts";
import type { Context, Prepared } from "../workload.ts";
import { ratesOf } from "./figures.ts";
import { memoryNeeds } from "./memory.ts";
import { forwardFlops, kvValuesPerToken, parametersRead } from "./sums.ts";

/** The host was still launching work when this share of a phase had passed, so the device had nothing waiting. */
const HOST_LIMITED_SHARE = 0.85;

const SERVING =
  "This is plain PyTorch with random weights. A serving engine such as vLLM will differ: it has its own kernels, continuous batching and quantisation.";
const MIXED =
  "Weights and AdamW's state are f32, and activations are not recomputed. LoRA or a sharded optimiser will differ.";

const prefillFlops = ({ shape, batch, prompt }: LlamaSetup): number => batch * forwardFlops(shape, prompt, prompt, 1);
/** The backward pass is twice the forward one. */
export const trainFlops = ({ shape, batch, prompt }: LlamaSetup): number =>
  3 * batch * forwardFlops(shape, prompt, prompt, prompt);

function inferenceFigures(setup: LlamaSetup, times: readonly RequestTimes[]): Partial<LlmFigures> {
  const { shape, dtype, batch, prompt, generate } = setup;
  const rates = ratesOf(times, batch, prompt, generate);
  const meanContext = prompt + (generate + 1) / 2;
  const stepBytes = BYTES[dtype] * (parametersRead(shape) + batch * meanContext * kvValuesPerToken(shape));
  return {
    ...rates,
    decodeBytesPerSecond: stepBytes / Number(rates.tokenSeconds),
    flopsPerSecond: prefillFlops(setup) / Number(rates.firstTokenSeconds),
  };
}

function hostWarnings({ captureFailure }: Llama, limited: readonly Phase[]): string[] {
  return [
    captureFailure &&
      `The decode step could not be captured as a CUDA graph, so Python launched each kernel, and the card may be faster than this. (${captureFailure})`,
    limited.length > 0 &&
      `The host limits ${limited.join(" and ")}: the GPU waited for kernels to be launched, so this is not the card's speed. A larger model, batch or prompt would load it.`,
  ].flatMap((warning) => warning || []);
}

export async function prepareLlama(setup: LlamaSetup, warnings: string[], context: Context): Promise<Prepared> {
  const { backend } = context;
  if (!backend.llama) throw new Declined("This engine cannot run a language model.");
  const model = await backend.llama(setup);
  const trains = setup.generate === 0;
  const times: RequestTimes[] = [];
  const losses: number[] = [];
  let seen: Awaited<ReturnType<Llama["inspect"]>> = { launchShares: {}, peakBytes: null };

  async function once(): Promise<number> {
    if (trains) {
      const { seconds, loss } = await model.train();
      if (!Number.isFinite(loss)) throw new Error("The loss is no longer finite. In f16, use dtype=bf16 or f32.");
      losses[Math.min(1, losses.length)] = loss;
      return seconds;
    }
    const request = await model.request();
    times.push(request);
    return request.prefillSeconds + request.decodeSeconds;
  }

  /** First over a few tokens, where one wrong entry of the cache shows. Then the last request that was timed. */
  async function check(): Promise<Comparison[]> {
    const { cached, full } = await model.logits(times.length > 0 ? "latest" : "short");
    if (times.length + losses.length > 0) seen = await model.inspect();
    // Both sides come from one device, so one that computes nothing agrees with itself.
    if (full.length > 1 && full.every((logit) => logit === full[0]))
      throw new Error(`Every logit is ${full[0]}, which random weights never give: the device did not compute them.`);
    return [{ actual: cached, expected: full, against: "a full forward pass", tolerance: toleranceFor(context) }];
  }

  function findings({ median }: { median: number }, steps: number): Partial<Measurement> {
    const shares = Object.entries(seen.launchShares) as [Phase, number][];
    const limited = shares.flatMap(([phase, share]) => (share >= HOST_LIMITED_SHARE ? phase : []));
    const speeds = trains
      ? { trainTokensPerSecond: (setup.batch * setup.prompt) / median, flopsPerSecond: trainFlops(setup) / median }
      : inferenceFigures(setup, times.slice(-steps));
    const [firstLoss = 0, lastLoss = firstLoss] = losses;
    return {
      llm: llmSchema.parse({
        ...speeds,
        ...memoryNeeds(setup),
        peakAllocatedBytes: seen.peakBytes,
        cudaGraph: model.cudaGraph,
        hostLimited: shares.length > 0 ? limited : null,
        chip: model.chip,
      }),
      ...(trains && { training: { firstLoss, lastLoss, accuracy: null, data: "synthetic", updates: true } }),
      warnings: [...warnings, ...hostWarnings(model, limited)],
      notes: [trains ? MIXED : SERVING],
    };
  }

  return {
    work: { parameterCount: model.parameterCount },
    async step(repeats) {
      let seconds = 0;
      for (let done = 0; done < repeats; done++) seconds += await once();
      return { seconds };
    },
    check,
    findings,
  };
}
