// Diagnoses of real programs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { node, profiled, SPIN } from "../profile/profiled.ts";
import { gpuBox } from "../support/box.ts";
import { cli, scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";

test("a program that computes is bound by the CPU, and the report has its timeline", async () => {
  const busy = node("for (const end = Date.now() + 2500; Date.now() < end; );");
  const { stderr } = await cli(["profile", "--interval", "100ms", "--", ...busy], { LC_ALL: "C.UTF-8" });
  expect(stderr).toContain("Bound by the CPU.");
  expect(stderr).toMatch(/^CPU +[_▁-█]{30,} +0 to [\d.]+ cores$/m);
  expect(stderr).toMatch(/^Memory +[_▁-█]{30,} +0 to [\d.]+ MiB$/m);
});

test("a program that waits on a pipe is waiting on input, on GPUs that were never used", async (context) => {
  const report = await profiled(["sh", "-c", "sleep 2.2 | cat"], gpuBox(context, { count: 2, "all.util": 0 }).env);
  expect(report).toMatchObject({ kinds: ["gpu-unused", "input-bound"], gpuBusySeconds: 0 });
});

test("a program that keeps what it allocates is leaking, and one that allocates once is not", async () => {
  const keeps = "const kept = []; setInterval(() => kept.push(Buffer.alloc(2e6, 1)), 100)";
  const once = "globalThis.kept = Buffer.alloc(1.2e8, 1)";
  const [leaky, steady] = await Promise.all(
    [keeps, once].map((script) => profiled(node(`${script}; setTimeout(process.exit, 6000)`))),
  );
  expect(leaky.kinds).toContain("leaking");
  expect(steady.memoryGrowth.leaking).toBe(false);
  expect(steady.peakMemoryBytes).toBeGreaterThan(1.2e8);
});

describe("a command that loads a stand-in GPU", () => {
  const load = (processes: string) => [
    "sh",
    "-c",
    `printf "gpu1.processes ${processes}\\ngpu1.util 97\\ngpu1.usedMib 9000\\n" >> "$NVML_STANDIN_CONTROL"; sleep 2.5`,
  ];

  test.for([
    ["the host's PIDs", "4194000:7000"],
    ["no PIDs", "none"],
  ])("is not said to have left it unused when the driver gives %s", async ([, processes], context) => {
    const report = await profiled(load(processes!), gpuBox(context, { count: 2, "all.util": 0 }).env);
    expect(report).toMatchObject({ kinds: ["gpu-bound"], gpuBusyScope: "device" });
    expect(report.gpus).toMatchObject([{ used: "no" }, { used: "maybe", memoryScope: "device" }]);
    expect(report.gpuBusySeconds).toBeGreaterThan(report.wallSeconds / 2);
  });

  test.for([
    ["ours", { CUDA_VISIBLE_DEVICES: "0" }, []],
    ["the command's own", {}, ["env", "CUDA_VISIBLE_DEVICES=0"]],
  ] as const)("is not taken for the user of a GPU that %s environment hides", async ([, env, prefix], context) => {
    const machine = gpuBox(context, { count: 2, "all.util": 0 });
    const report = await profiled([...prefix, ...load("4194000:7000")], { ...machine.env, ...env });
    expect(report).toMatchObject({ kinds: ["gpu-unused", "input-bound"], gpuBusySeconds: 0 });
  });

  test("has its figures labelled in the report", async (context) => {
    const { stderr } = await gpuBox(context, { count: 2, "all.util": 0 }).cli("profile", "--", ...load("none"));
    expect(stderr).toMatch(/Busy .*\(whole GPU\)/);
    expect(stderr).toMatch(/^GPU 1 busy .*0 to 100%$/m);
    expect(stderr).not.toMatch(/GPU 0|never used/);
  });
});

describe("a program that is running already", () => {
  function running(script: string) {
    const child = spawn(process.execPath, ["-e", script]);
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  }
  const watch = (pid = 0) => ["profile", "--pid", `${pid}`, "--duration", "2.5s", "--interval", "100ms"];

  test("is judged by its own GPU, is left running, and has its profile in the history", async (context) => {
    const [ours, theirs] = [running("setInterval(() => {}, 1e3) // a-secret"), running("setInterval(() => {}, 1e3)")];
    const { json, cli } = gpuBox(context, {
      count: 2,
      "all.util": 97,
      "gpu0.processes": `${theirs.pid}:100`,
      "gpu1.processes": `${ours.pid}:7000`,
    });
    const report = await json(...watch(ours.pid));
    expect(report).toMatchObject({ exitCode: null, gpus: [{ used: "no" }, { used: "yes" }] });
    expect(report.diagnoses).toMatchObject([{ kind: "gpu-bound" }]);
    expect([ours.exitCode, ours.signalCode]).toEqual([null, null]);
    expect((await json("history")).results).toMatchObject([
      { id: report.id, kind: "profile", device: { index: 1 }, memory: { peakGpuBytes: 7000 * 2 ** 20 } },
    ]);
    expect((await cli("show", report.id)).stdout).toMatch(/Diagnosis +Bound by the GPU/);
    expect((await cli("export", "--anonymous", "--json")).stdout).not.toContain("a-secret");
    expect((await cli("history", "rerun", report.id)).status).toBe(2);
  });

  test("has only the time that was watched counted, and must exist", async () => {
    const child = running(`${SPIN(1)} console.log(); setInterval(() => {}, 1e3)`);
    await once(child.stdout, "data");
    const report = JSON.parse((await cli([...watch(child.pid), "--json"])).stdout);
    expect(report.cpuSeconds).toBeLessThan(0.3);
    expect(report.diagnoses[0].kind).toBe("input-bound");
    expect(await cli(watch(2 ** 30))).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("no running process"),
    });
  });
});

