import { describe, expect, test } from "vitest";
import { MODELS } from "../../src/workloads/models/list.ts";
import { box } from "../support/box.ts";
import { need } from "../support/extras.ts";
import { sampled } from "../support/matrix.ts";
import { MODEL_TARGETS } from "../support/targets.ts";
import { expectIndependentOutputs } from "../workloads/models/match.ts";

const RUNS = [
  ...MODELS.map(({ name }) => [name, "--set", "mode=infer"]),
  ...MODELS.filter(({ trains }) => trains).map(({ name }) => [name, "--set", "mode=train"]),
  ["train-mnist"],
  ["train-cifar"],
];
/** A software adapter takes minutes over the large ones. */
const SLOW_IN_SOFTWARE = /^(vgg19|unet|alexnet|bert-base) .*train|^train-cifar/;

test("every model matches an independent definition", () => {
  expectIndependentOutputs(sampled(MODELS, 4).map(({ name }) => name));
});

describe.for(MODEL_TARGETS)("$engine", (target) => {
  const runs = RUNS.map((run) => run.join(" ")).filter(
    (run) => target.kind !== "software" || !SLOW_IN_SOFTWARE.test(run),
  );
  const place = MODEL_TARGETS.indexOf(target);
  test.for(sampled(runs, 16, place + 8 * (place % 2)))("%s", async (run, context) => {
    const short = run.startsWith("train-") ? [] : ["--samples", "1", "--warmup", "0"];
    const args = [...run.split(" "), "--quick", ...short, "--engine", target.engine, "--device", target.device];
    const [result] = (await box(target.env(context)).json("run", ...args)).results;
    expect(result).toMatchObject({ status: "ok", reason: null });
    if (target.engine !== "ort-cpu") expect(result.correctness.passed).toBe(true);
    if (run.includes("train")) expect(result.training.lastLoss).toBeLessThan(result.training.firstLoss);
    expect(result.memory.peakProcessBytes).toBeLessThan(6e9);
  });
});

test.for(sampled(["infer", "train"], 2))("bf16 passes the check on torch, in %s mode", async (mode, context) => {
  const set = ["--set", "dtype=bf16", "--set", `mode=${mode}`];
  const { json } = box({ GPUBENCH_TUI_PYTHON: need(context, "torch") });
  const { results } = await json("run", "resnet50", "--quick", "--samples", "1", "--engine", "torch", ...set);
  expect(results).toMatchObject([{ status: "ok", reason: null, correctness: { passed: true } }]);
});

test("train-mnist reaches 85% on Fashion-MNIST with its defaults", async (context) => {
  const [result] = (await box().json("run", "train-mnist", "--data", need(context, "fashionMnist"))).results;
  expect(result).toMatchObject({ status: "ok", training: { data: "mnist-idx" } });
  expect(result.training.accuracy).toBeGreaterThanOrEqual(0.85);
});
