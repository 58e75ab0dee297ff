// The torch engine's speed on whole models, as a share of plain eager PyTorch's on the same GPU.
import { geometricMean } from "simple-statistics";
import * as z from "zod";
import type { Result } from "../core/result.ts";
import type { VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";
import { askPeer } from "./peer.ts";
import { runWorkload, type Target } from "./workloads.ts";

/** One convolutional net and one transformer: all eight would take the whole budget. */
const MODELS = ["resnet50", "bert-base"];
const TARGET_RATIO = 0.9;
const SECONDS = 2;

const answerSchema = z.object({ median: z.number().positive() });

/** Asks plain_models.py for the step that a result timed. */
export function peerRequest({ workload, params }: Pick<Result, "workload" | "params">): string {
  const { mode = "infer", batch, size, tokens, dtype } = params;
  return JSON.stringify({ model: workload, mode, batch, size: size ?? tokens, dtype });
}

export async function compareModelsWithPyTorch(
  bench: VerifyContext,
  target: Target,
  mode: string,
  python: string,
): Promise<Finding> {
  const ratios = new Map<string, number>();
  const skipped: string[] = [];
  for (const model of MODELS) {
    const args = [model, "--set", `mode=${mode}`, "--duration", `${SECONDS}s`];
    const { finding, result } = await runWorkload(bench, target, args);
    if (!result?.seconds) return finding;
    const asked = await askPeer(bench, {
      python,
      script: "plain_models.py",
      args: ["cuda", "1", `${SECONDS}`, peerRequest(result)],
      gpuId: target.device.id,
      answer: answerSchema,
    });
    if ("answer" in asked) ratios.set(model, asked.answer.median / result.seconds.median);
    else if (asked.status === "skipped") skipped.push(`${model} was left out: ${asked.detail}`);
    else return asked;
  }
  if (ratios.size === 0) return { status: "skipped", detail: skipped.join(" ") };
  const mean = geometricMean([...ratios.values()]);
  const cut = (ratio: number): string => (Math.floor(ratio * 100) / 100).toFixed(2);
  const each = [...ratios].map(([model, ratio]) => `${model} ${cut(ratio)}`).join(", ");
  const detail = `Our speed over PyTorch's: ${each}. The geometric mean is ${cut(mean)}, and the target is ${TARGET_RATIO}.`;
  return { status: mean >= TARGET_RATIO ? "pass" : "fail", detail: [detail, ...skipped].join(" ") };
}
