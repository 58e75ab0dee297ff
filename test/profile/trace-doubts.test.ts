// Kernels that a name alone does not explain, times that cannot be true, and traces with no steps.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { splitPythonTime } from "../../src/profile/python-time.ts";
import { traceFacts } from "../../src/profile/trace/describe.ts";
import { diagnoseTrace } from "../../src/profile/trace/diagnose.ts";
import { kindOf, usesTensorCores } from "../../src/profile/trace/kernel-names.ts";
import { readTrace } from "../../src/profile/trace/trace.ts";
import { scratch } from "../support/cli.ts";
import { captures } from "../support/extras.ts";
import { event, launched } from "./trace-events.ts";

type Event = ReturnType<typeof event>;
const near = (seconds: number) => expect.closeTo(seconds, 5);

async function read(content: Event[] | string) {
  const path = join(scratch(), "trace.json");
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify({ traceEvents: content }));
  const trace = await readTrace([path], () => {});
  return { ...trace, diagnoses: diagnoseTrace(trace), text: JSON.stringify(traceFacts(trace)) };
}

/** Four steps of 10 ms, each with nine kernels of 1 ms. */
const busy = (each = (_at: number) => ["aten::mm", "nvjet_tst_128x256"]): Event[] =>
  [0, 1, 2, 3].flatMap((step) => [
    event("user_annotation", `ProfilerStep#${step}`, step * 1e4, 1e4),
    ...Array.from({ length: 9 }, (_, at) => {
      const [operator = "", kernel = ""] = each(at);
      return launched(operator, kernel, step * 1e4 + at * 1050, 1000);
    }).flat(),
  ]);

function spoilt(which: (at: number) => boolean, spoil: (kernel: Event) => object | null): Event[] {
  let at = 0;
  return busy().flatMap((each) => (each.cat === "kernel" && which(at++) ? ((spoil(each) as Event) ?? []) : each));
}

test.for([
  ["void vllm::cross_device_reduce_1stage<half, 2>()", "", "communication", false],
  ["void deep_ep::intranode::combine<8>()", "", "communication", false],
  ["void dpsk::ep::internode::dispatch<true>()", "", "communication", false],
  ["our_kernel", "vllm::all_reduce", "communication", false],
  ["our_kernel", "_AllToAllBackward", "communication", false],
  ["our_kernel", "aten::index", "compute", false],
  ["our_kernel", "", "unknown", null],
  ["small_reduce", "aten::sum", "compute", false],
  ["triton_poi_fused_all_reduce_0", "", "compute", false],
  ["triton_tem_fused_mm_0", "", "compute", null],
  ["our_kernel", "aten::_scaled_mm", "compute", true],
  ["void dpsk::gemm::fp8_gemm_kernel<7168u>()", "", "compute", true],
  ["void vllm::scaled_fp8_quant_kernel<float>()", "", "compute", false],
] as const)("%s from %j is %s, and on tensor cores: %s", ([name, operator, kind, tensorCores]) => {
  expect([kindOf(name, operator), usesTensorCores(name, operator)]).toEqual([kind, tensorCores]);
});

test("a collective is known by its operator, and a kernel that nothing explains stays unknown", async () => {
  const mixed = (operator: string) => read(busy((at) => (at % 3 ? [operator, "ours"] : ["aten::mm", "nvjet"])));
  const [named, unnamed] = [await mixed("vllm::all_reduce"), await mixed("lab::op")];
  expect(named.steps?.split).toMatchObject({ communicationSeconds: near(0.006), computeSeconds: near(0.003) });
  expect(named.diagnoses[0]?.kind).toBe("communication-bound");
  expect(unnamed.steps?.split).toMatchObject({ communicationSeconds: null, unknownKernelSeconds: near(0.006) });
  expect(unnamed.diagnoses[0]).toMatchObject({ kind: "unclear", advice: null });
});

test.for([0, 13, 35])("kernel %i cannot take 3 s in a step of 10 ms", async (which) => {
  const trace = await read(
    spoilt(
      (at) => at === which,
      (kernel) => ({ ...kernel, dur: 3e6 }),
    ),
  );
  expect(trace).toMatchObject({
    gpuBusySeconds: near(0.036),
    overlongKernelCount: 1,
    kernels: [{ seconds: near(0.036) }],
  });
  expect(trace.text).toContain("impossible time");
});

