// ort-cuda's way of running a graph, with the CPU's provider in place of CUDA's.
import { expect, test } from "vitest";
import { execute } from "../../../src/bench/job/execute.ts";
import { cpuDevice } from "../../../src/core/device.ts";
import { jobSchema } from "../../../src/core/job.ts";
import { unknownHost } from "../../../src/core/unknown.ts";
import { coremlBackend } from "../../../src/engines/onnx/coreml.ts";
import { holdingBackend } from "../../../src/engines/onnx/cuda/backend.ts";
import { loadOrt } from "../../../src/engines/onnx/runtime.ts";
import { findWorkload } from "../../../src/workloads/list.ts";

function run(workload: string, params: object, backendOf = holdingBackend) {
  const options = { quick: true, samples: 2, threads: 1 };
  const device = cpuDevice(unknownHost());
  const job = jobSchema.parse({ id: "a", workload, params, device, engine: "ort-cuda", options, queuedAt: "" });
  const backend = backendOf(loadOrt("cpu"), { executionProviders: ["cpu"], intraOpNumThreads: 1 });
  return execute(job, findWorkload(workload), backend, { send() {}, ready: async () => {} });
}

test("an engine that cannot keep weights on the device times forward and backward only, and says so", async () => {
  const { training, ...result } = await run("mobilenet-v2", { mode: "train" });
  expect(result).toMatchObject({ status: "ok", correctness: { passed: true } });
  expect(result.notes).toContainEqual(expect.stringMatching(/forward and backward passes only/));
  expect(training).toMatchObject({ updates: false, lastLoss: training!.firstLoss });
});

test("on such an engine train-mnist still updates its weights, and says that it copies them", async () => {
  expect(await run("train-mnist", {})).toMatchObject({
    status: "ok",
    training: { updates: true, accuracy: expect.any(Number) },
    notes: expect.arrayContaining([expect.stringMatching(/copies the weights/)]),
  });
});

test.for(["mobilenet-v2", "burn", "train-mnist"])("%s keeps what its engine has to say, once", async (workload) => {
  const { notes = [] } = await run(workload, {}, coremlBackend);
  expect(notes.filter((note) => note.includes("Neural Engine"))).toHaveLength(1);
});
