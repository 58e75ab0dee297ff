import { appendFileSync, mkdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GIB, KIB, MIB } from "../../src/core/units.ts";
import { readModel } from "../../src/workloads/onnx-file/read.ts";
import { scratch } from "../support/cli.ts";
import { external, F32, input, node, run, save } from "../workloads/onnx-file/models.ts";

const SIDE = 8192;
const LAYERS = 9;

test("a model over 2 GiB in a Hugging Face cache is planned without its weights, and runs", async () => {
  const root = scratch();
  const [blobs, snapshot] = [join(root, "blobs"), join(root, "snapshots/main")];
  for (const folder of [blobs, snapshot]) mkdirSync(folder, { recursive: true });
  const row = new Float32Array(SIDE * 128).fill(1 / SIDE);
  for (let part = 0; part < (LAYERS * SIDE) / 128; part++) appendFileSync(join(blobs, "2"), row);
  const layers = Array.from({ length: LAYERS }, (_, at) => at);
  const path = save(
    {
      input: [input("h0", F32, ["batch", SIDE])],
      initializer: layers.map((at) => external(`w${at}`, [SIDE, SIDE], "model.onnx_data", at * SIDE * SIDE * 4)),
      node: layers.map((at) => node("MatMul", [`h${at}`, `w${at}`], at === LAYERS - 1 ? "y" : `h${at + 1}`)),
    },
    snapshot,
  );
  renameSync(path, join(blobs, "1"));
  symlinkSync("../../blobs/1", path);
  symlinkSync("../../blobs/2", join(snapshot, "model.onnx_data"));

  const before = process.resourceUsage().maxRSS;
  expect(readModel(path).file.bytes).toBeGreaterThan(2 * GIB);
  expect((process.resourceUsage().maxRSS - before) * KIB).toBeLessThan(50 * MIB);
  expect((await run([path])).result).toMatchObject({ status: "ok", flopsPerStep: 2 * LAYERS * SIDE ** 2 });
});
