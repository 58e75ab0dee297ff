import fc from "fast-check";
import { expect, test } from "vitest";
import { ascii } from "../../src/core/ascii.ts";
import type { Result } from "../../src/core/result.ts";
import { speedUpsOf } from "../../src/core/speed-up.ts";
import { ResultStore } from "../../src/results/store.ts";
import { speedCharts } from "../../src/text/speed-charts.ts";
import { speedChartLines } from "../../src/ui/figures/speed.ts";
import { widthOf } from "../../src/ui/screen/cells.ts";
import { box } from "../support/box.ts";
import { CPU, gpu, result, SOFTWARE, sweep } from "./results.ts";

const drawn = (results: Result[], width = 100, unicode = true) =>
  speedChartLines(results, width, unicode).map((line) => line.map(({ text }) => text).join(""));

test("bars go right of the CPU's speed when faster and left when slower, and a software adapter is named", () => {
  const text = drawn(sweep()).join("\n");
  const [, long = ""] = /matmul 4096 f32 +GPU 0 H100.* 100× +│(█+)/.exec(text) ?? [];
  const [, short = ""] = /add 512 f32 +GPU 1 H100.* 10\.0× +│(█+)/.exec(text) ?? [];
  expect(long.length / short.length).toBeCloseTo(2, 0);
  expect(text).toMatch(/software adapter \(ort-webgpu\) over ort-cpu +0\.25× ░+│\n/);
  expect(text).toMatch(/say nothing of a GPU.*1 run with no time/s);
});

test("the crossover is marked under the first size at which the GPU wins, and lines have marks of their own", () => {
  const lines = drawn(sweep());
  const axis = lines.findIndex((line) => line.includes("╰"));
  const column = lines[axis]!.indexOf("▲");
  expect(lines[axis + 1]!.slice(column - 1, column + 2)).toBe("256");
  const marks = lines.slice(axis - 13, axis).map((line) => line[column]);
  expect(marks.join("")).toMatch(/^:+o:*x:*$/);
  expect(lines).toContain("o CPU (ort-cpu)");
  expect(lines).toContain("x GPU 0 H100 80GB HBM3 (cuda): GPU 0 wins from size=256, and loses at 64");
});

test("only like is set beside like, and a GPU that always wins has no crossover", () => {
  const unlike = [{ options: { quick: true } }, { machine: { name: "other" } }, { params: { size: 64, dtype: "f16" } }];
  for (const more of unlike) expect(speedCharts([result(CPU, 64, 1), result(gpu(0), 64, 0.1, more)]).bars).toEqual([]);
  const model = (fingerprint: string) => ({ file: { path: "/model.onnx", bytes: 1, fingerprint } });
  const models = [result(CPU, 64, 1, model("aa")), result(gpu(0), 64, 0.1, model("bb"))];
  expect([speedCharts(models).bars, speedUpsOf(models)]).toEqual([[], []]);
  const always = [64, 128].flatMap((size) => [result(CPU, size, 1), result(gpu(0), size, 0.1)]);
  expect(speedCharts(always).sizeCharts[0]?.lines.map(({ crossover }) => crossover)).toEqual([null, null]);
});

test("with nothing to chart it says what to run, and the CPU alone has a line", () => {
  expect(drawn([result(CPU, 64, 1)], 300).join()).toMatch(/^Nothing to chart.*run matmul --device cpu,0/);
  expect(drawn([result(CPU, 64, 1), result(CPU, 128, 2)]).join("\n")).toMatch(/│o.*A speed-up needs/s);
});

test("it fits any width, and ASCII has a stand-in for all that it draws", () => {
  const run = fc.tuple(
    fc.constantFrom(CPU, SOFTWARE, gpu(0), gpu(1)),
    fc.constantFrom(0, 1, 64, 65, 1e9),
    fc.option(fc.double({ min: 1e-9, max: 1e4, noNaN: true })),
  );
  const fits = fc.property(fc.array(run, { maxLength: 20 }), fc.integer({ min: 30, max: 200 }), (runs, width) => {
    const lines = drawn(
      runs.map((each) => result(...each)),
      width,
      false,
    );
    expect(Math.max(...lines.map(widthOf))).toBeLessThanOrEqual(width);
    expect(ascii(lines.join(""))).not.toMatch(/\?|NaN|undefined/);
  });
  fc.assert(fits, { seed: 7, numRuns: 60 });
});

test("chart takes history's filters, and gives its data as JSON", async () => {
  const machine = box();
  for (const each of sweep()) new ResultStore(machine.stateDir).save(each);
  const { bars, sizeCharts } = await machine.json("chart", "--workload", "matmul");
  expect(bars).toMatchObject([{ params: { size: 4096 }, speedUp: 100, device: { index: 0 } }]);
  expect(sizeCharts).toMatchObject([{ axis: "size", lines: [{ crossover: null }, { crossover: 256 }] }]);
  expect((await machine.cli("chart", "--ascii")).stdout).toMatch(/100x +\|#+\n.*-\^-/s);
});

test("every tag is drawn, in bars and in lines", () => {
  const tagged = (tag: string, seconds: number) => [64, 128].map((size) => result(CPU, size, seconds * size, { tag }));
  const text = drawn([...tagged("before", 0.002), ...tagged("after", 0.001)]).join("\n");
  const [, before = "", after = ""] =
    /matmul 64 .*\n.*\nbefore +128 ms, 1 run (█+) *\nafter +64.0 ms, 1 run (█+)/.exec(text) ?? [];
  expect([before.length, after.length]).toEqual([30, 15]);
  expect(text).toMatch(/CPU \(ort-cpu\), before\n.*CPU \(ort-cpu\), after/);
});

test("a sweep over the batch has throughput and memory, its best is marked, and one that failed is named", () => {
  const at = (batch: number, seconds: number | null) =>
    result(gpu(0), 1, seconds, {
      workload: "resnet50",
      params: { batch },
      itemsPerStep: batch,
      itemName: "images",
      memory: { peakGpuBytes: batch * 2 ** 30 },
    });
  const text = drawn([at(32, 0.04), at(1, 0.01), at(8, 0.008), at(64, null)]).join("\n");
  expect(text).toMatch(
    /batch=1 +100 images\/s █+ +1.00? GiB █ *\nbatch=8 best +1,?000 images.*\nbatch=32 +800 .*\nbatch=64 +failed/,
  );
});
