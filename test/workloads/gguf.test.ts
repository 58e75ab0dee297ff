import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { UserError } from "../../src/core/errors.ts";
import { BLOCKS } from "../../src/fit/gguf/header.ts";
import { readGguf } from "../../src/fit/gguf/read.ts";
import { Random } from "../../src/graph/random.ts";
import { findTarget } from "../../src/workloads/targets.ts";
import { standinCuda } from "../standins/cuda.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { tinyGguf } from "../workloads/llm/tiny-gguf.ts";

/** The real llama-bench behind a script, which runs first. */
function wrapped(bin: string, script: string): string {
  const folder = scratch();
  writeFileSync(join(folder, "llama-bench"), `#!/bin/bash\n${script}\nexec '${bin}/llama-bench' "$@"\n`, {
    mode: 0o755,
  });
  return `${folder}:${process.env.PATH}`;
}

test("a file runs through llama-bench, with its counts, and a copy of it compares as the same model", async (context) => {
  const { path, PATH, bin, blocks } = tinyGguf(context);
  expect(BLOCKS).toEqual(blocks);
  const copy = join(scratch(), "sha256-a,b");
  copyFileSync(path, copy);
  const { json } = box({ PATH });
  const { results } = await json("run", path, copy, "--quick");
  const own = execFileSync(join(bin, "llama-bench"), ["-m", path, ..."-p 1 -n 0 -r 1 -o json".split(" ")], {
    stdio: "pipe",
  });
  const [{ model_size, model_n_params }] = JSON.parse(own.toString());
  const ran = { status: "ok", engine: "llama-bench", parameterCount: model_n_params, llm: { weightBytes: model_size } };
  expect(results).toMatchObject([ran, ran]);
  const { llm, correctness } = results[0];
  expect([llm.prefillTokensPerSecond * llm.firstTokenSeconds, correctness]).toEqual([expect.closeTo(16), null]);
  expect((await json("compare", results[0].id, results[1].id)).comparisons).toHaveLength(1);
});

test("a run that stays on the CPU is no GPU result, whatever llama-bench was built with", async (context) => {
  const { path, PATH, bin } = tinyGguf(context);
  const cards = standinCuda(context).env;
  const { json } = box({ ...cards, PATH });
  expect(await json("run", path, "--quick", "--device=0")).toMatchObject({
    exit: 3,
    results: [{ status: "skipped", reason: expect.stringContaining("would run on the CPU") }],
  });
  expect((await json("run", path, "--quick")).results).toMatchObject([{ status: "ok", device: { kind: "cpu" } }]);

  // It lists a card, and then does not use it.
  const claims = `[ "$1" = --list-devices ] && { printf 'Available devices:\\n  CUDA0: A card\\n'; exit; }; set -- "\${@/CUDA0/auto}"`;
  const { results } = await box({ ...cards, PATH: wrapped(bin, claims) }).json("run", path, "--quick", "--device=0");
  expect(results).toMatchObject([{ status: "skipped", reason: expect.stringContaining("kept the model on the CPU") }]);
});

test("a llama-bench that is missing, old or cannot load the model gets one line with the fix", async (context) => {
  const { path, bin, bytes, PATH } = tinyGguf(context);
  const reasonWith = async (PATH: string) => (await box({ PATH }).json("run", path, "--quick")).results[0].reason;
  expect(await reasonWith("/usr/bin:/bin")).toMatch(/^llama-bench: .*not on the PATH\. Install llama.cpp.*$/);
  expect(await reasonWith(wrapped(bin, "set -- --unknown"))).toMatch(/too old.*Install a newer/);
  writeFileSync(path, bytes.toString("latin1").replace("llama", "llamb"), "latin1");
  expect(await reasonWith(PATH)).toMatch(/unknown model architecture: 'llamb'.*newer llama.cpp\.$/);
});

test("a file that is cut anywhere, damaged or something else is refused with the cause", (context) => {
  const { path, bytes } = tinyGguf(context);
  const opening = (content: Buffer | string) => {
    writeFileSync(path, content);
    return () => findTarget(path);
  };
  for (const length of [4, 9, 30, 500, 1500, 100_000, bytes.length - 1])
    expect(opening(bytes.subarray(0, length))).toThrow(/is cut short/);
  expect(opening("")).toThrow(/is empty/);
  expect(opening("version https://git-lfs")).toThrow(/git lfs pull/);
  expect(opening("some text")).toThrow(/is not a GGUF file/);
  expect(opening("GGUF\x09\0\0\0")).toThrow(/version 9/);
  const random = new Random(1);
  for (let round = 0; round < 100; round++) {
    try {
      const at = random.below(2000);
      opening(Buffer.from(bytes).fill(random.below(256), at, at + 1))();
    } catch (error) {
      expect(error).toBeInstanceOf(UserError);
    }
  }
});

test("a model in parts is read whole, and a missing part is named", (context) => {
  const { path, bin } = tinyGguf(context);
  execFileSync(join(bin, "llama-gguf-split"), ["--split-max-tensors", "12", path, path], { stdio: "ignore" });
  const part = (at: number): string => `${path}-0000${at}-of-00002.gguf`;
  expect(readGguf(part(1)).tensors).toHaveLength(readGguf(path).tensors.length);
  expect(() => readGguf(part(2))).toThrow(/Name the first/);
  rmSync(part(2));
  expect(() => readGguf(part(1))).toThrow(`${part(2)} is missing`);
});
