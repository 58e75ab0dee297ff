import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { workKey } from "../../src/core/pairing.ts";
import { Random } from "../../src/graph/random.ts";
import { Tally } from "../../src/measure/correctness.ts";
import { compareOutputs, sampleOutputs } from "../../src/workloads/onnx-file/outputs.ts";
import { readModel } from "../../src/workloads/onnx-file/read.ts";
import { box, ENDLESS } from "../support/box.ts";
import { cli, scratch } from "../support/cli.ts";
import { lavapipeEnv } from "../support/targets.ts";
import { BOOL, F16, F32, F64, I64, input, linear, node, run, save, U8, weight } from "../workloads/onnx-file/models.ts";

test("a file runs with valid inputs of every type, counts its FLOPs, and runs again from history", async () => {
  const path = save({
    input: [
      input("input_ids", I64, ["batch_size", "sequence"]),
      input("attention_mask", BOOL, ["batch_size", "sequence", 1]),
      input("pixels", U8, [8]),
      input("scale", F16, []),
    ],
    initializer: [weight("table", [5, 8]), weight("w", [8, 4])],
    node: [
      node("Gather", ["table", "input_ids"], "words"),
      ...["attention_mask", "pixels", "scale"].map((name) => node("Cast", [name], `${name}.f`, { to: F32 })),
      node("Sum", ["words", "pixels.f", "scale.f"], "sum"),
      node("Div", ["sum", "attention_mask.f"], "masked"),
      node("MatMul", ["masked", "w"], "y"),
    ],
  });
  const state = scratch();
  const { result } = await run([path, "--set", "batch=3", "--set", "sequence=7"], {}, state);
  expect(result).toMatchObject({
    status: "ok",
    workload: "model.onnx",
    file: { path },
    params: { batch_size: 3, sequence: 7 },
    flopsPerStep: 2 * 3 * 7 * 8 * 4,
    correctness: null,
  });
  expect(result.model?.inputs[0]).toMatchObject({ shape: [3, 7], values: "random 0 to 4" });
  expect(result.warnings.join()).not.toMatch(/NaN/);
  const again = await cli(["history", "rerun", result.id, "--state-dir", state]);
  expect(again.stdout).toMatch(/batch_size=3 sequence=7.*Slowest ops.* on cpu/s);
  const other = { ...result, file: readModel(save(linear())).file };
  expect(workKey(other)).not.toBe(workKey(result));
});

test("mistakes are refused before anything is queued, and other engines are skipped", async () => {
  const path = save(linear());
  expect(await run([path, "--set", "batch_sise=2"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('"batch_size"'),
  });
  expect(await run([save("words")])).toMatchObject({ status: 2, stderr: expect.stringMatching(/^.*not an ONNX.*\n$/) });
  expect((await run([path, "--engine", "torch"])).result.reason).toMatch(/torch cannot run an ONNX file/);
});

test("a failure names the inputs, and outputs that are not finite are said", async () => {
  const failing = save({ ...linear(), input: [input("x", F32, ["batch", "features"])] });
  const nan = save({ input: [input("x", F32, [4])], node: [node("Neg", ["x"], "n"), node("Log", ["n"], "y")] });
  const [failed, passed] = (await run([failing, nan, "--set", "features=16"])).results;
  expect(failed?.reason).toMatch(/MatMul.*x float32 1×16 \(random 0 to 1\)/);
  expect(failed?.reason).not.toContain("onnxruntime_src");
  expect(passed).toMatchObject({ status: "ok", flopsPerStep: null });
  expect(passed?.warnings.join()).toMatch(/NaN or infinite values, in y/);
});

test("sizes that a model refuses give way to likely ones, which are said and stored, and never a size that was set", async () => {
  const axis = (name: string, value: bigint) => ({ name, dataType: I64, dims: [1n], int64Data: [value] });
  const streaming = (state: string) =>
    save({
      input: [input("chunk", F32, [null, null]), input(state, F32, [2, null, 4])],
      initializer: [axis("one", 1n), axis("zero", 0n), weight("w", [300, 4])],
      node: [
        node("MatMul", ["chunk", "w"], "heard"),
        node("Unsqueeze", ["heard", "zero"], "row"),
        node("Concat", [state, "row"], "y", { axis: 0 }),
      ],
    });
  const { results } = await run([streaming("state"), streaming("carried"), "--set", "batch=3"]);
  expect(results.map(({ model }) => model?.inputs.map(({ shape }) => shape.join("×")))).toEqual([
    ["3×300", "2×3×4"],
    ["3×300", "2×3×4"],
  ]);
  expect(results.map(({ params }) => params)).toEqual([
    { batch: 3, "chunk.1": 300 },
    { batch: 3, "chunk.1": 300, "carried.1": 3 },
  ]);
  expect(results[0]?.notes.join()).toContain("refused chunk.1=16, so it ran with chunk.1=300");
  const { result } = await run([streaming("state"), "--set", "chunk.1=299"]);
  expect(result).toMatchObject({ status: "failed", reason: expect.stringMatching(/1×299.*also refused \d+ other/) });
});

test("on WebGPU an op on the CPU is a warning, and a model wholly there fails", async (context) => {
  const partly = save({
    ...linear(),
    node: [node("MatMul", ["x", "w"], "p"), node("Hardmax", ["p"], "h"), node("Add", ["p", "h"], "y")],
  });
  const wholly = save({ input: [input("x", F64, [4, 4])], node: [node("MatMul", ["x", "x"], "y")] });
  const { results } = await run([partly, wholly, "--set", "batch=4", "--device", "software"], lavapipeEnv(context));
  expect(results[0]).toMatchObject({
    status: "ok",
    flopsPerStep: 256,
    correctness: { against: "ort-cpu", passed: true },
  });
  expect(results[0]?.warnings.join()).toMatch(/ran on the CPU, for .*%.*: Hardmax/);
  expect(results[0]?.model?.ops).toContainEqual(
    expect.objectContaining({ op: "MatMul", provider: "webgpu", seconds: expect.any(Number) }),
  );
  expect(results[1]).toMatchObject({ status: "failed", reason: expect.stringContaining("whole model ran on the CPU") });
});

test.each([
  [[1, 2.0001], false],
  [[1, 2.1], true],
  [[1, Number.NaN], true],
  [[1], true],
])("against a reference of 1 and 2, is %j wrong? %s", (values, wrong) => {
  const outputs = (list: number[]) => ({
    y: { type: "float32" as const, shape: [list.length], data: Float32Array.from(list) },
  });
  const reference = sampleOutputs(outputs([1, 2]), new Random(1));
  const tally = new Tally();
  tally.add(compareOutputs(outputs(values), reference, readModel(save(linear())).structure, 2e-3).comparisons);
  expect(tally.wrong).toBe(wrong);
});

test("a file that changes or goes while it waits fails its own job and no other", async () => {
  const machine = box();
  const paths = [save(linear()), save(linear()), save(linear())] as const;
  await machine.cli("run", ...ENDLESS, "--detach");
  await machine.cli("run", ...paths, "--quick", "--detach");
  rmSync(paths[0]);
  save(linear(weight("w", [8, 4], 1)), dirname(paths[1]));
  await machine.cli("queue", "stop", (await machine.running()).id);
  await machine.cli("queue", "wait");
  expect((await machine.json("history")).results.slice(1)).toMatchObject([
    { status: "failed", reason: expect.stringContaining("does not exist") },
    { status: "failed", reason: expect.stringContaining("has changed since") },
    { status: "ok" },
  ]);
});
