import { expect, test } from "vitest";
import type { VerifyContext } from "../../src/verify/context.ts";
import { compareModelsWithPyTorch } from "../../src/verify/models.ts";
import type { Target } from "../../src/verify/workloads.ts";

const device = { id: "GPU-1", name: "A card", kind: "gpu" };
const ran = (answer: object) => ({ command: [], status: 0, stdout: JSON.stringify(answer), stderr: "", cut: null });

/** Each of our steps takes a second. */
function compare(peer: Record<string, object>) {
  const seconds = { median: 1, min: 1, p95: 1, max: 1, mean: 1 };
  const result = { id: "a", params: {}, device, engine: "torch", queuedAt: "", finishedAt: "", status: "ok", seconds };
  const bench: VerifyContext = {
    stateDir: "",
    ours: async ([, workload]) => ran({ results: [{ ...result, workload }] }),
    program: async (command) => ran(peer[JSON.parse(command.at(-1)!).model]!),
  };
  return compareModelsWithPyTorch(bench, { device, engine: "torch" } as Target, "infer", "python");
}

test.for([
  [{ median: 2 }, { median: 0.5 }, "pass", /mean is 1\.00/],
  [{ median: 1 }, { median: 0.5 }, "fail", /bert-base 0\.50/],
  [{ skipped: "No torchvision." }, { median: 1 }, "pass", /resnet50 was left out/],
  [{ skipped: "No GPU." }, { skipped: "No GPU." }, "skipped", /No GPU/],
] as const)("PyTorch's %j and %j give %s", async ([resnet50, bert, status, detail]) => {
  expect(await compare({ resnet50, "bert-base": bert })).toEqual({ status, detail: expect.stringMatching(detail) });
});
