import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { gpuDevice } from "../../src/core/device.ts";
import type { Gpu } from "../../src/core/reading.ts";
import { NO_OPTIONS } from "../../src/core/request.ts";
import { MIB } from "../../src/core/units.ts";
import { unknownGpu } from "../../src/core/unknown.ts";
import { compareReadings } from "../../src/verify/compare-readings.ts";
import { openVerifyContext, type VerifyContext } from "../../src/verify/context.ts";
import { conclude, type Entry, type Status } from "../../src/verify/finding.ts";
import { compareWithPyTorch, PEER_COMPARISONS } from "../../src/verify/pytorch.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";

const card: Gpu = {
  ...unknownGpu({ id: "GPU-a", index: 0, vendor: "nvidia" }),
  name: "Card, large",
  pciAddress: "0000:c2:00.0",
  memoryUsedBytes: 1000 * MIB,
  powerWatts: 300,
};

describe("readings", () => {
  const smi = (watts: number) =>
    `uuid, index\nGPU-a, 0, 00000000:C2:00.0, [N/A], [N/A], 1000, [N/A], [N/A], ${watts}${", [Not Supported]".repeat(6)}, Card, large\n`;

  test.for<[string, Partial<Gpu>, Status]>([
    ["between the two", {}, "pass"],
    ["within the tolerance", { powerWatts: 450 }, "pass"],
    ["beyond it", { powerWatts: 470 }, "fail"],
    ["with reserved memory counted as used", { memoryUsedBytes: 1479 * MIB }, "fail"],
    ["unknown to us alone", { powerWatts: null }, "fail"],
    ["of another card", { pciAddress: "0000:c3:00.0" }, "fail"],
    ["with a card missing", { id: "GPU-b" }, "fail"],
  ])("%s", ([, change, status]) => {
    expect(compareReadings([{ ...card, ...change }], smi(100), smi(400)).status).toBe(status);
  });

  test("nothing to compare is no pass", () => expect(compareReadings([], "", "").status).toBe("skipped"));
});

test.for<[Status[], string]>([
  [["pass", "pass"], "pass"],
  [["pass", "skipped"], "partial"],
  [["pass", "not-run"], "partial"],
  [["pass", "fail"], "fail"],
  [["skipped"], "not-judged"],
])("%j is %s", ([statuses, verdict]) => {
  const entries = statuses.map((status) => ({ status, provesGpu: status === "pass" }) as Entry);
  expect(conclude(entries, null).verdict).toBe(verdict);
});

describe("beside PyTorch", () => {
  const target = { device: gpuDevice(card), engine: "cuda" };
  const real = () => openVerifyContext(scratch(), new AbortController().signal, () => {});

  // Each step that it is given takes 2 ms by its events.
  const STANDIN_TORCH = `
import os, time, types
assert os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-a"
__version__, bfloat16, float32, steps = "0.0", "bf16", "f32", []
class Tensor:
    def uniform_(self, low, high): return self
    def copy_(self, source): steps.append(1)
class Event:
    def __init__(self, enable_timing): pass
    def record(self): self.at = len(steps)
    def synchronize(self): clock[0] += 1
    def elapsed_time(self, end): return 2 * (end.at - self.at)
clock = [0]
time.monotonic = lambda: clock[0]
def empty(*shape, dtype, device): return Tensor()
def matmul(a, b, out): steps.append(1)
cuda = types.SimpleNamespace(Event=Event, is_available=lambda: True, get_device_capability=lambda: (9, 0))
`;

  test.for([
    [0, "flopsPerSecond", (2 * 8192 ** 3) / 0.002, 0.985, "pass", null],
    [1, "bytesPerSecond", 2 ** 31 / 0.002, 0.975, "fail", null],
    [2, "flopsPerSecond", (2 * 8192 ** 3) / 0.002, 0.975, "pass", 99],
    [2, "flopsPerSecond", (2 * 8192 ** 3) / 0.002, 0.975, "fail", 78],
  ] as const)("contest %i, in %s", async ([at, rate, theirs, ratio, status, meanGpuPercent], context) => {
    const [folder, bench] = [scratch(), real()];
    writeFileSync(join(folder, "torch.py"), STANDIN_TORCH);
    const order = { id: "a", workload: "w", params: {}, tag: null, options: NO_OPTIONS, queuedAt: "", finishedAt: "" };
    const burn = meanGpuPercent && {
      burn: { kernel: "library", products: 1, coveredBytes: 1, pulses: 0 },
      telemetry: { readings: 9, meanGpuPercent },
    };
    const results = [{ ...order, ...target, ...burn, status: "ok", [rate]: theirs * ratio + 1 }];
    const staged: VerifyContext = {
      ...bench,
      program: (command, limit, env) => bench.program(command, limit, { ...env, PYTHONPATH: folder }),
      ours: async (command) => ({ command, status: 0, stdout: JSON.stringify({ results }), stderr: "", cut: null }),
    };
    const finding = await compareWithPyTorch(staged, target, PEER_COMPARISONS[at]!, need(context, "python"));
    expect(finding).toMatchObject({ status, detail: expect.stringContaining(`a ratio of ${ratio}`) });
  });

  test("without PyTorch, or without Python, it is skipped with the fix", async (context) => {
    for (const python of [need(context, "python"), "/no/such/python"]) {
      const finding = await compareWithPyTorch(real(), target, PEER_COMPARISONS[0]!, python);
      expect(finding).toMatchObject({ status: "skipped", detail: expect.stringContaining("--python") });
    }
  });
});
