import { describe, expect, test } from "vitest";
import { meanSeries } from "../../src/core/thinning.ts";
import { judgeGrowth } from "../../src/workloads/hardware/growth.ts";
import { FAULT, standinCuda } from "../standins/cuda.ts";
import { box } from "../support/box.ts";
import { lavapipeEnv, TARGETS } from "../support/targets.ts";

const epochs = (bytesAt: (epoch: number) => number) => Array.from({ length: 50 }, (_, epoch) => 2e8 + bytesAt(epoch));

describe("leak", () => {
  test.for([
    ["steady growth", true, (epoch: number) => 8e6 * epoch],
    ["growth in blocks", true, (epoch: number) => 8e6 * Math.floor(epoch / 4)],
    ["growth under noise", true, (epoch: number) => 8e6 * epoch + (epoch % 3) * 4e7],
    ["a warm-up", false, (epoch: number) => 4e7 * Math.min(epoch, 9)],
    ["a pool that grows once", false, (epoch: number) => (epoch > 29 ? 1.6e8 : 0)],
    ["a sawtooth", false, (epoch: number) => (epoch % 4) * 8e7],
  ] as const)("judges %s", ([, leaking, bytesAt]) => {
    expect(judgeGrowth(epochs(bytesAt), 8e7).leaking).toBe(leaking);
  });

  const watched = TARGETS.filter(({ engine }) => ["ort-cpu", "ort-webgpu", "cuda"].includes(engine));
  test.for(watched)("is seen on $engine when it is there, and only then", async ({ engine, device, env }, context) => {
    const { json } = box(env(context));
    const { results } = await json(
      "run",
      "leak",
      "--quick",
      "--engine",
      engine,
      "--device",
      device,
      "--set",
      "retain=0,0.1",
    );
    expect(results.map((result) => result.leak.leaking)).toEqual([false, true]);
    expect(results[1].leak.bytesPerEpoch / 4e6).toBeCloseTo(1, 0);
    expect(results[1].detail.series[0].values).toHaveLength(20);
  });

  test("is seen in a GPU's memory alone", async (context) => {
    const { json } = box(standinCuda(context, { "all.leaks": 1 }).env);
    expect((await json("run", "leak", "--quick")).results[0].leak).toEqual({ leaking: true, bytesPerEpoch: 4e7 });
  });
});

describe("burn", () => {
  test("runs on all its GPUs together, over most of their memory, and follows their speed", async (context) => {
    const { json } = box(standinCuda(context, { "all.totalMib": 512 + 4, "all.reservedMib": 480 }).env);
    const { results } = await json("run", "burn", "--device", "all", "--set", "size=128", "--duration", "1500ms");
    expect(results).toMatchObject([{ status: "ok" }, { status: "ok", group: results[0].group }]);
    expect(results[0].group).not.toBeNull();
    expect(results[0].notes[0]).toMatch(/spread over 3\.[45]\d MiB/);
    expect(results[0].detail.series[0].values.at(-1) / 1e9).toBeCloseTo(1, 3);
    expect(results[0].warnings.join()).not.toMatch(/temperature|other process/);
  });

  test("catches one wrong element in one product, and one that is wrong in all", async (context) => {
    const once = { "gpu0.faultFrom": 10, "gpu0.faultTo": 10 };
    const { json } = box(standinCuda(context, { "all.fault": FAULT.wrong, ...once }).env);
    const { results, exit } = await json("run", "burn", "--quick", "--device", "all");
    expect(results).toMatchObject([{ status: "wrong" }, { status: "wrong" }]);
    expect(results[0].reason).toContain("its first result");
    expect(exit).toBe(1);
  });

  test("has work queued whenever the host is verifying", async (context) => {
    const cuda = standinCuda(context, { "all.logIdle": 1 });
    const [result] = (await box(cuda.env).json("run", "burn", "--quick", "--set", "size=32")).results;
    // Each product is two kernels. The device runs dry for the check before, and next when the burn is over.
    const kernels = 2 * result.burn.products;
    expect(kernels).toBeGreaterThan(100);
    expect([...new Set(cuda.logged("idle"))]).toEqual([0, 2, kernels - 2, kernels]);
    // The stand-in's clock is exact, and the sums would add a thirty-second to it.
    expect(result.flopsPerStep).toBe(2 * 32 ** 3);
    expect(result.flopsPerSecond / 1e9).toBeCloseTo(1, 3);
    expect(result.burn).toMatchObject({ kernel: "library", tensorCores: true, pulses: 0 });
  });

  test("lets the device run dry between pulses", async (context) => {
    const cuda = standinCuda(context, { "all.logIdle": 1 });
    const line = "run burn --quick --set size=32 --set pulse=0.1 --samples 5";
    const [result] = (await box(cuda.env).json(...line.split(" "))).results;
    expect(result.burn.pulses).toBeGreaterThanOrEqual(2);
    expect(new Set(cuda.logged("idle")).size).toBeGreaterThanOrEqual(result.burn.pulses + 2);
  });

  test("needs only the driver with our own kernel, and catches its faults too", async (context) => {
    const faults = { "gpu1.fault": FAULT.wrong, "gpu2.fault": FAULT.idle, "gpu3.ptxLoad": 222, "all.faultFrom": 3 };
    const { json } = box(standinCuda(context, { count: 4, "all.cudaVersion": 11040, ...faults }).env);
    const { results } = await json(..."run burn --quick --device all --set kernel=own --set size=136".split(" "));
    expect(results.map((result) => result.status)).toEqual(["ok", "wrong", "wrong", "skipped"]);
    expect(results[0]).toMatchObject({
      engine: "cuda",
      params: { dtype: "f32" },
      burn: { kernel: "own", tensorCores: false },
    });
    expect(results[0].versions.cublas).toBeUndefined();
    expect(results[0].flopsPerSecond / 1e9).toBeCloseTo(1, 3);
  });

  test("allows for an engine that sums f16 in f16", async (context) => {
    const { json } = box(lavapipeEnv(context));
    const { results } = await json("run", "burn", "--quick", "--device", "software", "--set", "dtype=f16");
    expect(results).toMatchObject([{ status: "ok", correctness: { tolerance: 0.032 } }]);
    expect(results[0].notes.join()).toContain("sums f16 products in f16");
  });

  test("ends a GPU at its temperature limit, and says when it cannot tell", async (context) => {
    const cuda = standinCuda(context, { "gpu1.temperature": -3 });
    const { json, running } = box(cuda.env);
    const ended = json("run", "burn", "--quick", "--device", "0", "--duration", "10m", "--set", "celsius=80");
    await running();
    cuda.set({ "gpu0.temperature": 80 });
    const [hot] = (await ended).results;
    expect(hot).toMatchObject({ status: "failed", reason: expect.stringContaining("limit is 80°C") });
    expect(hot.detail.series[0].values.length).toBeGreaterThan(0);
    const [blind] = (await json("run", "burn", "--quick", "--device", "1")).results;
    expect(blind.warnings).toContainEqual(expect.stringContaining("temperature was unknown"));
  });

  test("keeps a bounded trace of a long run, with its shape", () => {
    const trace = meanSeries();
    for (let sample = 0; sample < 100_000; sample++) trace.add(sample < 50_000 ? 700 : 400);
    expect(trace.values).toHaveLength(Math.ceil(100_000 / 256));
    // Of samples 49,920 to 50,175, the first 80 were fast.
    expect(trace.values[195]).toBeCloseTo((80 * 700 + 176 * 400) / 256, 9);
    expect([trace.values[0], trace.values.at(-1)]).toEqual([700, 400]);
  });
});
