import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { standinUuid } from "../standins/nvml.ts";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { lavapipeEnv } from "../support/targets.ts";

test("a plain run measures for at least 5 s, and is stored with the machine, the versions and its telemetry", async () => {
  const machine = box();
  const { results, summary, exit } = await machine.json("run", "matmul", "--set", "size=200", "--tag", "first");
  expect(exit).toBe(0);
  const [result] = results;
  expect(result).toMatchObject({
    params: { size: 200, dtype: "f32" },
    tag: "first",
    device: { id: "cpu", kind: "cpu" },
    engine: "ort-cpu",
    flopsPerStep: 16e6,
    energy: null,
  });
  expect(result.measuredSeconds).toBeGreaterThanOrEqual(5);
  expect(result.flopsPerSecond).toBeCloseTo(16e6 / result.seconds.median);
  expect(result.threads).toBe(
    Math.min(availableParallelism(), Math.max(1, Math.floor(result.machine.limitCores ?? 1e9))),
  );
  for (const field of ["compileSeconds", "warmupSeconds"]) expect(result[field]).toBeGreaterThan(0);
  expect(result.versions).toMatchObject({ onnxruntime: expect.stringMatching(/^1\.\d+/), node: process.versions.node });
  expect(result.machine.memoryBytes).toBeGreaterThan(0);
  expect(result.telemetry.meanCpuPercent).toBeGreaterThan(0);
  expect(result.detail.timeline.length).toBeGreaterThan(3);
  expect(summary).toMatchObject({
    runs: 1,
    memoryChangeBytes: expect.any(Number),
    diskChangeBytes: expect.any(Number),
  });
  expect(summary.wallSeconds).toBeGreaterThan(5);
  expect((await machine.json("show", result.id)).results).toEqual([result]);
  expect((await machine.cli("show", result.id)).stdout).toMatch(/Speed +[\d.]+ .FLOP\/s.*Versions/s);
  expect((await machine.cli("history")).stdout).toMatch(
    new RegExp(`${result.id}.*matmul 200 f32 +CPU +ort-cpu.*first`),
  );
});

test("run prints each result and ends with a summary; the options set samples and threads", async () => {
  const { stdout, status } = await box().cli(
    "run",
    "add",
    "--set",
    "size=100,200",
    "--samples",
    "12",
    "--warmup",
    "0",
    "--threads",
    "1",
  );
  expect(status).toBe(0);
  expect(stdout.match(/Samples +12\b/g)).toHaveLength(2);
  expect(stdout).toContain("on 1 thread");
  expect(stdout.trim().split("\n").at(-1)).toMatch(
    /^2 runs \(2 ok\) in [\d.]+ m?s of wall time.*memory use changed by [+-].*disk use by [+-]/,
  );
});

test.for([
  [["run", "matmol"], /no workload "matmol". Did you mean "matmul"/],
  [["run", "add", "matmul", "--set", "sise=3"], /parameter "sise". Did you mean "size"/],
  [["run", "matmul", "--set", "__proto__=3"], /no parameter "__proto__"/],
  [["run", "matmul", "--set", "size=64,0"], /nearest is size=1\./],
  [["run", "matmul", "--set", "size=2k"], /whole number/],
  [["run", "matmul", "--set", "size"], /NAME=VALUE/],
  [["run", "matmul", "--set", "dtype=fp32"], /Did you mean "f32"/],
  [["run", "matmul", "--set", "size=64,9000000"], /needs [\d.]+ TiB of memory.*largest that fits is size=\d+/],
  [["run", "matmul", "--set", "form=ata", "--set", "m=3", "--set", "n=4"], /Set n=3/],
  [
    [
      "run",
      "add",
      "--set",
      `rows=${[...Array(40).keys()].map((n) => n + 1)}`,
      "--set",
      `cols=${[...Array(40).keys()].map((n) => n + 1)}`,
    ],
    /1600 jobs.*limit is 1000/,
  ],
  [["run", "matmul", "--device", "cpuu"], /Did you mean "cpu"/],
  [["run", "matmul", "--device", "99"], /no GPU 99/],
  [["run", "matmul", "--engine", "ort-cpuu"], /Did you mean "ort-cpu"/],
  [["run", "matmul", "--duration", "30"], /--duration.*as in 30s/],
  [["run", "matmul", "--threads", "0"], /--threads/],
  [["run", "matmul", "--readonly"], /--readonly forbids/],
  [["run", "matmul", "--quik"], /Did you mean --quick/],
  [["run"], /missing required argument/],
  [["rnu"], /Did you mean "run"/],
  [["queue", "stpo"], /Did you mean "stop"/],
  [["queue", "stop", "zz"], /no job "zz"/],
  [["show", "../x"], /no result "..\/x"/],
  [["snapshot", "--sysroot", "/nowhere"], /neither proc\/ nor sys\//],
  [["snapshot", "--replay", "/nowhere"], /\/nowhere/],
] as const)("%j is refused in one line, before anything is queued", async ([args, message]) => {
  const machine = box();
  const { status, stdout, stderr } = await machine.cli(...args);
  expect([status, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^gpubench-tui: [^\n]+\n$/);
  expect(stderr).toMatch(message);
  expect(existsSync(machine.stateDir)).toBe(false);
});

test("the size that is offered as the largest really is", async () => {
  const machine = box();
  const size = Number(/size=(\d+)\.$/m.exec((await machine.cli("run", "matmul", "--set", "size=9000000")).stderr)?.[1]);
  await machine.cli("queue", "pause");
  expect((await machine.cli("run", "matmul", "--set", `size=${size + 1}`, "--detach")).status).toBe(2);
  expect((await machine.cli("run", "matmul", "--set", `size=${size}`, "--detach")).status).toBe(0);
});

test("-v adds the trace, and a state directory that cannot be used is named", async () => {
  const file = join(scratch(), "file");
  writeFileSync(file, "");
  expect((await box().cli("run", "matmol", "-v")).stderr).toMatch(/\n\s+at /);
  for (const args of [["run", "add", "--quick"], ["history"], ["queue"], ["show", "x"]]) {
    expect(await box().cli(...args, "--state-dir", file)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^gpubench-tui: Cannot use the state directory .*--state-dir.\n$/),
    });
  }
});

