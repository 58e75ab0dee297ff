// ort-cpu works in blocks, lanes and tiles only above some size, which --quick does not reach.
import { expect, test } from "vitest";
import { cpuDevice } from "../../src/core/device.ts";
import { unknownHost } from "../../src/core/unknown.ts";
import { open } from "../../src/engines/onnx/cpu.ts";
import { uploadAll } from "../../src/graph/backend.ts";
import { everyIndex, fromValues, type HostTensor } from "../../src/graph/host-tensor.ts";
import { add, gram, input, inverse, mul, scatterAdd } from "../../src/graph/ops.ts";
import { Random } from "../../src/graph/random.ts";
import { elementCount, type Tensor } from "../../src/graph/tensor.ts";
import { box } from "../support/box.ts";

/** The largest difference from the same graph run op by op, relative to the largest value. */
async function difference(y: Tensor, data: Record<string, HostTensor>, threads: number): Promise<number> {
  const backend = await open(cpuDevice(unknownHost()), { threads });
  const run = { inputs: await uploadAll(backend, data), repeats: 2, read: { y: everyIndex(elementCount(y.shape)) } };
  const all: Float64Array[] = [];
  for (const oneByOne of [false, true]) {
    const program = await backend.compile({ y }, { oneByOne });
    all.push((await program.run(run)).values.y!);
    await program.free();
  }
  const largest = (values: Float64Array) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return largest(all[0]!.map((value, at) => value - all[1]![at]!)) / largest(all[1]!);
}

const random = new Random(1);

test.for([
  [1, "f64", 1e-13],
  [3, "f32", 1e-5],
] as const)("on %i threads, uneven blocks in %s give what whole ops do", async ([threads, dtype, limit]) => {
  const x = random.uniform([6001, 301], dtype);
  expect(await difference(gram(input("x", x.shape, dtype)), { x }, threads)).toBeLessThan(limit);

  const a = random.uniform([301, 301], dtype, -0.1, 0.1);
  for (let at = 0; at < a.data.length; at += 302) a.data[at]! += 5;
  const inverted = inverse(input("a", a.shape, dtype), [2, 8], { definite: true });
  expect(await difference(inverted, { a }, threads)).toBeLessThan(limit);

  const c = random.uniform([317, 311], dtype, -0.2, 0.2);
  const start = input("c", c.shape, dtype);
  const chain = Array.from({ length: 20 }).reduce<Tensor>((z) => add(mul(mul(z, z), 0.5), start), start);
  expect(await difference(chain, { c }, threads)).toBe(0);
});

test("a result names its method, and counts the arithmetic that was done", async () => {
  const run = async (workload: string, ...sets: string[]) =>
    (await box().json("run", workload, "--quick", "--engine=ort-cpu", ...sets.map((each) => `--set=${each}`)))
      .results[0];
  const fit = await run("ols-fit", "rows=4000", "cols=256");
  expect(fit.notes.join()).toMatch(/one triangle.*Schur/);
  // Three of XᵀX's four blocks, the inverse, and two products with a vector.
  expect(fit.flopsPerStep / (3 * 2 * 4000 * 128 ** 2 + 2 * 256 ** 3 + 4 * 4000 * 256)).toBeCloseTo(1, 2);
  expect(fit.flopsPerSecond * fit.seconds.median).toBeCloseTo(fit.flopsPerStep, -1);
  expect((await run("mandelbrot", "size=256")).notes.join()).toContain("a tile");
  expect((await run("bincount", "rows=30011", "bins=30")).notes.join()).toContain("bins of its own");
  expect((await run("inverse", "size=96")).notes).toEqual([]);
});

test.for([600_000, 600_011])("no update is lost when several threads add %i values to three bins", async (count) => {
  const backend = await open(cpuDevice(unknownHost()), { threads: 4 });
  const indices = fromValues(
    Array.from({ length: count }, (_, at) => Math.min(2, at % 1000)),
    [count, 1],
    "i32",
  );
  const data = {
    table: fromValues([1, 2, 3], [3], "f32"),
    indices,
    ones: fromValues(Array(count).fill(1), [count], "f32"),
  };
  const sums = scatterAdd(
    input("table", [3], "f32"),
    input("indices", [count, 1], "i32"),
    input("ones", [count], "f32"),
  );
  const program = await backend.compile({ sums });
  const { values } = await program.run({
    inputs: await uploadAll(backend, data),
    repeats: 3,
    read: { sums: everyIndex(3) },
  });
  const rounds = Math.ceil(count / 1000);
  expect([...values.sums!]).toEqual([1 + rounds, 2 + rounds, 3 + count - 2 * rounds]);
  await program.free();
});