test("a long kernel is believed on a stream of its own", async () => {
  const long = event("kernel", "ncclDevKernel_SendRecv", 0, 39_900, { device: 0, stream: 20 });
  expect(await read([...busy(), long])).toMatchObject({ gpuBusySeconds: near(0.0399), overlongKernelCount: 0 });
});

test.for<[string, (kernel: Event) => object | null]>([
  ["zero", (kernel) => ({ ...kernel, ts: 0, dur: 0 })],
  ["of no length", (kernel) => ({ ...kernel, dur: 0 })],
  ["below zero", (kernel) => ({ ...kernel, dur: -1.7e15 })],
  ["from the epoch on", (kernel) => ({ ...kernel, ts: 0, dur: kernel.ts })],
  ["left out", (kernel) => ({ ...kernel, dur: undefined })],
  ["gone with their kernels", () => null],
])("times that are %s do not make a busy GPU wait on the CPU", async ([, spoil]) => {
  for (const which of [(at: number) => at % 9 > 1, (at: number) => at > 8, () => true]) {
    const trace = await read(spoilt(which, spoil));
    expect([trace.diagnoses[0]?.kind, trace.gpuBusySeconds]).toEqual(["unclear", null]);
    expect(trace.diagnoses.map(({ kind }) => kind).join()).not.toMatch(/bound|unused/);
  }
});

test("an optimizer that is stepped for each group of parameters ends one step", async () => {
  const { steps } = await read(
    [0, 1e5, 2e5, 3e5].flatMap((at) => [
      event("cpu_op", "autograd::engine::evaluate_function: MmBackward0", at, 8e4),
      ...[81e3, 85e3, 90e3].map((offset) => event("user_annotation", "Optimizer.step#AdamW.step", at + offset, 1000)),
    ]),
  );
  expect(steps).toMatchObject({ count: 3, medianSeconds: 0.1 });
});

test.for(['load "train" split', '5" disk}]', "C:\\", '{"k": "v", "j": 1}'])(
  "the raw name %s is read wherever a piece of the file ends",
  async (name) => {
    const line = `{"ph": "X", "cat": "cpu_op", "name": "${name}", "pid": 1, "tid": 1,\n "ts": 5, "dur": 2}`;
    for (let short = 30; short < 100; short += 3) {
      const { operators } = await read(`{"pad": "${"x".repeat(2 ** 18 - short - 20)}", "traceEvents": [${line}]}`);
      expect(operators).toEqual([{ name, seconds: 2e-6 }]);
    }
  },
);

test("real traces of serving have a span, their collectives and their low-precision products", async (context) => {
  const capture = (name: string) => readTrace([join(captures(context), `serving-traces/${name}.json.gz`)], () => {});
  const [eager, graphed] = [await capture("b200-eager"), await capture("vllm-decode")];
  // Counted with Python's json module: the kernels' span, and the time of multimem_all_reduce_kernel and NCCL's.
  expect(eager.span).toMatchObject({
    seconds: near(0.083366),
    split: { communicationSeconds: expect.closeTo(0.00214, 4) },
  });
  expect(eager.span?.idlePercent).toBeCloseTo(86, 0);
  expect(diagnoseTrace(eager).map(({ kind }) => kind)).toEqual(["no-steps", "launch-bound", "cpu-bound"]);
  expect([eager.kernels[0]?.tensorCores, graphed.kernels[0]?.tensorCores]).toEqual([true, true]);
  expect(graphed.span?.idlePercent).toBeLessThan(1);
});

test("the top lines leave out imports", () => {
  const imports = "<module> (train.py:1);_find_and_load (<frozen importlib._bootstrap>:1360);<module> (torch.py:9) 90";
  expect(splitPythonTime(`${imports}\n<module> (train.py:7) 10`, false)).toMatchObject({
    samples: 10,
    topLines: [{ line: 7, percent: 100 }],
  });
});
