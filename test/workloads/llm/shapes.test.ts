import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { requireRoom } from "../../../src/bench/place/memory-fit.ts";
import { cpuDevice } from "../../../src/core/device.ts";
import type { Params } from "../../../src/core/job.ts";
import { NAMED_SHAPES } from "../../../src/core/llama-shapes.ts";
import { parseParam, type Setting, withDefaults } from "../../../src/core/params.ts";
import type { Snapshot } from "../../../src/core/reading.ts";
import { GIB } from "../../../src/core/units.ts";
import { unknownHost } from "../../../src/core/unknown.ts";
import { readConfig } from "../../../src/workloads/llm/config.ts";
import { llm } from "../../../src/workloads/llm/llm.ts";
import { kvValuesPerToken, parameterCount, parametersRead } from "../../../src/workloads/llm/sums.ts";
import { workloadOf } from "../../../src/workloads/targets.ts";
import { need } from "../../support/extras.ts";
import { ROOT } from "../../support/paths.ts";
import { tinyConfig } from "./configs.ts";

function card(gib: number, computeCapability = "9.0"): Setting {
  const gpu = { kind: "gpu", index: 0, vendor: "nvidia", memoryShared: false, memoryBytes: gib * GIB } as const;
  return { device: { ...cpuDevice(unknownHost()), ...gpu, computeCapability }, engine: "torch", quick: false };
}

function refusal(given: Params, setting: Setting): string | null {
  try {
    requireRoom(llm, given, setting, { host: unknownHost() } as Snapshot);
    return null;
  } catch (error) {
    return (error as Error).message;
  }
}

test.for([
  ["llama-3.1-8b", 8_030_261_248, 7_504_924_672, 131_072],
  ["llama-3.2-1b", 1_235_814_400, 1_235_814_400, 32_768],
  ["qwen2.5-0.5b", 494_032_768, 494_032_768, 12_288],
] as const)("%s has the published count of parameters", ([name, ...counts]) => {
  const shape = NAMED_SHAPES.get(name)!;
  expect([parameterCount(shape), parametersRead(shape), 2 * kvValuesPerToken(shape)]).toEqual(counts);
});

test("with the same weights, logits are those of transformers' models", (context) => {
  const llama3 = { factor: 8, low_freq_factor: 1, high_freq_factor: 4, original_max_position_embeddings: 64 };
  const paths = [
    { rope_theta: 500, rope_scaling: { rope_type: "llama3", ...llama3 }, tie_word_embeddings: true },
    {
      attention_bias: true,
      mlp_bias: true,
      num_key_value_heads: undefined,
      rope_scaling: { type: "linear", factor: 2 },
    },
    {
      model_type: "mistral",
      head_dim: 24,
      rms_norm_eps: 0.01,
      rope_parameters: { rope_type: "default", rope_theta: 50 },
    },
    { model_type: "qwen2", num_key_value_heads: 1, sliding_window: 4, use_sliding_window: false },
    { model_type: "qwen3", head_dim: 32, tie_word_embeddings: true },
    { model_type: "qwen3", attention_bias: true },
  ].map(tinyConfig);
  const cases = paths.map((path) => [dirname(path), readConfig(path).shape] as const);
  const printed = execFileSync(
    need(context, "torch"),
    ["-B", join(import.meta.dirname, "match_transformers.py"), JSON.stringify(cases)],
    {
      encoding: "utf8",
      env: { ...process.env, PYTHONPATH: join(ROOT, "src/engines/torch"), HF_HUB_OFFLINE: "1" },
    },
  );
  const none = expect.closeTo(0, 4);
  expect(JSON.parse(printed)).toEqual(
    cases.map(([, shape]) => ({
      parameters: parameterCount(shape),
      fullError: none,
      cachedError: none,
      otherTokens: 0,
    })),
  );
});

