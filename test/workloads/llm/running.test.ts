import { expect, test } from "vitest";
import { NAMED_SHAPES } from "../../../src/core/llama-shapes.ts";
import type { Result } from "../../../src/core/result.ts";
import { llmSchema } from "../../../src/core/workload-figures.ts";
import type { Llama, LlamaSetup } from "../../../src/graph/language-model.ts";
import { withShares } from "../../../src/results/cards.ts";
import { prepareLlama } from "../../../src/workloads/llm/prepare.ts";
import type { Context } from "../../../src/workloads/workload.ts";
import { box } from "../../support/box.ts";
import { need } from "../../support/extras.ts";
import { onCard, tiny } from "./on-card.ts";

test("on a card, decode is a replayed graph that agrees with a full pass, and is set against the card's peaks", async (context) => {
  const result = await onCard(context, "", "--set=batch=2");
  expect(result).toMatchObject({
    status: "ok",
    params: { dtype: "bf16" },
    correctness: { passed: true, against: "a full forward pass" },
    llm: { cudaGraph: true, kvCacheBytes: 2 * 9 * 256 },
    notes: [expect.stringContaining("serving engine")],
  });
  const { llm } = result;
  expect(llm.prefillTokensPerSecond * llm.firstTokenSeconds).toBeCloseTo(10);
  expect(llm.decodeTokensPerSecond * llm.tokenSeconds).toBeCloseTo(2);
  expect(llm.memoryBandwidthPercent).toBeGreaterThan(0);
});

test("without PyTorch it is skipped, with the fix", async (context) => {
  const { exit, results } = await box({ GPUBENCH_TUI_PYTHON: need(context, "python") }).json(...tiny());
  expect([exit, results]).toMatchObject([
    3,
    [{ engine: "torch", reason: expect.stringContaining("pip install torch") }],
  ]);
});

test("vLLM's published 154 tokens a second are 69% of an H100, and a host that limits is named", async () => {
  const shape = NAMED_SHAPES.get("llama-3.1-8b")!;
  const setup: LlamaSetup = { shape, dtype: "bf16", batch: 1, prompt: 8, generate: 154, prefillRows: 1 };
  const model: Partial<Llama> = {
    request: async () => ({ prefillSeconds: 0.01, decodeSeconds: 1 }),
    logits: async () => ({ cached: new Float64Array(), full: new Float64Array() }),
    inspect: async () => ({ launchShares: { decode: 0.05, prefill: 0.98 }, peakBytes: null }),
  };
  const params = { dtype: "bf16" };
  const prepared = await prepareLlama(setup, [], {
    params,
    backend: { llama: async () => model },
  } as unknown as Context);
  await prepared.step(1);
  await prepared.check();
  const { llm, warnings } = prepared.findings!({ median: 1.01 } as never, 1);
  expect(warnings).toEqual([expect.stringMatching(/^The host limits prefill: /)]);
  const share = (name: string, more = {}) =>
    withShares(llmSchema.parse({ ...llm, ...more }), { device: { name }, params } as unknown as Result, {
      maxMemoryClockMhz: 6251,
    }).memoryBandwidthPercent;
  expect(share("NVIDIA H100 80GB HBM3")).toBeCloseTo(69, 0);
  expect(share("NVIDIA Z1")).toBeNull();
  expect(share("NVIDIA Z1", { chip: { smCount: 72, memoryBusBits: 384 } })).toBeCloseTo((154 * 15.02) / 6, 0);
});

test("logits that are all zero do not pass for agreeing with each other", async () => {
  const shape = NAMED_SHAPES.get("llama-3.1-8b")!;
  const zeros = new Float64Array(8);
  const model: Partial<Llama> = { logits: async () => ({ cached: zeros, full: zeros }) };
  const context = { params: { dtype: "bf16" }, backend: { llama: async () => model } } as unknown as Context;
  const setup: LlamaSetup = { shape, dtype: "bf16", batch: 1, prompt: 8, generate: 4, prefillRows: 1 };
  await expect((await prepareLlama(setup, [], context)).check()).rejects.toThrow(/Every logit is 0/);
});
