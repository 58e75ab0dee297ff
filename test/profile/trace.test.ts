import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { diagnoseTrace } from "../../src/profile/trace/diagnose.ts";
import { isSinglePrecision, usesTensorCores } from "../../src/profile/trace/kernel-names.ts";
import { streamEvents } from "../../src/profile/trace/stream.ts";
import { readTrace } from "../../src/profile/trace/trace.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { captures } from "../support/extras.ts";
import { event, launched } from "./trace-events.ts";

const read = (...paths: string[]) => readTrace(paths, () => {});
const near = (seconds: number) => expect.closeTo(seconds, 6);
const kinds = async (...paths: string[]) => diagnoseTrace(await read(...paths)).map(({ kind }) => kind);

function saved(content: string | Buffer, path = join(scratch(), "trace.json")): string {
  writeFileSync(path, content);
  return path;
}

/** Three steps of 100 ms, each with these events. */
function steps(each: (at: number) => object[], more: object = {}): string {
  const traceEvents = [0, 1e5, 2e5].flatMap((at, step) => [
    event("user_annotation", `ProfilerStep#${step}`, at, 1e5),
    ...each(at),
  ]);
  return JSON.stringify({ ...more, traceEvents, traceName: "a]}" }, null, 1);
}
const loader = (at: number, dur: number) =>
  event("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", at, dur);
const MIXED = steps((at) => [
  loader(at, 40_000),
  ...launched("aten::mm", "ampere_sgemm_128x64_nn", at + 30_000, 30_000),
  ...launched("c10d::allreduce_", "ncclDevKernel_AllReduce", at + 50_000, 25_000),
  event("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", at + 75_000, 5000),
]);

describe("real traces", () => {
  // Counted with Python's json module: kernels, the union of kernels and copies in µs, and the median ProfilerStep.
  test.for([
    ["a100-alexnet", 79, 66_133, null, true],
    ["a100-nccl", 2700, 157_139.5, 222_442.2, true],
    ["mi250-train", 14, 149, 9288.3, true],
    ["rank-0", 1154, 547_630, 615_120, true],
    ["rank-1", 1104, 580_022, 619_271.5, true],
    ["v100-resnet50-0-workers", 8772, 603_024, 176_273, false],
    ["v100-resnet50-4-workers", 8868, 613_827, 126_548, false],
  ] as const)("%s", async ([name, kernelCount, busy, step, used], context) => {
    const trace = await read(join(captures(context), `traces/${name}.json.gz`));
    expect(trace).toMatchObject({ kernelCount, gpuBusySeconds: near(busy / 1e6), tensorCores: { used } });
    expect(trace.steps).toEqual(step && expect.objectContaining({ medianSeconds: near(step / 1e6) }));
    expect(trace.kernels[0]?.operators[0]).toMatch(/^(aten::|nccl:)/);
  });

  test("the one with no workers waits on its data, and the one with four does not", async (context) => {
    const { json, cli } = box();
    const path = (workers: number) => join(captures(context), `traces/v100-resnet50-${workers}-workers.json.gz`);
    const [none, four] = [await json("profile", "--trace", path(0)), await json("profile", "--trace", path(4))];
    expect([none, four].map(({ trace }) => trace.steps.dataWaitSeconds)).toEqual([near(0.0692985), near(0.0014203)]);
    expect(none.trace.kernels[0]).toMatchObject({
      count: 162,
      seconds: near(0.080756),
      operators: ["aten::cudnn_convolution_backward_input"],
    });
    expect(none.diagnoses[0]).toMatchObject({ kind: "input-bound", advice: expect.stringContaining("num_workers") });
    expect(four.diagnoses.map(({ kind }) => kind)).toEqual(["launch-bound", "pageable-copies", "full-precision"]);
    expect((await cli("show", none.id)).stdout).toMatch(/Waiting on the DataLoader.*autocast.*Data wait/s);
  });
});

test("each moment of a step counts once, and a wait that the GPU works through costs nothing", async () => {
  const trace = await read(saved(MIXED));
  expect(trace).toMatchObject({ kernelCount: 6, gpuBusySeconds: 0.15, steps: { count: 3, dataWaitSeconds: 0.04 } });
  expect(trace.steps?.split).toEqual({
    dataWaitSeconds: 0.03,
    computeSeconds: 0.03,
    communicationSeconds: 0.015,
    copySeconds: 0.005,
    unknownKernelSeconds: 0,
    lostSeconds: 0,
    idleSeconds: 0.02,
  });
  expect(diagnoseTrace(trace).map(({ kind, mostGainPercent }) => `${kind} ${mostGainPercent}`)).toEqual([
    "input-bound 30",
    "cpu-bound 20",
    "communication-bound 15",
    "pageable-copies 5",
    "full-precision 30",
  ]);
});

