import { mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { UserError } from "../../../src/core/errors.ts";
import type { Device } from "../../../src/core/job.ts";
import { withDefaults } from "../../../src/core/params.ts";
import { loadOrt } from "../../../src/engines/onnx/runtime.ts";
import { axesOf } from "../../../src/workloads/onnx-file/axes.ts";
import { LIMITS, readModel } from "../../../src/workloads/onnx-file/read.ts";
import { fileWorkload } from "../../../src/workloads/onnx-file/workload.ts";
import { scratch } from "../../support/cli.ts";
import { bytesOf, external, F32, I64, input, linear, STRING, save, weight } from "./models.ts";

test.each([
  ["", /is empty/],
  ["version https://git-lfs.github.com/spec/v1\noid sha256:0\n", /Git LFS pointer.*git lfs pull/],
  ["<!DOCTYPE html>", /web page/],
  ["PK\x03\x04archive/data.pkl", /PyTorch checkpoint/],
  ["plain words", /is not an ONNX model/],
  [bytesOf(linear(), { opset: 99 }), /needs opset 99/],
  [bytesOf(linear(), { irVersion: 99 }), /IR version 99/],
  [{ input: [input("text", STRING, [1])] }, /"text" of type string/],
  [linear(external("w", [8, 4], "w.bin")), /lacks its weight file "w.bin"/],
  [linear(external("w", [8, 4], "../w.bin")), /own folder/],
  [linear(external("w", [8, 4], "/w.bin")), /own folder/],
])("bad file %# is refused by name", (content, cause) => {
  const path = save(content);
  expect(() => readModel(path)).toThrow(cause);
  expect(() => readModel(path)).toThrow(path);
});

test("a file cut anywhere is called cut short, and a damaged one never crashes the reader", () => {
  const [whole, folder] = [bytesOf(linear()), scratch()];
  for (let length = 1; length < whole.length; length++)
    expect(() => readModel(save(whole.subarray(0, length), folder))).toThrow("is cut short");
  const damage = fc.property(fc.nat(whole.length - 1), fc.nat(255), (at, byte) => {
    try {
      axesOf(readModel(save(whole.with(at, byte), folder)));
    } catch (error) {
      expect(error).toBeInstanceOf(UserError);
    }
  });
  fc.assert(damage, { seed: 1, numRuns: 500 });
});

test("the limits are those of the runtime that ships", async () => {
  const load = (versions: object) =>
    loadOrt("cpu").InferenceSession.create(bytesOf(linear(), versions), { logSeverityLevel: 4 });
  await load(LIMITS);
  await expect(load({ opset: LIMITS.opset + 1 })).rejects.toThrow(/opset/);
  await expect(load({ irVersion: LIMITS.irVersion + 1 })).rejects.toThrow(/IR version/);
});

test("weights may be linked as in the Hugging Face cache, but not out of the folder, nor be short", () => {
  const root = scratch();
  const [blobs, snapshot] = [join(root, "blobs"), join(root, "snapshot")];
  for (const folder of [blobs, snapshot]) mkdirSync(folder);
  const path = save(linear(external("w", [8, 4], "w.bin")), snapshot);
  writeFileSync(join(blobs, "2"), weight("w", [8, 4]).rawData);
  symlinkSync("../blobs/2", join(snapshot, "w.bin"));
  expect(() => readModel(path)).toThrow(/links to .*own folder/);
  renameSync(path, join(blobs, "1"));
  symlinkSync("../blobs/1", path);
  expect(readModel(path).file.path).toBe(path);
  writeFileSync(join(blobs, "2"), "short");
  expect(() => readModel(path)).toThrow(/"w.bin" that is cut short/);
});

test("the fingerprint follows the weights and not the place", () => {
  const of = (phase: number) => readModel(save(linear(weight("w", [8, 4], phase)))).file.fingerprint;
  expect(of(0)).toBe(of(0));
  expect(of(0)).not.toBe(of(1));
});

function shapes(inputs: ReturnType<typeof input>[], given = {}): string[] {
  const model = readModel(save({ input: inputs, initializer: [weight("listed", [2])] }));
  const axes = axesOf(model);
  const params = withDefaults(axes.params, given, { device: {} as Device, engine: "", quick: false });
  return model.inputs.map((each) => axes.shapeOf(each, params).join("x"));
}

test("dynamic axes get the sizes that their kind of model is run at", () => {
  expect(shapes([input("pixel_values", F32, ["batch_size", "num_channels", "height", "width"])])).toEqual([
    "1x3x224x224",
  ]);
  expect(shapes([input("image", F32, ["unk__1", "unk__2", "unk__3", 3]), input("listed", F32, [2])])).toEqual([
    "1x224x224x3",
  ]);
  const unnamed = [input("ids", I64, [null, null]), input("mask", I64, [null, null]), input("scale", F32, [])];
  expect(shapes(unnamed, { batch: 2, "ids.1": 9 })).toEqual(["2x9", "2x9", ""]);
  for (const total of ["past_sequence_length + 1", "past_sequence_length + sequence_length", "total_sequence_length"]) {
    const decoder = [
      input("input_ids", I64, ["batch_size", "sequence_length"]),
      input("attention_mask", I64, ["batch_size", total]),
      input("past_key_values.0.key", F32, ["batch_size", 2, "past_sequence_length", 4]),
    ];
    expect(shapes(decoder)).toEqual(["1x1", "1x129", "1x2x128x4"]);
    expect(shapes(decoder, { sequence_length: 5, past_sequence_length: 0 })).toEqual(["1x5", "1x5", "1x2x0x4"]);
  }
});

test("an axis that is a formula is never the batch, and one over an unnamed axis is a size of its own", () => {
  const { outline, params } = fileWorkload(save({ input: [input("x", F32, ["2*k", 3]), input("y", F32, ["k"])] }));
  const values = withDefaults(params, {}, { device: {} as Device, engine: "", quick: false });
  expect(outline(values).work).toEqual({ headline: "time" });
  expect(shapes([input("x", F32, [1, "unk__1"]), input("y", F32, [1, "unk__1+1"])])).toEqual(["1x128", "1x128"]);
});
