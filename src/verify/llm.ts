// llm at its defaults: that its figure is the card's, and how it stands beside transformers on the same GPU.

import * as z from "zod";
import { NAMED_SHAPES } from "../core/llama-shapes.ts";
import type { Result } from "../core/result.ts";
import { joined } from "../core/strings.ts";
import { formatWhole } from "../core/units.ts";
import type { VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";
import { askPeer } from "./peer.ts";
import { inPairedRounds, isFinding, ratioText } from "./rounds.ts";
import { runWorkload, type Target } from "./workloads.ts";

const SECONDS = 3;
/** Of an H100's memory bandwidth, for llama-3.1-8b at batch 1. */
const H100_PERCENT = 60;
/** In prefill both sides spend their time in the same products, so there is room for noise. */
const TARGET_RATIOS = { decode: 1, prefill: 0.95 };
/** Each round loads the model twice, so another is run only after a miss. */
const ROUNDS = { least: 1, most: 3 };

const answerSchema = z.object({ firstTokenSeconds: z.number().positive(), tokenSeconds: z.number().positive() });

/** Asks plain_llm.py for the request that a result of a named model timed. */
export function llmPeerRequest({ params: { model, dtype, batch, prompt, generate } }: Pick<Result, "params">): string {
  return JSON.stringify({ shape: NAMED_SHAPES.get(String(model)), dtype, batch, prompt, generate });
}

/** What PyTorch's own kernels reach differs by release, so this is told and never fails. */
function bandwidthWords({ llm, device, params, versions }: Result): string {
  const percent = llm?.memoryBandwidthPercent ?? null;
  const share = `Decode reached ${formatWhole(percent, "%")} of the memory bandwidth`;
  const aimed = /\bH100\b/.test(device.name) && params.model === "llama-3.1-8b" && percent !== null;
  if (!aimed || percent >= H100_PERCENT) return `${share}.`;
  return `${share}, under our aim of ${H100_PERCENT}%. That is about our model on ${joined(["PyTorch", versions.torch], " ")}, and not about the card.`;
}

export async function compareLlmWithTransformers(
  bench: VerifyContext,
  target: Target,
  python: string,
): Promise<Finding> {
  let ours = undefined as Awaited<ReturnType<typeof runWorkload>> | undefined;
  const compared = await inPairedRounds(ROUNDS, TARGET_RATIOS, async () => {
    ours = await runWorkload(bench, target, ["llm", "--duration", `${SECONDS}s`]);
    const { finding, result } = ours;
    if (!result?.llm) return finding;
    const asked = await askPeer(bench, {
      python,
      script: "plain_llm.py",
      args: ["cuda", "1", `${SECONDS}`, llmPeerRequest(result)],
      gpuId: target.device.id,
      answer: answerSchema,
    });
    if (!("answer" in asked)) return asked;
    return {
      decode: asked.answer.tokenSeconds / Number(result.llm.tokenSeconds),
      prefill: asked.answer.firstTokenSeconds / Number(result.llm.firstTokenSeconds),
    };
  });
  const { finding, result } = ours as NonNullable<typeof ours>;
  if (!result?.llm) return finding;
  const noGraph = result.device.vendor === "nvidia" && !result.llm.cudaGraph;
  const graph = noGraph ? "The decode step was not captured as a CUDA graph." : "The decode step was a CUDA graph.";
  const beside = isFinding(compared)
    ? [compared.detail]
    : [
        ...Object.entries(TARGET_RATIOS).map(
          ([phase, least]) =>
            `Our ${phase} is ${ratioText(compared.medians[phase] ?? 0)} times as fast as transformers', and the target is ${least}.`,
        ),
        compared.remark,
      ];
  const detail = joined(
    [finding.detail, result.device.vendor === "nvidia" && graph, bandwidthWords(result), ...beside],
    " ",
  );
  return { ...finding, status: noGraph ? "fail" : compared.status, detail };
}