test.for<[string, string, string[]]>([
  ["a full GPU", steps((at) => launched("aten::mm", "nvjet_tst_128x256", at, 95_000)), ["gpu-bound"]],
  [
    "tiny kernels",
    steps((at) => Array.from({ length: 1000 }, (_, n) => launched("aten::add", "add", at + 100 * n, 5)).flat()),
    ["launch-bound"],
  ],
  [
    "a model left on the CPU",
    steps((at) => [event("cpu_op", "aten::mm", at, 95_000)], { deviceProperties: [{ id: 0, name: "H100" }] }),
    ["gpu-unused", "cpu-bound"],
  ],
  [
    "32 bits on a card with no tensor cores",
    steps((at) => launched("aten::mm", "maxwell_sgemm", at, 95_000), {
      deviceProperties: [{ id: 0, name: "P100", computeMajor: 6 }],
    }),
    ["gpu-bound"],
  ],
  [
    "the oldest format, with steps known by the optimizer",
    JSON.stringify(
      [0, 100, 200].flatMap((ts) =>
        ["aten::mm", "Optimizer.step#SGD.step"].map((name) => ({ name, ph: "X", ts, dur: 95, pid: "CPU functions" })),
      ),
    ),
    ["cpu-bound"],
  ],
])("%s", async ([, text, expected]) => expect(await kinds(saved(text))).toEqual(expected));

test("the slowest rank is the one that the others wait for, though all steps are as long", async () => {
  const folder = join(scratch(), "logs");
  mkdirSync(folder);
  for (const [rank, work] of [40_000, 90_000, 45_000].entries()) {
    const each = (at: number) => [
      ...launched("aten::mm", "work", at, work),
      ...launched("c10d::allreduce_", "ncclKernel", at + work, 1e5 - work),
    ];
    saved(steps(each, { distributedInfo: { rank, world_size: 3 } }), join(folder, `${rank}.pt.trace.json`));
  }
  const trace = await read(folder);
  expect(trace.slowestRank).toBe(1);
  expect(diagnoseTrace(trace)[0]).toMatchObject({ kind: "slow-rank", mostGainPercent: 50 });
  expect((await read(saved(MIXED), saved(MIXED))).slowestRank).toBeNull();
});

test.for([
  ["sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize128x128x8_stage3_warpsize2x2x1_ffma_aligna4", false, true],
  ["void cutlass::Kernel<cutlass_80_tensorop_s1688gemm_64x64_16x6_tn_align4>(Params)", true, true],
  ["turing_fp16_s1688gemm_fp16_128x128_ldg8_f2f_tn", true, false],
  ["sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1", true, false],
  ["Cijk_Alik_Bljk_BBS_BH_MT256x256x64_MI16x16x1_SN", true, false],
  ["void fbgemm_gpu::permute_2D_lengths_kernel<float>(int)", false, false],
] as const)("what the name %s tells", ([name, tensor, single]) => {
  expect([usesTensorCores(name), isSinglePrecision(name)]).toEqual([tensor, single]);
});

test("a trace reads the same however it was saved, and with the profiler's own slips", async () => {
  const clean = (await read(saved(MIXED))).steps;
  for (const content of [
    gzipSync(MIXED),
    Buffer.from(`\uFEFF${MIXED.replaceAll("\n", "\r\n")}`, "utf16le"),
    MIXED.replaceAll('"stream": 7', '"bandwidth": inf, "a": -nan, "b": N/A, "c": "\t"').replace("}\n ],", "},\n ],"),
  ])
    expect((await read(saved(content))).steps).toEqual(clean);
});

test("events come whole wherever the pieces of a file end", async () => {
  const path = join(scratch(), "trace.json");
  const tricky = fc.string({ unit: fc.constantFrom(...'"\\[]{},:é😀') });
  const events = fc.array(fc.record({ name: tricky, args: fc.array(fc.record({ a: tricky })) }), { minLength: 3 });
  const whole = fc.asyncProperty(events, fc.nat(200), async (traceEvents, short) => {
    const got: unknown[] = [];
    saved(JSON.stringify({ pad: "x".repeat(2 ** 18 - short), traceEvents, after: 1 }), path);
    expect(
      await streamEvents(
        path,
        (some) => got.push(...some),
        () => {},
      ),
    ).toMatchObject({ after: 1 });
    expect(got).toEqual(traceEvents);
  });
  await fc.assert(whole, { seed: 3, numRuns: 60 });
});

test.for<[string, string | Buffer, RegExp]>([
  ["cut among its events", MIXED.slice(0, 2000), /is cut short after \d+ events/],
  ["cut after them", MIXED.slice(0, -3), /is cut short/],
  ["cut and gzipped", gzipSync(MIXED).subarray(0, 300), /is cut short: its gzip data/],
  ["corrupt and gzipped", gzipSync(MIXED).fill(255, 20, 60), /is damaged/],
  ["spoilt", MIXED.replace('"dur"', "dur"), /is damaged: what follows event 0/],
  ["without a time", MIXED.replace('"ts"', '"at"'), /is damaged: .* no number/],
  ["twice over", MIXED + MIXED, /is damaged: what follows its events/],
  ["empty", "", /is empty/],
  ["other JSON", '{"results":[{}]}', /is not a trace/],
  ["a log", "epoch 1 [loss]", /is not a trace/],
  ["a browser's trace", '{"traceEvents":[{"ph":"X","cat":"v8","name":"a"},null]}', /no operator and no kernel/],
])("a file that is %s is named, with the cause", async ([, content, cause]) => {
  const path = saved(content);
  await expect(read(saved(MIXED), path)).rejects.toThrow(new RegExp(`^${path} .*${cause.source}`));
});
