import { expect, test } from "vitest";
import { withSharedDefaults } from "../../src/bench/place/shared-defaults.ts";
import { resultSchema } from "../../src/core/result.ts";
import { speedUpsOf } from "../../src/core/speed-up.ts";
import { describeSpeedUp } from "../../src/text/speed-up.ts";
import { matmul } from "../../src/workloads/kernels/matmul.ts";

function result(kind: string, size: number, median: number, more = {}) {
  return resultSchema.parse({
    id: `${kind}${size}`,
    workload: "add",
    params: { size, rows: size, dtype: "f32" },
    engine: "any",
    status: "ok",
    device: { id: kind, name: kind, kind, index: 0, computeCapability: "9.0" },
    queuedAt: "",
    finishedAt: "",
    seconds: { median, min: median, p95: median, max: median, mean: median },
    ...more,
  });
}
const cpu = [1, 2, 3, 4].map((size) => result("cpu", size, 8));
const words = (results: typeof cpu) => JSON.stringify(speedUpsOf([...cpu, ...results]).map(describeSpeedUp));

test("a GPU wins from the size after its last loss", () => {
  const gpu = [4, 16, 2, 1].map((seconds, at) => result("gpu", at + 1, seconds));
  const points = [2, 0.5, 4, 8].map((speedUp) => ({ speedUp }));
  expect(speedUpsOf([...cpu, ...gpu])).toMatchObject([{ axis: "size", params: { dtype: "f32" }, points, winsFrom: 3 }]);
  expect(words(gpu)).toContain("GPU 0 wins from size=3, and loses at 2");
});

test("other work and a wrong answer get no speed-up, and a software adapter is no GPU", () => {
  expect(words([result("gpu", 1, 1, { params: { size: 1, rows: 1, dtype: "bf16" } })])).toContain(
    "the CPU ran with another dtype",
  );
  expect(words([result("gpu", 1, 1, { status: "wrong" })])).toContain("not compared: its run is wrong");
  expect(words([result("software", 1, 1)])).toContain("the software adapter wins");
});

test("beside the CPU, a GPU gets the CPU's size and dtype", () => {
  const placed = (kind: string, engine: string) => ({
    device: result(kind, 1, 1).device,
    engine,
    skipReason: null,
    warnings: [],
  });
  const [task, gpu] = [{ workload: matmul, given: {}, quick: false }, placed("gpu", "cuda")];
  expect(withSharedDefaults(task, [gpu, placed("cpu", "ort-cpu")]).given).toEqual({ size: 2048, dtype: "f32" });
  expect(withSharedDefaults(task, [gpu])).toBe(task);
});

test("of repeated runs the latest counts, on the CPU as on the GPU", () => {
  const repeats = [result("cpu", 1, 4), result("gpu", 1, 1), result("cpu", 1, 6), result("gpu", 1, 2)];
  expect(speedUpsOf(repeats)[0]?.points).toMatchObject([{ speedUp: 3 }]);
});

test("a speed-up names the CPU's engine", () => {
  const curves = speedUpsOf([result("cpu", 1, 8, { engine: "ort-cpu" }), result("gpu", 1, 1)]);
  expect(curves.map(describeSpeedUp)[0]?.facts[0]?.value).toMatch(/through ort-cpu\)/);
});
