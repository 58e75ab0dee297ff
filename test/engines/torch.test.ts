import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, type TestContext, test } from "vitest";
import { findPython } from "../../src/engines/torch/find-python.ts";
import { decodeFp8, encodeFp8 } from "../../src/graph/dtype.ts";
import { standinCuda } from "../standins/cuda.ts";
import { pretendCuda } from "../standins/torch.ts";
import { box, ENDLESS, isRunning } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { until } from "../support/until.ts";

const QUICK = ["matmul", "--quick", "--engine", "torch"];

function script(body: string): string {
  const path = join(scratch(), "python");
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

describe("finding Python", () => {
  test("takes the chosen one, then a venv, conda and the PATH, and follows no link", () => {
    const [chosen, venv, conda, system] = ["a", "b", "c", "d"].map((name) => {
      const prefix = join(scratch(), name);
      mkdirSync(join(prefix, "bin"), { recursive: true });
      symlinkSync("/bin/sh", join(prefix, "bin/python"));
      return prefix;
    });
    const env = { PATH: `${system}/bin`, CONDA_PREFIX: conda, VIRTUAL_ENV: venv, GPUBENCH_TUI_PYTHON: chosen };
    expect(findPython(env)).toBe(`${chosen}/bin/python`);
    expect(findPython({ ...env, GPUBENCH_TUI_PYTHON: "/none" })).toBeUndefined();
    expect(findPython({ ...env, GPUBENCH_TUI_PYTHON: "" })).toBe(`${venv}/bin/python`);
    expect(findPython({ PATH: env.PATH, CONDA_PREFIX: conda })).toBe(`${conda}/bin/python`);
    expect(findPython({ PATH: env.PATH })).toBe(`${system}/bin/python`);
  });

  test("a missing or broken PyTorch is a reason with a fix", async (context) => {
    const { json, cli } = box();
    const absent = await json("run", ...QUICK, "--python", need(context, "python"));
    expect(absent).toMatchObject({ exit: 3, results: [{ status: "skipped" }] });
    expect(absent.results[0].reason).toMatch(/has no PyTorch.*--python/);
    const broken = await json("run", ...QUICK, "--python", script("echo 'OSError: libmkl.so' >&2; exit 1"));
    expect(broken.results[0].reason).toMatch(/does not load.*libmkl\.so.*--python/);
    const wrong = await cli("run", ...QUICK, "--python", "/none");
    expect(wrong).toMatchObject({ status: 2, stderr: expect.stringContaining("--python /none is no program") });
  });

  test("a plain run on the CPU starts no Python", async () => {
    const mark = join(scratch(), "started");
    const { results } = await box().json("run", "matmul", "--quick", "--python", script(`touch ${mark}`));
    expect(results).toMatchObject([{ status: "ok", engine: "ort-cpu" }]);
    expect(() => readFileSync(mark)).toThrow(/ENOENT/);
  });
});

test("keeps to its threads and formats, and counts Python's memory", async (context) => {
  const { json } = box({
    GPUBENCH_TUI_PYTHON: "",
    CONDA_PREFIX: dirname(dirname(need(context, "torch"))),
    VIRTUAL_ENV: "",
  });
  const { results } = await json("run", ...QUICK, "--threads", "1", "--set", "dtype=bf16,tf32");
  expect(results).toMatchObject([
    { status: "ok", threads: 1, versions: { torch: expect.stringMatching(/^2\./) } },
    { status: "skipped", reason: expect.stringContaining("does not compute in tf32") },
  ]);
  // Node alone takes under 100 MiB here, and importing PyTorch takes more than that again.
  expect(results[0].memory.peakProcessBytes).toBeGreaterThan(200 * 2 ** 20);
});

test("fp8 codes mean what PyTorch's do, and a product of them is checked against float64", async (context) => {
  const python = need(context, "torch");
  const program = "import torch; print(*torch.arange(256).byte().view(torch.float8_e4m3fn).double().tolist())";
  const values = execFileSync(python, ["-c", program], { encoding: "utf8" }).split(" ").map(Number);
  expect(values.map((_, code) => decodeFp8(code))).toEqual(values);
  expect(values.slice(0, 127).map(encodeFp8)).toEqual([...Array(127).keys()]);
  expect([17, 19, -1e9].map((value) => decodeFp8(encodeFp8(value)))).toEqual([16, 20, -448]);

  const { json, cli } = box({ GPUBENCH_TUI_PYTHON: python });
  const { results } = await json("run", "matmul", "--quick", "--set=dtype=fp8", "--set=m=5", "--set=k=48");
  expect(results).toMatchObject([{ status: "ok", engine: "torch", correctness: { passed: true, against: "float64" } }]);
  const odd = await cli("run", "matmul", "--set=dtype=fp8", "--set=size=100");
  expect(odd).toMatchObject({ status: 2, stderr: expect.stringContaining("multiple of 16") });
});

test("Python ends when the job's process is killed", async (context) => {
  const pids = join(scratch(), "pids");
  const { cli, running } = box({
    GPUBENCH_TUI_PYTHON: script(`echo $$ > ${pids}; exec ${need(context, "torch")} "$@"`),
  });
  await cli("run", ...ENDLESS, "--engine", "torch", "--detach");
  const job = await running();
  const python = Number(readFileSync(pids, "utf8"));
  expect(isRunning(python)).toBe(true);
  process.kill(job.pid, "SIGKILL");
  await until("the end of Python", () => !isRunning(python));
});

describe("on an NVIDIA card", () => {
  const uuid = (index: number) => `GPU-00000000-0000-0000-0000-00000000000${index}`;

  function pretending(context: TestContext, env = {}) {
    const log = join(scratch(), "log");
    const python = pretendCuda(context);
    const { json } = box({ ...standinCuda(context).env, GPUBENCH_TUI_PYTHON: python, PRETEND_LOG: log, ...env });
    return { json, lastCard: () => readFileSync(log, "utf8").trim().split("\n").at(-1) };
  }

  test("a CPU build is skipped, and never reported as a GPU result", async (context) => {
    const { json } = box({ ...standinCuda(context).env, GPUBENCH_TUI_PYTHON: need(context, "torch") });
    const { results } = await json("run", ...QUICK, "--device", "0");
    expect(results).toMatchObject([{ status: "skipped", reason: expect.stringContaining("has no CUDA support") }]);
  });

  test("picks the card by UUID, uses its tensor cores, and knows Python as its own process", async (context) => {
    const { json, lastCard } = pretending(context, { CUDA_VISIBLE_DEVICES: `${uuid(1)},${uuid(0)}` });
    const { results } = await json("run", ...QUICK, "--device", "0", "--duration", "2s");
    expect(results).toMatchObject([
      { status: "ok", params: { dtype: "bf16" }, memory: { gpuScope: "process" }, telemetry: { otherProcesses: 0 } },
    ]);
    expect(lastCard()).toBe(uuid(0));
  });

  test("copies to the host and to a peer", async (context) => {
    const { json, lastCard } = pretending(context);
    const copies = ["transfer", "peer-copy", "--set", "direction=to-host"];
    const { results } = await json("run", ...copies, "--quick", "--engine", "torch", "--device", "1");
    expect(results).toMatchObject([{ status: "ok", params: { memory: "pinned" } }, { status: "ok" }]);
    expect(lastCard()).toBe(uuid(0));
  });
});
