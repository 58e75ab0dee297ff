import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { cpuDevice } from "../../../src/core/device.ts";
import { parseParam, withDefaults } from "../../../src/core/params.ts";
import { unknownHost } from "../../../src/core/unknown.ts";
import { withWeightFile } from "../../../src/engines/onnx/weight-file.ts";
import { Layers } from "../../../src/graph/layers.ts";
import type { Weight } from "../../../src/graph/weights.ts";
import { Tally } from "../../../src/measure/correctness.ts";
import { FileCache } from "../../../src/system/file-cache.ts";
import { findWorkload } from "../../../src/workloads/list.ts";
import { compareFirstSteps } from "../../../src/workloads/trainer.ts";
import { box } from "../../support/box.ts";
import { scratch } from "../../support/cli.ts";
import { until } from "../../support/until.ts";
import { expectIndependentOutputs } from "./match.ts";

const cpu = cpuDevice(unknownHost());
const defaults = (name: string, given = {}, device = cpu, quick = false) =>
  withDefaults(findWorkload(name).params, given, { device, engine: "ort-cpu", quick });
const work = (name: string, given = {}, quick = false) =>
  findWorkload(name).outline(defaults(name, given, cpu, quick)).work;

test.for([
  ["alexnet", 61_100_840, 1.43],
  ["vgg19", 143_667_240, 39.26],
  ["resnet50", 25_557_032, 8.18],
  ["mobilenet-v2", 3_504_872, 0.6],
  ["bert-base", 109_482_240, 22.35],
  ["yolov7-tiny", 6_219_709, 13.7],
  ["unet", 31_031_810, 96.3],
  ["clip-vit-b32", 87_849_216, 8.82],
] as const)("%s has the published parameters and FLOPs", ([name, parameters, gigaflops]) => {
  const { parameterCount, flopsPerStep } = work(name, { batch: 1 });
  expect([parameterCount, work(name, {}, true).parameterCount]).toEqual([parameters, parameters]);
  expect(Math.abs(flopsPerStep! / 1e9 / gigaflops - 1)).toBeLessThan(0.02);
});

test("a training step is about three forward passes", () => {
  expect(work("resnet50", { mode: "train" }).flopsPerStep! / work("resnet50").flopsPerStep!).toBeCloseTo(3, 1);
});

test.for(["vgg19", "bert-base"])("%s has a batch of 64 on a GPU, and 16 on unified memory", (name) => {
  const on = (memoryShared: boolean) => defaults(name, {}, { ...cpu, kind: "gpu", memoryShared }).batch;
  expect([on(false), on(true)]).toEqual([64, 16]);
});

test("a size that a model cannot halve is refused, with the nearest that it can", () => {
  const size = findWorkload("unet").params.find(({ name }) => name === "size")!;
  expect(() => parseParam(size, "250")).toThrow(/a multiple of 16.*size=256/);
});

test("the small models match independent definitions", () => {
  expectIndependentOutputs(["mobilenet-v2", "yolov7-tiny", "resnet50"]);
});

test.for([
  [[1, -2], true],
  [[-1, 2], false],
  [[-2, 1], false],
  [[0, 0], false],
  [[1, Number.NaN], false],
] as const)("a gradient of %j is judged against [1, -2]", ([gradient, passed]) => {
  const step = (values: readonly number[]) => ({ loss: Float64Array.of(2), velocity1: Float64Array.from(values) });
  const tally = new Tally();
  tally.add(compareFirstSteps(step(gradient), step([1, -2]), "bf16", 0.1));
  expect(tally.verdict()?.passed).toBe(passed);
});

function cache(limitBytes: number) {
  const folder = scratch();
  const made: string[] = [];
  const provide = (name: string) =>
    new FileCache(folder, limitBytes).provide(name, 100, () => (made.push(name) ? [Buffer.alloc(100, name)] : []));
  const age = (name: string, hours: number) => utimesSync(join(folder, name), 0, Date.now() / 1000 - 3600 * hours);
  return { folder, made, provide, age };
}

test("a cached file is made once, and again when it is damaged or cut short", () => {
  const { folder, made, provide } = cache(1000);
  provide("a");
  provide("a");
  const whole = readFileSync(join(folder, "a"));
  for (const broken of [Buffer.from(whole).fill(0, 50, 51), whole.subarray(0, 60)]) {
    writeFileSync(join(folder, "a"), broken);
    provide("a");
    expect(readFileSync(join(folder, "a"))).toEqual(whole);
  }
  expect(made).toHaveLength(3);
});

test("the cache keeps to its limit, and drops what a killed writer left", () => {
  const { folder, provide, age } = cache(250);
  for (const name of ["a", "b"]) provide(name);
  writeFileSync(join(folder, "killed.part"), "x");
  for (const name of ["a", "b", "killed.part"]) age(name, 1);
  provide("a");
  provide("c");
  expect(readdirSync(folder).sort()).toEqual(["a", "c"]);
});

test("other weights get another file, and a cache that cannot be written is done without", async () => {
  const weights = (reach: number) => [new Layers("f32", false).weight([4], reach) as Weight];
  const fileOf = (reach: number) =>
    withWeightFile(weights(reach), async ({ folder, name }) => ({
      name,
      size: statSync(join(folder, name)).size,
    }));
  const first = await fileOf(1);
  expect((await fileOf(2)).name).not.toBe(first.name);
  const notAFolder = join(scratch(), "file");
  writeFileSync(notAFolder, "");
  vi.stubEnv("XDG_CACHE_HOME", notAFolder);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await fileOf(1)).toEqual(first);
});

test.for(["is stopped", "loses its runner", "is killed with its runner"])(
  "a job that %s leaves no weights in the temporary folder",
  async (how) => {
    const [temporary, notAFolder] = [scratch(), join(scratch(), "file")];
    writeFileSync(notAFolder, "");
    const { json, processes, untilNothingRuns } = box({ TMPDIR: temporary, XDG_CACHE_HOME: notAFolder });
    const left = () =>
      readdirSync(temporary, { recursive: true, encoding: "utf8" }).filter((name) => name.includes("gpubench"));
    await json("run", "vgg19", "--device", "cpu", "--engine", "ort-cpu", "--detach");
    await until("the weights to be written", () => left().some((name) => name.endsWith(".part")));
    const [runner, job] = ["runner", "job"].map((name) => processes().find(({ program }) => program === name)!.pid);
    if (how === "is stopped") await json("queue", "stop", "all");
    else if (how === "loses its runner") process.kill(runner!, "SIGKILL");
    else {
      // Stopped first, so that neither sees the other go.
      for (const signal of ["SIGSTOP", "SIGKILL"]) for (const pid of [job, runner]) process.kill(pid!, signal);
      await untilNothingRuns();
      expect(left()).not.toEqual([]);
      await json("queue");
    }
    await untilNothingRuns();
    expect(left()).toEqual([]);
  },
);