test("a damaged or newer result is reported, and the others still load", async () => {
  const machine = box();
  const [good] = (await machine.json("run", "add", "--quick")).results;
  const path = (id: string) => join(machine.stateDir, "results", `${id}.json`);
  writeFileSync(path("cut"), readFileSync(path(good.id)).subarray(0, 200));
  writeFileSync(path("newer"), '{"schema":2}');
  const { results, stderr } = await machine.json("history");
  expect(results.map(({ id }) => id)).toEqual([good.id]);
  expect(stderr).toMatch(/cut.json is damaged/);
  expect(stderr).toMatch(/newer.json is in format 2, from a newer/);
  expect(readFileSync(path("newer"), "utf8")).toBe('{"schema":2}');
});

test("auto says that it cannot reach a visible GPU before it uses the CPU, and never takes a software adapter", async (context) => {
  const { results, stderr, exit } = await gpuBox(context, {}, lavapipeEnv(context)).json("run", "matmul", "--quick");
  expect(stderr.split("\n")[0]).toMatch(/^GPU 0 .*H100.* is visible but no engine reaches it, so auto uses the CPU/);
  expect(results).toMatchObject([{ status: "ok", device: { kind: "cpu" } }]);
  expect(results[0].warnings[0]).toContain("no engine reaches it");
  expect(exit).toBe(0);
});

test("a GPU job whose only adapter is software is skipped, not run there", async (context) => {
  const { results, exit } = await gpuBox(context, {}, lavapipeEnv(context)).json(
    "run",
    "matmul",
    "--quick",
    "--device",
    standinUuid(5),
    "--engine",
    "ort-webgpu",
  );
  expect(results).toMatchObject([
    {
      status: "skipped",
      device: { index: 5 },
      seconds: null,
      reason: expect.stringMatching(/shown to be this GPU.*llvmpipe/),
    },
  ]);
  expect(exit).toBe(3);
});

test("a GPU engine on the CPU, and the CPU's engine on a GPU, are skipped", async (context) => {
  const machine = gpuBox(context, { count: 1 });
  for (const [device, engine] of [
    ["cpu", "ort-webgpu"],
    ["0", "ort-cpu"],
  ]) {
    expect(await machine.json("run", "add", "--device", device!, "--engine", engine!)).toMatchObject({
      exit: 3,
      results: [{ status: "skipped" }],
    });
  }
});

test("--together measures on all its devices at the same time", async (context) => {
  const { results } = await box(lavapipeEnv(context)).json(
    "run",
    "add",
    "--quick",
    "--duration",
    "2s",
    "--device",
    "cpu,software",
    "--together",
  );
  expect(results).toMatchObject([
    { status: "ok", engine: "ort-cpu" },
    { status: "ok", engine: "ort-webgpu", device: { kind: "software" } },
  ]);
  const at = (field: string) => results.map(({ startedAt, detail }) => Date.parse(startedAt) / 1000 + detail[field]);
  expect(Math.max(...at("measuredFromSeconds"))).toBeLessThan(Math.min(...at("measuredToSeconds")));
  expect(results[1].warnings.join()).toContain("not a GPU result");
});
