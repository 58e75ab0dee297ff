import { expect, test } from "vitest";
import { NO_OPTIONS } from "../../src/core/request.ts";
import type { VerifyContext } from "../../src/verify/context.ts";
import { compareLlmWithTransformers } from "../../src/verify/llm.ts";
import type { Target } from "../../src/verify/workloads.ts";

const device = { id: "GPU-1", name: "NVIDIA H100 80GB HBM3", kind: "gpu", vendor: "nvidia" };
const OURS = { firstTokenSeconds: 0.02, tokenSeconds: 0.007, memoryBandwidthPercent: 64, cudaGraph: true };
const THEIRS = { firstTokenSeconds: 0.025, tokenSeconds: 0.021 };

test.for([
  [{}, THEIRS, "pass", "decode is 3.00 times as fast"],
  [{ memoryBandwidthPercent: 55 }, THEIRS, "pass", "55% of the memory bandwidth, under our aim of 60%"],
  [{ cudaGraph: false }, THEIRS, "fail", "not captured"],
  [{ firstTokenSeconds: 0.05 }, THEIRS, "fail", "prefill is 0.50 times"],
  [{}, { skipped: "It cannot import transformers." }, "skipped", "64% of the memory bandwidth"],
] as const)("llm with %j beside %j", async ([changes, answer, status, words]) => {
  const order = { id: "a", workload: "llm", params: { model: "llama-3.1-8b" }, options: NO_OPTIONS, queuedAt: "" };
  const results = [{ ...order, device, engine: "torch", finishedAt: "", status: "ok", llm: { ...OURS, ...changes } }];
  const printing = (document: object) => async () => ({ stdout: JSON.stringify(document), stderr: "", status: 0 });
  const bench = { ours: printing({ results }), program: printing(answer) } as unknown as VerifyContext;
  const finding = await compareLlmWithTransformers(bench, { device, engine: "torch" } as Target, "python");
  expect(finding).toMatchObject({ status, detail: expect.stringContaining(words) });
});
