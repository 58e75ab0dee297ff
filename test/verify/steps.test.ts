import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { softwareDevice } from "../../src/core/device.ts";
import { unknownHost } from "../../src/core/unknown.ts";
import { openVerifyContext, type Ran } from "../../src/verify/context.ts";
import { checkHealth } from "../../src/verify/health.ts";
import { readingsUnderLoad } from "../../src/verify/readings.ts";
import { checkBox } from "../check/machine.ts";
import { FAULT, standinCuda } from "../standins/cuda.ts";
import { standinUuid } from "../standins/nvml.ts";
import { pretendCuda } from "../standins/torch.ts";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { lavapipeEnv } from "../support/targets.ts";

test("readings are compared while a load runs", async (context) => {
  const machine = gpuBox(context, { count: 1 }, lavapipeEnv(context));
  for (const [name, value] of Object.entries(machine.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const ended: Ran[] = [];
  const bench = openVerifyContext(machine.stateDir, new AbortController().signal, (ran) => ended.push(ran));
  const target = { device: softwareDevice("software", unknownHost()), engine: "ort-webgpu" };
  expect(await readingsUnderLoad(bench, target)).toMatchObject({
    status: "pass",
    detail: expect.stringContaining("agree"),
  });
  const endOf = (word: string) => ended.findIndex(({ command }) => command.includes(word));
  expect(endOf("snapshot")).toBeLessThan(endOf("matmul"));
});

test("check's verdict on the chosen GPUs is the step's, with its findings", async (context) => {
  const { env, rules } = checkBox(context, { "gpu1.fault": FAULT.idle });
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const bench = openVerifyContext(scratch(), new AbortController().signal, () => {});
  // The stand-ins can do only small sizes.
  const small = { ...bench, ours: (args, limit) => bench.ours([...args, "--rules", rules], limit) };
  expect((await checkHealth(small, [standinUuid(0)])).status).toBe("pass");
  const { status, table } = await checkHealth(small, [0, 1].map(standinUuid));
  expect(status).toBe("fail");
  expect(table).toContainEqual([standinUuid(1), expect.any(String), "fail", expect.any(String)]);
});

test("a driver that does not give freed memory back fails the leak workload", async (context) => {
  const { json } = box(standinCuda(context, { count: 1, "all.leaks": 1 }).env);
  const { steps, exit } = await json("verify-gpu", "--quick", "--workload", "leak", "--output", scratch());
  expect(steps.find(({ name }) => name.startsWith("leak, small, cuda")).status).toBe("fail");
  expect(exit).toBe(1);
});

test("the all-reduce spans every GPU, and the report has its transport", async (context) => {
  const python = { GPUBENCH_TUI_PYTHON: pretendCuda(context), PRETEND_LOG: join(scratch(), "log") };
  const { json } = box({ ...standinCuda(context).env, ...python, NCCL_PRETEND_VIA: "P2P/CUMEM" });
  const { steps } = await json("verify-gpu", "--quick", "--workload", "all-reduce", "--output", scratch());
  expect(steps.filter(({ section }) => section === "Hardware")).toMatchObject([
    { name: "all-reduce, torch on GPU 0, GPU 1", status: "pass", detail: expect.stringContaining("P2P/CUMEM") },
  ]);
});

test("a stuck bit fails the memory test with every pattern", async (context) => {
  const small = { count: 1, "all.totalMib": 500, "all.reservedMib": 479, "all.stuckBit": 0.5 };
  const { json } = box({ ...standinCuda(context, small).env, GPUBENCH_TUI_PYTHON: "/no/python" });
  const { steps } = await json("verify-gpu", "--workload", "memtest", "--output", scratch());
  expect(steps.filter(({ section }) => section === "Hardware")).toMatchObject([
    { status: "fail", detail: expect.stringContaining("read back wrong") },
  ]);
});

test.for(["--python", "the settings"])("PyTorch is timed in the Python from %s", async (where, context) => {
  const [config, python] = [scratch(), join(scratch(), "python")];
  writeFileSync(python, `#!/bin/sh\necho '{"skipped":"The named Python was asked."}'\n`, { mode: 0o755 });
  mkdirSync(join(config, "gpubench-tui"));
  if (where === "the settings") writeFileSync(join(config, "gpubench-tui/settings.toml"), `python = "${python}"`);
  // An idle card fails the steps before it at once.
  const { env } = standinCuda(context, { count: 1, "all.fault": FAULT.idle });
  const machine = box({ ...env, XDG_CONFIG_HOME: config, GPUBENCH_TUI_PYTHON: "" });
  const flags = where === "--python" ? [where, python] : [];
  const { steps } = await machine.json("verify-gpu", "--workload", "add", "--output", scratch(), ...flags);
  expect(steps.find(({ name }) => name.startsWith("bf16 matmul"))).toMatchObject({
    status: "skipped",
    detail: "The named Python was asked.",
  });
});
