import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FAULT, standinCuda } from "../standins/cuda.ts";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { lavapipeEnv } from "../support/targets.ts";
import { until } from "../support/until.ts";

async function verified(machine: ReturnType<typeof box>, ...flags: string[]) {
  const folder = join(scratch(), "report");
  const report = await machine.json("verify-gpu", "--output", folder, ...flags);
  const step = (name: string) => report.steps.find((each) => each.name.startsWith(name));
  return { ...report, folder, step, markdown: readFileSync(join(folder, "report.md"), "utf8") };
}

test("with no GPU it says that nothing was verified, exits 3, and will not overwrite that report", async (context) => {
  const machine = gpuBox(context, { count: 0 });
  const report = await verified(machine);
  expect(report).toMatchObject({ exit: 3, verdict: "not-judged", steps: [] });
  expect(report.markdown).toContain("Nothing was verified");
  expect(await machine.cli("verify-gpu", "--output", report.folder)).toMatchObject({ status: 2 });
});

test("readings that agree and work on a software adapter are labelled, and verify no GPU", async (context) => {
  const machine = gpuBox(context, { count: 2 }, lavapipeEnv(context));
  const report = await verified(machine, "--quick", "--device", "software", "--workload", "add");
  expect(report).toMatchObject({ exit: 3, verdict: "not-judged" });
  expect(report.step("add, small, ort-webgpu on a software adapter (not a GPU)").status).toBe("pass");
  const readings = report.step("as the GPUs are");
  expect(readings).toMatchObject({ status: "pass", detail: expect.stringContaining("through nvml") });
  expect(report.markdown).toContain("| 1 | temperature.gpu | 41 | 41, 41 | 3 | yes |");
  expect(readings.raw.at(-1).stdout).toContain("<nvidia_smi_log>");
  expect(JSON.parse(readFileSync(join(report.folder, "report.json"), "utf8")).steps).toEqual(report.steps);
  expect(existsSync(machine.stateDir)).toBe(false);
});

test("it goes on after a card that computes wrongly", async (context) => {
  const machine = box(standinCuda(context, { "gpu0.fault": FAULT.idle }).env);
  const report = await verified(machine, "--quick", "--device", "all", "--workload", "matmul");
  expect(report).toMatchObject({ exit: 1, verdict: "fail" });
  expect(report.step("matmul, small, cuda on GPU 0")).toMatchObject({
    status: "fail",
    detail: expect.stringMatching(/^wrong/),
  });
  expect(report.step("matmul, small, cuda on GPU 1")).toMatchObject({ status: "pass", provesGpu: true });
  expect(report.step("all, ort-webgpu on GPU 0").status).toBe("skipped");
});

test("a card that hangs uses up the budget, and the report says what did not fit", async (context) => {
  const machine = box(standinCuda(context, { "all.fault": FAULT.hang }).env);
  const report = await verified(machine, "--quick", "--budget", "4s", "--workload", "matmul,add");
  expect(report).toMatchObject({ exit: 3, cutShort: "budget" });
  expect([report.step("matmul, small").status, report.step("add, small").status]).toEqual(["not-run", "not-run"]);
  expect(report.markdown).toContain("did not fit in the time budget");
  await machine.untilNothingRuns();
});

test("Ctrl-C stops the job and keeps the report", async (context) => {
  const [machine, folder] = [box(standinCuda(context, { "all.fault": FAULT.hang }).env), scratch()];
  const { child, ended } = machine.start("verify-gpu", "--quick", "--workload", "matmul", "--output", folder);
  const saved = () => JSON.parse(readFileSync(join(folder, "report.json"), "utf8"));
  await until("a job", () => machine.processes().some(({ program }) => program === "job"));
  expect(saved().cutShort).toBe("unfinished");
  child.kill("SIGINT");
  expect((await ended).status).toBe(130);
  expect(saved().cutShort).toBe("interrupted");
  await machine.untilNothingRuns();
});
