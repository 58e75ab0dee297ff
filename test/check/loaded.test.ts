import { expect, test } from "vitest";
import { checkBox, said, verdicts } from "../check/machine.ts";
import { pretendCuda } from "../standins/torch.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";

test("holds a card to the baseline that was saved for it", async (context) => {
  const { check, cuda } = checkBox(context, { count: 1, "all.gflops": 2 });
  expect(said(await check("--quick", "--save-baseline"), "pass")).toContain(
    "baseline: 3 speeds saved as the baseline.",
  );
  cuda.set({ "all.gflops": 1 });
  const report = await check("--quick");
  expect(said(report.devices[0], "fail")).toMatch(/^compute-baseline: 50% of your baseline of 2\.00 GFLOP/);
});

test("with --force loads a GPU that is in use, and does not judge its speed", async (context) => {
  const { check } = checkBox(context, { count: 1, "gpu0.processes": "5000000:900", "gpu0.gflops": 0.4 });
  const report = await check("--quick", "--force");
  expect(report).toMatchObject({ verdict: "warn", exit: 0 });
  expect(said(report.devices[0], "not-judged")).toMatch(/compute-speed: .*shared with other work/);
});

test("one dead GPU does not hide the others, and their pair is still tried", async (context) => {
  const { check, json } = checkBox(context, { count: 3, "gpu0.lost": 15 });
  const report = await check("--quick");
  expect(verdicts(report)).toEqual(["fail", "pass", "pass"]);
  expect(said(report.devices[1], "pass")).toMatch(/pairs: To GPU 2/);
  expect((await json("run", "matmul", "--quick")).results).toMatchObject([{ engine: "cuda", status: "ok" }]);
});

test("fails a machine in which copies between two GPUs lose data", async (context) => {
  const report = await checkBox(context, { "gpu1.peerDrops": 1 }).check("--quick");
  expect(report.exit).toBe(1);
  expect(said(report, "fail")).toMatch(/from GPU 1 to GPU 0/);
});

test("with nothing but the driver gives a verdict, and says how to test the tensor cores", async (context) => {
  const { env, options } = checkBox(context, { count: 1 });
  const { json } = box({ ...env, GPUBENCH_TUI_CUBLAS: scratch(), VK_DRIVER_FILES: "/none" });
  const report = await json("check", "--quick", ...options);
  expect(report).toMatchObject({ verdict: "pass", exit: 0 });
  expect(report.devices[0].findings).toContainEqual(
    expect.objectContaining({
      rule: "tensor-cores",
      verdict: "not-judged",
      advice: expect.stringMatching(/setup cuda/),
    }),
  );
  expect(said(report.devices[0], "pass")).toMatch(/compute: .*memtest: .*memory-speed/s);
});

test("fails an aliased address, and does not blame a card for kernels that do not load", async (context) => {
  const report = await checkBox(context, { "gpu0.aliasedBit": 12, "gpu1.ptxLoad": 222 }).check("--quick");
  expect(verdicts(report)).toEqual(["fail", "pass"]);
  expect(said(report.devices[0], "fail")).toMatch(/^memtest: /);
  expect(said(report.devices[1], "not-judged")).toMatch(/memtest: /);
});

test("a soak adds steps of load and more patterns, and starts CUDA once for each card", async (context) => {
  const { check, json, cuda } = checkBox(context, { count: 1 });
  const report = await check("--duration", "10s");
  expect(said(report.devices[0], "pass")).toMatch(/^pulse: /m);
  expect((await json("history", "--workload", "memtest")).results).toMatchObject([{ params: { patterns: "all" } }]);
  // The other is the probe.
  expect(cuda.logged("cudaStart")).toHaveLength(2);
});

test("the report on a healthy box of eight fits 40 lines", async (context) => {
  const { cli, rules } = checkBox(context, { count: 8, "all.pcieWidth": 8, "all.pcieGbs": 26, "all.persistence": 0 });
  const lines = (await cli("check", "--rules", rules)).stdout.trimEnd().split("\n");
  expect(lines.length).toBeLessThanOrEqual(40);
  expect(lines.filter((line) => line.includes("ordinary in clouds"))).toEqual([expect.stringContaining("All GPUs")]);
  expect(lines.at(-1)).toMatch(/^Check: PASS\. 8 GPUs: 8 pass\./);
});

test("waits for a driver that is slow to start, and says so", async (context) => {
  const { check, json } = checkBox(context, { count: 1, initMs: 13_000 });
  expect(await check("--quick")).toMatchObject({ verdict: "pass", stderr: expect.stringMatching(/nvidia-smi -pm 1/) });
  expect((await json("run", "matmul", "--quick")).results).toMatchObject([{ engine: "cuda", status: "ok" }]);
});

test("Ctrl-C stops the check, which then passes nothing", async (context) => {
  const { start, rules, running, json, untilNothingRuns } = checkBox(context, {}, { burnSeconds: 600 });
  const { child, ended } = start("check", "--rules", rules);
  await running();
  child.kill("SIGINT");
  expect((await ended).status).toBe(130);
  await untilNothingRuns();
  expect(verdicts(await json("check", "--last"))).toEqual(["not-judged", "not-judged"]);
});

test.for([
  ["runner", "SIGKILL"],
  ["runner", "SIGTERM"],
  ["job", "SIGKILL"],
  ["job", "SIGTERM"],
] as const)("a check whose %s gets %s from outside is not judged", async ([victim, signal], context) => {
  const { start, rules, running, json, processes } = checkBox(context, { count: 1 }, { burnSeconds: 600 });
  const { ended } = start("check", "--rules", rules);
  await running();
  process.kill(processes().find(({ program }) => program === victim)!.pid, signal);
  expect(await ended).toMatchObject({ status: 3, stdout: expect.stringContaining("Check: NOT JUDGED") });
  expect((await json("queue")).jobs).toEqual([]);
});

test("judges an all-reduce in the user's PyTorch", async (context) => {
  const { env, options } = checkBox(context);
  const torch = { ...env, GPUBENCH_TUI_PYTHON: pretendCuda(context), PRETEND_LOG: `${scratch()}/log` };
  const healthy = await box(torch).json("check", ...options);
  expect(healthy.verdict).toBe("pass");
  expect(said(healthy, "pass")).toMatch(/all-reduce: .*exact sums/);
  expect(said(healthy, "not-judged")).toMatch(/all-reduce-speed: .* on 2 GPUs.*no figure/);
  const spoilt = await box({ ...torch, GLOO_PRETEND_WRONG_RANK: "1" }).json("check", ...options);
  expect(said(spoilt, "fail")).toMatch(/^all-reduce: .*wrong sums/);
});
