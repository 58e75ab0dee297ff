import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { GIB, KIB } from "../../src/core/units.ts";
import { cardNamed } from "../../src/fit/cards.ts";
import { FAMILY_TYPES, familyOf } from "../../src/fit/config/families.ts";
import type { Config } from "../../src/fit/config/fields.ts";
import { modelFromConfig } from "../../src/fit/config/model.ts";
import { findModel } from "../../src/fit/find-model.ts";
import { bytesPerToken, bytesPerUser } from "../../src/fit/kv-cache.ts";
import { cardCounts, engineOverheadBytes, planFor, trainingOf, variantsOf } from "../../src/fit/plan.ts";
import { loraParameters } from "../../src/fit/training.ts";
import { captures, need } from "../support/extras.ts";

const LLAMA_8B = {
  model_type: "llama",
  ...{ num_hidden_layers: 32, hidden_size: 4096, num_attention_heads: 32, num_key_value_heads: 8 },
  ...{ intermediate_size: 14_336, vocab_size: 128_256, torch_dtype: "bfloat16" },
};
const sized = (config: Config, quantFile: Config | null = null) => modelFromConfig(config, quantFile, null);
const near = (actual: number | null, expected: number, share: number, what = "") =>
  expect(Math.abs((actual ?? Number.NaN) / expected - 1), `${what} ${actual} for ${expected}`).toBeLessThan(share);

test("every family has transformers' count of parameters, and its cache grows as a real run's does", (context) => {
  // These are only ever a multimodal model's text part, or come with their own code.
  const own = FAMILY_TYPES.filter((type) => !familyOf(type)?.cacheOnly && !/vl.*_text|kimi_k2/.test(type));
  const multimodal = "qwen2_5_vl qwen3_vl qwen3_vl_moe qwen3_5 qwen3_5_moe gemma3 gemma4 mistral3 llama4".split(" ");
  const printed = execFileSync(
    need(context, "torch"),
    [
      "-B",
      join(import.meta.dirname, "transformers_sizes.py"),
      ...own,
      ...multimodal.filter((type) => type !== "gemma4"),
    ],
    {
      encoding: "utf8",
      env: { ...process.env, HF_HUB_OFFLINE: "1", OMP_NUM_THREADS: "1" },
    },
  );
  type Sizes = { config: Config; parameters: number; small?: Config; kvBytesPerToken?: number };
  for (const [type, { config, parameters, small, kvBytesPerToken }] of Object.entries<Sizes>(JSON.parse(printed))) {
    const { parameterCount, notes } = sized(config);
    expect.soft(Math.abs((parameterCount ?? Number.NaN) / parameters - 1), `${type} ${notes}`).toBeLessThan(0.005);
    if (small) expect.soft(bytesPerToken(sized(small).cache!), type).toBe(kvBytesPerToken);
  }
}, 180_000);

test("each captured config gets transformers' count, and the caches and sizes that are published", async (context) => {
  const folder = join(captures(context), "models");
  const of = (name: string) => findModel(join(folder, name), {});
  for (const [name = "", count] of readFileSync(join(folder, "PARAMETERS.tsv"), "utf8")
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.split("\t"))) {
    const { parameterCount, notes } = await of(name);
    if (count) near(parameterCount, Number(count), 0.005, name);
    else if (name.includes("Kimi")) near(parameterCount, 1.026e12, 0.005, name);
    else expect([parameterCount, notes[0]]).toEqual([null, expect.stringContaining("do not know the architecture")]);
  }
  const perToken = async (name: string) => bytesPerToken((await of(name)).cache!);
  expect(await perToken("Qwen--Qwen3-32B")).toBe(256 * KIB);
  expect(await perToken("nvidia--DeepSeek-V3.1-NVFP4")).toBe(70_272);
  expect(await perToken("openai--gpt-oss-120b")).toBe(36 * KIB);
  expect(await perToken("Qwen--Qwen3.5-35B-A3B")).toBe(20 * KIB);
  near((await of("openai--gpt-oss-120b")).weightBytes, 60.8 * GIB, 0.01);
  near((await of("nvidia--NVIDIA-Nemotron-3-Super-120B-A12B-FP8")).weightBytes, 121e9, 0.02);

  // vLLM gave this model 178,880 tokens in 8.11 GiB on each of four cards. It has four KV heads, so eight cards hold copies.
  const { cache } = await of("nvidia--Qwen3-235B-A22B-NVFP4");
  near((8.11 * GIB) / bytesPerUser(cache!, 1, 4), 178_880, 0.02);
  expect(bytesPerUser(cache!, 1, 8)).toBe(bytesPerUser(cache!, 1, 4));
});

