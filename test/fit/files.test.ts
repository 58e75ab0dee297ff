import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { GIB } from "../../src/core/units.ts";
import { findModel } from "../../src/fit/find-model.ts";
import { ggufCache, isEncoder, modelFromGguf } from "../../src/fit/gguf/model.ts";
import { bytesPerToken, bytesPerUser } from "../../src/fit/kv-cache.ts";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { tinyConfig } from "../workloads/llm/configs.ts";

const INDEX = "model.safetensors.index.json";
const shard = (at: number): string => `model-0000${at}-of-00002.safetensors`;

/** Its tensor is a hole in the file, and takes no disk. */
function writeShard(path: string, name: string, dtype: string, shape: number[], bytes: number): void {
  const header = Buffer.from(
    JSON.stringify({ __metadata__: { format: "pt" }, [name]: { dtype, shape, data_offsets: [0, bytes] } }),
  );
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(header.length));
  writeFileSync(path, Buffer.concat([length, header]));
  truncateSync(path, 8 + header.length + bytes);
}

function sharded(rows = 1000, config: object = {}): string {
  const folder = join(tinyConfig(config), "..");
  writeShard(join(folder, shard(1)), "a.weight", "BF16", [rows, 1024], rows * 2048);
  writeShard(join(folder, shard(2)), "b.weight", "F8_E4M3", [10, 10], 100);
  writeFileSync(join(folder, INDEX), JSON.stringify({ weight_map: { "a.weight": shard(1), "b.weight": shard(2) } }));
  return folder;
}

const SHARDED = { source: "safetensors", parameterCount: 1_024_100, weightBytes: 2_048_100 };

test("a folder's weights are its headers', whatever the architecture, and a second copy of them is not added", async () => {
  const folder = sharded(5 * 2 ** 19, { model_type: "brand_new" });
  writeShard(join(folder, "consolidated.safetensors"), "a", "F32", [1], 4);
  expect(await findModel(folder, {})).toMatchObject({
    weightBytes: 5 * GIB + 100,
    cache: null,
    notes: [expect.stringMatching(/KV cache is unknown.*brand_new/)],
  });
  expect(await findModel(join(folder, "consolidated.safetensors"), {})).toMatchObject({
    weightBytes: 4,
    loadedBytes: 2,
  });
});

test("missing, cut and unfetched shards are named, and the config still serves alone", async () => {
  const folder = sharded();
  truncateSync(join(folder, shard(1)), 5000);
  await expect(findModel(folder, {})).rejects.toThrow(/damaged or cut short.*model-00001-of-00002/);
  writeFileSync(join(folder, shard(1)), "version https://git-lfs.github.com/spec/v1\n");
  await expect(findModel(folder, {})).rejects.toThrow(/git lfs pull/);
  rmSync(join(folder, shard(1)));
  await expect(findModel(folder, {})).rejects.toThrow(`lacks 1 of its 2 shards: ${shard(1)}.`);
  expect(await findModel(join(folder, "config.json"), {})).toMatchObject({ source: "config", parameterCount: 87_360 });
});

test("a config reads as Notepad and Python write it, and anything else is refused", async () => {
  const path = tinyConfig();
  const text = readFileSync(path, "utf8").replace("{", '{"limit": [0, Infinity],\r\n');
  for (const encoding of ["utf8", "utf16le"] as const) {
    writeFileSync(path, `\ufeff${text}`, encoding);
    expect((await findModel(path, {})).parameterCount).toBe(87_360);
  }
  for (const [content, words] of [
    ["", /not a JSON object/],
    ["[]", /not a JSON object/],
    ["{}", /no model_type/],
    [" ".repeat(17 * 2 ** 20), /over 16 MiB/],
  ] as const) {
    writeFileSync(path, content);
    await expect(findModel(path, {})).rejects.toThrow(words);
  }
  await expect(findModel(scratch(), {})).rejects.toThrow(/has no config.json, safetensors or GGUF/);
  for (const name of ["nothing", "./a/b", "a/config.json", "/a/b", ""])
    await expect(findModel(name, {})).rejects.toThrow(/does not exist, and is no Hub id/);
});

