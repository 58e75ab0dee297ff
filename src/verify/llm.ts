// llm at its defaults: that its figure is the card's, and how it stands beside transformers on the same GPU.
import * as z from "zod";
import { NAMED_SHAPES } from "../core/llama-shapes.ts";
import type { Result } from "../core/result.ts";
import { formatWhole } from "../core/units.ts";
import type { VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";
import { askPeer } from "./peer.ts";
import { runWorkload, type Target } from "./workloads.ts";

const SECONDS = 3;
/** Of an H100's memory bandwidth, for llama-3.1-8b at batch 1. */
const H100_PERCENT = 60;
/** In prefill both sides spend their time in the same products, so there is room for noise. */
const TARGET_RATIOS = { decode: 1, prefill: 0.95 };

const answerSchema = z.object({ firstTokenSeconds: z.number().positive(), tokenSeconds: z.number().positive() });

/** Asks plain_llm.py for the request that a result of a named model timed. */
export function llmPeerRequest({ params: { model, dtype, batch, prompt, generate } }: Pick<Result, "params">): string {
  return JSON.stringify({ shape: NAMED_SHAPES.get(String(model)), dtype, batch, prompt, generate });
}

/** Each is whether it was met, and its words. */
function ownTargets({ llm, device, params }: Result): [boolean, string][] {
  const percent = llm?.memoryBandwidthPercent ?? null;
  const aimed = /\bH100\b/.test(device.name) && params.model === "llama-3.1-8b" && percent !== null;
  const share = `Decode reached ${formatWhole(percent, "%")} of the memory bandwidth`;
  const graph: [boolean, string] = llm?.cudaGraph
    ? [true, "The decode step was a CUDA graph."]
    : [false, "The decode step was not captured as a CUDA graph."];
  return [
    ...(device.vendor === "nvidia" ? [graph] : []),
    aimed ? [percent >= H100_PERCENT, `${share}, and the target is ${H100_PERCENT}%.`] : [true, `${share}.`],
  ];
}

export async function compareLlmWithTransformers(
  bench: VerifyContext,
  target: Target,
  python: string,
): Promise<Finding> {
  const { finding, result } = await runWorkload(bench, target, ["llm", "--duration", `${SECONDS}s`]);
  if (!result?.llm) return finding;
  const targets = ownTargets(result);
  const asked = await askPeer(bench, {
    python,
    script: "plain_llm.py",
    args: ["cuda", "1", `${SECONDS}`, llmPeerRequest(result)],
    gpuId: target.device.id,
    answer: answerSchema,
  });
  if ("answer" in asked) {
    for (const [phase, field] of [
      ["decode", "tokenSeconds"],
      ["prefill", "firstTokenSeconds"],
    ] as const) {
      const ratio = asked.answer[field] / Number(result.llm[field]);
      const words = `Our ${phase} is ${(Math.floor(ratio * 100) / 100).toFixed(2)} times as fast as transformers'`;
      targets.push([ratio >= TARGET_RATIOS[phase], `${words}, and the target is ${TARGET_RATIOS[phase]}.`]);
    }
  }
  const peer = "answer" in asked ? { status: "pass" as const, detail: "" } : asked;
  const detail = [finding.detail, ...targets.map(([, words]) => words), peer.detail].join(" ").trim();
  return { ...finding, status: targets.every(([met]) => met) ? peer.status : "fail", detail };
}
