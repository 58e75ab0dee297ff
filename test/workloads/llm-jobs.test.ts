import { expect, test } from "vitest";
import { box } from "../support/box.ts";
import { need } from "../support/extras.ts";
import { lavapipeEnv } from "../support/targets.ts";
import { onCard, tiny } from "../workloads/llm/on-card.ts";
import { tinyGguf } from "../workloads/llm/tiny-gguf.ts";

test("a capture that fails is said, and a cache that goes stale is a wrong result", async (context) => {
  const [eager, stale] = await Promise.all([onCard(context, "fails"), onCard(context, "stale")]);
  expect(eager).toMatchObject({ status: "ok", llm: { cudaGraph: false } });
  expect(eager.warnings.join()).toMatch(/could not be captured as a CUDA graph.*not permitted/);
  expect(stale).toMatchObject({ status: "wrong", seconds: null });
  expect(stale.llm).toBeUndefined();
});

test("training lowers the loss, and a sweep charts throughput against latency", async (context) => {
  const { cli, json } = box({ GPUBENCH_TUI_PYTHON: need(context, "torch") });
  const { stdout } = await cli(...tiny(), "--set=mode=train", "--set=dtype=bf16", "--set=batch=1,8", "--samples=5");
  expect(stdout).toMatch(/time for a step against\s+tokens\s+trained[\s\S]*batch=1: .* tokens\/s[\s\S]*batch=8: /);
  const [{ training, llm, parameterCount }] = (await json("history")).results;
  expect(training.lastLoss).toBeLessThan(training.firstLoss);
  expect(llm).toMatchObject({ decodeTokensPerSecond: null, optimizerBytes: 12 * parameterCount });
});

test("a run long enough for its energy has tokens a joule", async (context) => {
  const { llm, itemsPerSecond, energy } = await onCard(context, "", "--duration=6s");
  expect(llm.tokensPerJoule).toBeCloseTo(itemsPerSecond / energy.meanWatts);
});

test("the default model runs with every parameter that is published", async (context) => {
  const { results } = await box({ GPUBENCH_TUI_PYTHON: need(context, "torch") }).json("run", "llm", "--quick");
  expect(results).toMatchObject([{ status: "ok", parameterCount: 494_032_768, correctness: { passed: true } }]);
});

test("llama-bench puts a GGUF file's layers on a Vulkan device", async (context) => {
  const { path, PATH } = tinyGguf(context);
  const { results } = await box({ ...lavapipeEnv(context), PATH }).json("run", path, "--quick", "--device=software");
  expect(results).toMatchObject([{ status: "ok", versions: { backend: "Vulkan" } }]);
});