async function listen(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Like the real one, it has its weights on another host. `org/gated` wants the token. */
async function hub(folder: string, files: string[] = [], ranges = true) {
  const seen = { tokensAtCdn: 0, bytes: 0, requests: 0 };
  const send: RequestListener = ({ url, headers }, response) => {
    const bytes = readFileSync(join(folder, url!.split("/").at(-1)!));
    const [, from, to] = (/(\d+)-(\d+)/.exec((ranges && headers.range) || "") ?? []).map(Number);
    const part = to === undefined ? bytes : bytes.subarray(from, to + 1);
    seen.bytes += part.length;
    const range = to === undefined ? {} : { "content-range": `bytes ${from}-${to}/${bytes.length}` };
    response.writeHead(to === undefined ? 200 : 206, { etag: "e", "content-length": part.length, ...range }).end(part);
  };
  const cdn = await listen((request, response) => {
    if (request.headers.authorization) seen.tokensAtCdn++;
    send(request, response);
  });
  const endpoint = await listen((request, response) => {
    seen.requests++;
    const [path, name] = [request.url!, request.url!.split("/").at(-1)!];
    const refuse = (status: number, code: string) => response.writeHead(status, { "x-error-code": code }).end();
    if (path.includes("org/missing")) return refuse(401, "RepoNotFound");
    if (path.includes("org/down")) return refuse(503, "");
    if (path.includes("org/gated") && request.headers.authorization !== "Bearer secret")
      return refuse(401, "GatedRepo");
    if (path.includes("/tree/"))
      return response.end(JSON.stringify(files.map((each) => ({ type: "file", path: each }))));
    if (!existsSync(join(folder, name))) return refuse(404, "EntryNotFound");
    return name.endsWith(".json")
      ? send(request, response)
      : response.writeHead(302, { location: `${cdn}/${name}` }).end();
  });
  const cache = scratch();
  vi.stubEnv("HF_HUB_CACHE", cache);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { seen, cache, env: { HF_ENDPOINT: `${endpoint}/`, HF_HOME: cache } };
}

test("a Hub model is sized without its weights, and the token goes to the Hub alone", async () => {
  const { env, seen, cache } = await hub(sharded());
  await expect(findModel("org/gated", env)).rejects.toThrow(/org\/gated is gated. Accept its terms.*set HF_TOKEN/);
  await expect(findModel("org/missing", env)).rejects.toThrow(/no such model/);
  await expect(findModel("org/down", env)).rejects.toThrow(/answered 503/);
  expect(await findModel("org/gated", { ...env, HF_TOKEN: "secret" })).toMatchObject(SHARDED);
  writeFileSync(join(cache, "token"), "secret\n");
  expect(await findModel("org/gated", env)).toMatchObject(SHARDED);
  expect([seen.tokensAtCdn, seen.bytes < 300_000]).toEqual([0, true]);
  expect(await findModel("org/model", (await hub(sharded(), [], false)).env)).toMatchObject(SHARDED);
});

test("the cache serves without the network, and offline mode asks nothing", async () => {
  const folder = sharded();
  const { env, seen, cache } = await hub(folder);
  const offline = { ...env, HF_HUB_OFFLINE: "1" };
  await expect(findModel("org/model", offline)).rejects.toThrow(
    /not in the Hugging Face cache, and offline mode is on/,
  );
  const root = join(cache, "models--org--model");
  cpSync(folder, join(root, "snapshots/abc"), { recursive: true });
  mkdirSync(join(root, "refs"));
  writeFileSync(join(root, "refs/main"), "abc");
  expect(await findModel("org/model", env)).toMatchObject(SHARDED);
  rmSync(join(root, "snapshots/abc", shard(2)));
  await expect(findModel("org/model", offline)).rejects.toThrow(shard(2));
  expect(seen.requests).toBe(0);
  expect(await findModel("org/model", env)).toMatchObject(SHARDED);
});

test("a GGUF file has one size here and on the Hub, and an encoder's is not run", async (context) => {
  const folder = scratch();
  const names = ["chat-F32.gguf", "chat-Q4_K_M.gguf"];
  const path = join(folder, names[0]!);
  execFileSync(need(context, "torch"), [join(import.meta.dirname, "../serving/make_chat_gguf.py"), path]);
  const local = await findModel(path, {});
  // As llama-server gives them.
  expect([local.parameterCount, local.weightBytes, bytesPerToken(local.cache!)]).toEqual([200_512, 802_048, 256]);
  const { env } = await hub(folder, [...names, "mmproj-F32.gguf"]);
  expect(await findModel("org/chat:f32", env)).toEqual(local);
  await expect(findModel("org/chat", env)).rejects.toThrow(`org/chat/FILE.gguf: ${names.join(", ")}.`);
  writeFileSync(path, readFileSync(path, "latin1").replace("llama", "xbert"), "latin1");
  expect(await box().cli("run", path, "--quick")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("has no decode speed"),
  });
});