describe.skipIf(process.platform !== "linux")("Python", () => {
  function script() {
    const file = join(scratch(), "train.py");
    const lines = [
      "import hashlib, time",
      "data = bytes(30_000_000)",
      "def loop():",
      "    for i in range(1_000_000): i * i",
      "while time.process_time() < 3:",
      "    loop()",
      "    hashlib.sha512(data)",
    ];
    writeFileSync(file, lines.join("\n"));
    return file;
  }

  test("py-spy splits interpreter time from native time and names the top lines", async (context) => {
    const PATH = `${dirname(need(context, "pySpy"))}:${process.env.PATH}`;
    const { python, exitCode } = await profiled([need(context, "python"), script()], { PATH });
    if (process.getuid!() !== 0 && python.problem?.includes("ptrace_scope"))
      context.skip("this system does not let py-spy attach");
    expect([exitCode, python.problem]).toEqual([0, null]);
    expect(python.interpreterPercent).toBeGreaterThan(5);
    expect(python.nativePercent).toBeGreaterThan(5);
    const top = python.topLines.slice(0, 2).map(({ file, line }) => `${file}:${line}`);
    expect(top.sort()).toEqual(["train.py:4", "train.py:7"]);
  });

  test("when py-spy is missing or may not attach, the report says so and the command goes on", async (context) => {
    const command = [need(context, "python"), "-c", "import time; time.sleep(1.5); exit(4)"];
    const refusing = scratch();
    const refusal = "#!/bin/sh\necho 'Error: No python processes found in process 1' >&2; exit 1\n";
    writeFileSync(join(refusing, "py-spy"), refusal, { mode: 0o755 });
    const [missing, refused] = await Promise.all([scratch(), refusing].map((PATH) => profiled(command, { PATH })));
    expect(missing).toMatchObject({ status: 4, python: { problem: expect.stringContaining("pip install py-spy") } });
    expect(refused).toMatchObject({ status: 4, python: { problem: expect.stringContaining("ptrace_scope") } });
  });
});