test("the engine's overhead leaves about the cache that vLLM's start-up logs show", () => {
  // From public logs, in GiB: the card, what vLLM could use of it, the weights, and what was left for the cache.
  // biome-ignore format: a table
  const logs = {
    1: [[15.51, 14.27, 10.47, 3.01], [16, 15.2, 0.88, 13.33], [22.03, 20.27, 9.01, 9.1], [22.07, 19.86, 14.99, 4.6],
      [23.67, 21.3, 15.51, 4.36], [23.99, 22.07, 1.23, 20.52], [79.15, 55.09, 8.63, 45.21], [79.19, 71.27, 14.08, 55.15],
      [80, 73.6, 51.66, 19.54], [95.6, 88.91, 74.75, 11.76], [119.63, 110.06, 55.99, 50.29]],
    2: [[15.77, 14.2, 7.51, 3.76], [31.37, 26.66, 10.8, 14.52], [44.42, 39.98, 27.72, 10.65], [95.01, 85.51, 55.19, 27.85],
      [139.81, 125.83, 74.28, 44.59], [139.8, 125.82, 38.24, 81.79], [184.31, 169.56, 106.69, 50.62]],
  } as const;
  const errors = ([1, 2] as const).map((gpus) =>
    logs[gpus].map(([card, usable, weights, cache]) =>
      Math.abs(usable - weights - engineOverheadBytes(card * GIB, gpus) / GIB - cache),
    ),
  );
  expect(Math.max(...errors[0]!)).toBeLessThan(1.3);
  expect(Math.max(...errors[1]!)).toBeLessThan(3);
});

test("plans follow the heads, the card and the context", () => {
  const [model, card] = [sized(LLAMA_8B), cardNamed("NVIDIA GeForce RTX 4090")];
  const plan = planFor(model, card, 1, 8192);
  expect(plan).toMatchObject({ fits: true, weightBytes: 2 * 8_030_261_248, users: 5 });
  expect(plan.kvTokens).toBe(Math.floor(plan.kvCacheBytes! / (128 * KIB)));
  expect(planFor(model, card, 1, 131_072)).toMatchObject({ fits: false, users: 0 });
  expect(planFor(model, cardNamed("T4"), 1, 1)).toMatchObject({ fits: false, kvTokens: 0 });
  expect(planFor(model, null, 1, 1).fits).toBeNull();
  const counts = (heads: number, kvHeads: number, more = {}) =>
    cardCounts(sized({ ...LLAMA_8B, num_attention_heads: heads, num_key_value_heads: kvHeads, ...more }));
  expect([counts(32, 8), counts(28, 4), counts(14, 2), counts(12, 2)]).toEqual([
    [1, 2, 4, 8],
    [1, 2, 4],
    [1, 2],
    [1, 2, 4],
  ]);
  expect(counts(9, 3, { hidden_size: 576, intermediate_size: 1536 })).toEqual([1, 3]);
  expect(variantsOf(model, card, [1], 8192).map(({ format, plans }) => [format, plans[0]!.users])).toEqual([
    ["8-bit KV cache", 11],
    ["FP8", 12],
    ["4-bit AWQ", 15],
  ]);
  // PEFT prints this count for rank 16 on all of the model's linear layers.
  expect(loraParameters(model.shape!)).toBe(41_943_040);
  expect(trainingOf(model, cardNamed("H100"), 2048)).toMatchObject({ full: { gpus: 2 }, lora: { gpus: 1 } });
});

test.for([
  ["h100", 79.2],
  ["NVIDIA H100 80GB HBM3", 79.2],
  ["H100 NVL", 93.1],
  ["A100", 79.2],
  ["NVIDIA A100-SXM4-40GB", 39.4],
  ["A100 80GB PCIe", 79.2],
  ["Tesla V100-SXM2-32GB", 31.7],
  ["4090", 23.6],
  ["rtx4090", 23.6],
  ["A10G", 22.1],
  ["AMD Instinct MI300X", 192],
  ["H200 141GB", 139.8],
  ["24GB", 24],
  ["NVIDIA RTX PRO 6000 Blackwell Server Edition", 95],
  ["RTX 4090 Laptop GPU", null],
  ["H100 40GB", null],
  ["", null],
] as const)("the card %j has %s GiB", ([name, gib]) => {
  if (gib === null) expect(() => cardNamed(name)).toThrow(/There is no card/);
  else expect(cardNamed(name).memoryBytes / GIB).toBeCloseTo(gib);
});