test.for([
  [{ model_type: "mixtral" }, /architecture "mixtral"/],
  [{ model_type: "constructor" }, /architecture "constructor"/],
  [{ architectures: ["LlamaForSequenceClassification"] }, /LlamaForSequenceClassification/],
  [{ model_type: undefined }, /no model_type/],
  [{ rope_scaling: { type: "yarn", factor: 4 } }, /rope_scaling of the type "yarn"/],
  [{ rope_parameters: { rope_type: "llama3" } }, /without its factors/],
  [{ partial_rotary_factor: 0.5 }, /partial_rotary_factor/],
  [{ quantization_config: { bits: 4 } }, /quantization_config/],
  [{ num_local_experts: 8 }, /num_local_experts/],
  [{ hidden_act: "gelu" }, /hidden_act "gelu"/],
  [{ model_type: "mistral", sliding_window: 100 }, /sliding_window of 100/],
  [{ model_type: "qwen2", sliding_window: 100, use_sliding_window: true }, /sliding_window of 100/],
  [{ hidden_size: undefined }, /has no hidden_size/],
  [{ num_hidden_layers: "2" }, /wrong num_hidden_layers/],
  [{ num_key_value_heads: 3 }, /no multiple of num_key_value_heads 3/],
  [{ hidden_size: 66 }, /heads of size 16.5/],
] as const)("a config with %j is refused by name", ([changes, words]) => {
  expect(refusal({ model: tinyConfig(changes) }, card(80))).toMatch(words);
});

test("a config is found by its folder, read as Notepad saves it, and must not change while its job waits", () => {
  const path = tinyConfig();
  const model = llm.params.find(({ name }) => name === "model")!;
  expect(parseParam(model, dirname(path))).toBe(path);
  expect(() => parseParam(model, "llama-3.1-8")).toThrow(/llama-3.1-8b/);
  const { shape, file } = readConfig(path);
  writeFileSync(path, `\ufeff${readFileSync(path)}`, "utf16le");
  expect(readConfig(path).shape).toEqual(shape);
  writeFileSync(path, readFileSync(tinyConfig({ num_hidden_layers: 3 })));
  expect(() => workloadOf({ workload: "llm", file, params: { model: path } })).toThrow(/has changed/);
});

test.for([
  [80, "infer", "llama-3.1-8b"],
  [22.5, "infer", "llama-3.1-8b"],
  [15, "infer", "llama-3.2-1b"],
  [3, "infer", "qwen2.5-0.5b"],
  [80, "train", "llama-3.2-1b"],
  [22.5, "train", "qwen2.5-0.5b"],
] as const)("a card of %d GiB gets, to %s, %s", ([gib, mode, model]) => {
  expect(withDefaults(llm.params, { mode }, card(gib))).toMatchObject({ model, dtype: "bf16" });
  expect(refusal({ mode }, card(gib))).toBeNull();
});

test("a model that is too large is refused with its needs, and all that is offered does fit", () => {
  const model = "llama-3.1-8b";
  for (const [given, gib, words] of [
    [{ model, dtype: "f32" }, 24, /weights 29.9 GiB, KV cache 160 MiB.*dtype=bf16.*8-bit GGUF.*at least 2 such cards/],
    [{ model, batch: 64, prompt: 8064 }, 80, /GPU 0 has 72.0 GiB.*KV cache 64.0 GiB.*batch=\d+; prompt=\d+/],
    [{ model, mode: "train" }, 80, /optimiser state 89.7 GiB.*model=llama-3.2-1b.*at least 3 such cards.*FSDP/],
    [{ model, dtype: "f32" }, 15, /at least 4 such cards, with the model split by a serving engine/],
    [{ model }, 8, /model=llama-3.2-1b; a 4-bit GGUF/],
  ] as const) {
    const said = refusal(given, card(gib)) ?? "";
    expect(said).toMatch(words);
    for (const [, name = "", value = ""] of said.split("would fit")[1]!.matchAll(/(\w+)=([\w.-]*\w)/g)) {
      expect(refusal({ ...given, [name]: Number(value) || value }, card(gib))).toBeNull();
      if (Number(value)) expect(refusal({ ...given, [name]: Number(value) + 1 }, card(gib))).not.toBeNull();
    }
  }
});
