// The torch engine's speed on whole models, as a share of plain eager PyTorch's on the same GPU.

import { geometricMean, median } from "simple-statistics";
import * as z from "zod";
import type { Result } from "../core/result.ts";
import { joined } from "../core/strings.ts";
import type { VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";
import { askPeer } from "./peer.ts";
import { inPairedRounds, isFinding, type Ratios, ratioText } from "./rounds.ts";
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

/** Each round starts PyTorch four times, so another is run only after a miss. */
const ROUNDS = { least: 1, most: 3 };

export async function compareModelsWithPyTorch(
  bench: VerifyContext,
  target: Target,
  mode: string,
  python: string,
): Promise<Finding> {
  const skipped = new Map<string, string>();
  const compared = await inPairedRounds(ROUNDS, { mean: TARGET_RATIO }, async () => {
    const ratios: Ratios = {};
    for (const model of MODELS.filter((each) => !skipped.has(each))) {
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
      if ("answer" in asked) ratios[model] = asked.answer.median / result.seconds.median;
      else if (asked.status === "skipped") skipped.set(model, `${model} was left out: ${asked.detail}`);
      else return asked;
    }
    if (skipped.size === MODELS.length) return { status: "skipped", detail: [...skipped.values()].join(" ") };
    return { ...ratios, mean: geometricMean(Object.values(ratios)) };
  });
  if (isFinding(compared)) return compared;
  const { status, medians, remark, rounds } = compared;
  const each = MODELS.filter((model) => !skipped.has(model)).map(
    (model) => `${model} ${ratioText(median(rounds.flatMap((ratios) => ratios[model] ?? [])))}`,
  );
  const detail = `Our speed over PyTorch's: ${each.join(", ")}. The geometric mean is ${ratioText(medians.mean ?? 0)}, and the target is ${TARGET_RATIO}.`;
  return { status, detail: joined([detail, remark, ...skipped.values()], " ") };
}