const [TABLES, LINEAR, MLPS] = [2 * 128_256 * 4096 + 65 * 4096, 6_979_321_856, 32 * 3 * 4096 * 14_336];
const int4 = { targets: ["Linear"], weights: { num_bits: 4, type: "int", group_size: 128 } };

test.for([
  [{ quant_method: "fp8" }, LINEAR],
  [{ quant_method: "fp8", modules_to_not_convert: ["model.layers.0.mlp.gate"] }, LINEAR],
  [{ quant_method: "awq", bits: 4, group_size: 128 }, (LINEAR * 4.15625) / 8],
  [
    { quant_method: "compressed-tensors", config_groups: { int4 }, ignore: ["re:.*self_attn.*"] },
    (MLPS * 4.125) / 8 + 2 * (LINEAR - MLPS),
  ],
  [
    { quantization: { quant_algo: "NVFP4", exclude_modules: ["model.layers.*.self_attn*"] } },
    (MLPS * 4.5) / 8 + 2 * (LINEAR - MLPS),
  ],
  [
    {
      quantization: {
        quant_algo: "MIXED_PRECISION",
        quantized_layers: { "model.layers.1.mlp": { quant_algo: "FP8" } },
      },
    },
    2 * LINEAR - MLPS / 32,
  ],
  [{ quantization: { quant_algo: null, kv_cache_quant_algo: "FP8" } }, 2 * LINEAR],
] as const)("the quantisation %j is sized, in either file", ([quantization, linearBytes]) => {
  expect(sized({ ...LLAMA_8B, quantization_config: quantization }).weightBytes).toBe(2 * TABLES + linearBytes);
  expect(sized(LLAMA_8B, quantization).weightBytes).toBe(2 * TABLES + linearBytes);
});

test.for([
  [{ model_type: "constructor" }, /architecture "constructor"/],
  [{ quantization_config: { quant_method: "aqlm" } }, /quantisation "aqlm"/],
  [{ quantization_config: { quant_method: "gptq" } }, /no number of bits/],
  [{ quantization_config: { quant_method: "fp8", ignore: ["re:("] } }, /list of modules/],
  [{ num_local_experts: 8 }, /num_local_experts/],
  [{ architectures: ["LlamaForCausalLMEagle3"] }, /Eagle3/],
  [{ layer_types: ["rwkv"] }, /layer of the type "rwkv"/],
  [{ hidden_size: "4096" }, /hidden_size is "4096"/],
  [{ num_hidden_layers: 1e7 }, /10000000 layers/],
  [{ model_type: "llava", text_config: LLAMA_8B }, /encoders of "llava"/],
] as const)("with %j the weights are unknown, with the reason", ([changes, words]) => {
  expect(sized({ ...LLAMA_8B, ...changes })).toMatchObject({
    weightBytes: null,
    notes: expect.arrayContaining([expect.stringMatching(words)]),
  });
});

test("whatever a config holds, a size is a finite number or unknown", () => {
  const names = [
    ...Object.keys(LLAMA_8B),
    "layer_types",
    "text_config",
    "vision_config",
    "quantization_config",
    "sliding_window",
    "head_dim",
    "per_layer_config",
  ];
  const changes = fc.dictionary(fc.constantFrom(...names), fc.oneof(fc.nat(), fc.jsonValue({ maxDepth: 2 })), {
    maxKeys: 3,
  });
  fc.assert(
    fc.property(fc.constantFrom(...FAMILY_TYPES), changes, (model_type, changed) => {
      const model = sized({ ...LLAMA_8B, model_type, ...changed });
      for (const value of [model.parameterCount, model.weightBytes, planFor(model, cardNamed("H100"), 1, 100).users])
        expect(value === null || (Number.isFinite(value) && value >= 0)).toBe(true);
    }),
    { seed: 1, numRuns: 300 },
  );
});