test("a GGUF file's cache follows its windows, its latent attention and its recurrent layers", () => {
  const model = (
    architecture: string,
    more: Record<string, number | number[]>,
    kinds = Array(6).fill("attn_output.weight"),
  ) => {
    const own = {
      block_count: 6,
      embedding_length: 64,
      "attention.head_count": 4,
      "attention.head_count_kv": 2,
      ...more,
    };
    const settings = Object.fromEntries(Object.entries(own).map(([name, value]) => [`${architecture}.${name}`, value]));
    return {
      settings: { "general.architecture": architecture, ...settings },
      tensors: kinds.map((kind, at) => ({ name: `blk.${at}.${kind}`, elements: 1, bytes: 1 })),
    };
  };
  const gemma = ggufCache(model("gemma3", { "attention.sliding_window": 8 }));
  expect([bytesPerToken(gemma), bytesPerUser(gemma, 100, 1)]).toEqual([128, 128 * (100 + 5 * 8)]);
  const latent = { "attention.kv_lora_rank": 512, "attention.key_length_mla": 192, "rope.dimension_count": 64 };
  expect(bytesPerToken(ggufCache(model("deepseek2", latent)))).toBe(6 * 1152);
  const hybrid = ggufCache(
    model("qwen35", { "ssm.inner_size": 8, "ssm.state_size": 4, "ssm.conv_kernel": 1 }, [
      "ssm_out",
      "attn_output.weight",
    ]),
  );
  expect([bytesPerToken(hybrid), hybrid.stateBytes]).toEqual([128, 128]);
  expect(modelFromGguf(model("new", { "attention.sliding_window": 8 })).cache).toBeNull();
  expect(
    [model("qwen3", { pooling_type: 3 }), model("x", { "attention.causal": 0 }), model("qwen3", {})].map(isEncoder),
  ).toEqual([true, true, false]);
});

test("fit answers for this machine's cards, or a named one", async (context) => {
  const { json, cli } = gpuBox(context, { count: 2 });
  const big = {
    num_hidden_layers: 80,
    hidden_size: 8192,
    num_attention_heads: 64,
    num_key_value_heads: 8,
    intermediate_size: 28_672,
  };
  const path = tinyConfig({ ...big, vocab_size: 128_256 });
  expect(await json("fit", path, "--context=4096")).toMatchObject({
    ...{
      schema: 1,
      parameterCount: 70_553_706_496,
      weightBytes: 141_107_412_992,
      kvBytesPerToken: 327_680,
      card: { count: 2 },
    },
    plans: [
      { gpus: 1, fits: false, users: 0 },
      { gpus: 2, fits: true },
      { gpus: 4, fits: true },
      { gpus: 8, fits: true },
    ],
  });
  expect((await cli("fit", path, "--context=100000")).stdout).toMatch(/^It takes 4 × H100.*, and this machine has 2\./);
  expect((await cli("fit", path, "--card=L4", "--gpus=2")).stdout).toMatch(/^It does not fit on 2 × L4/);
  expect(await cli("fit", path, "--gpus=3")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("64 heads cannot be split over 3"),
  });
  expect(await box().json("fit", path)).toMatchObject({
    exit: 0,
    card: null,
    plans: expect.arrayContaining([expect.objectContaining({ fits: null })]),
  });
});
