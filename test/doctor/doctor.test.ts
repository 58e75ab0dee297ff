// `doctor` on real builds of PyTorch, over the stand-in driver.
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, type TestContext, test } from "vitest";
import { kernelFiles, said } from "../check/machine.ts";
import { machines } from "../remote/ssh/sshd.ts";
import { standinCuda } from "../standins/cuda.ts";
import type { Settings } from "../standins/nvml.ts";
import { box } from "../support/box.ts";
import { cli, scratch } from "../support/cli.ts";
import { need, needExtra } from "../support/extras.ts";

function machine(context: TestContext, python: string, settings: Settings = {}, env: NodeJS.ProcessEnv = {}) {
  const cuda = standinCuda(context, settings);
  const path = [env.LD_LIBRARY_PATH ?? [], cuda.env.LD_LIBRARY_PATH].flat().join(":");
  const all = box({ ...cuda.env, ...env, LD_LIBRARY_PATH: path, GPUBENCH_TUI_PYTHON: python });
  return { ...all, doctor: () => all.json("doctor", "--sysroot", kernelFiles().root) };
}

const fixOf = (report: { findings: { rule: string; advice: string }[] }, name = "pytorch") =>
  report.findings.find(({ rule }) => rule === name)?.advice;

describe("PyTorch 2.9.1 for CUDA 12.8", () => {
  const wheel = (context: TestContext) => needExtra(context, "torch-cuda/bin/python");
  // CUDA's own runtime does not start on the stand-in, so PyTorch is told to count the cards through NVML.
  const BY_NVML = { PYTORCH_NVML_BASED_CUDA_CHECK: "1" };

  test("passes on a driver of an earlier minor version", async (context) => {
    const report = await machine(
      context,
      wheel(context),
      { driver: "535.104.05", "all.cudaVersion": 12020 },
      BY_NVML,
    ).doctor();
    expect(said(report, "pass")).toMatch(/^pytorch: PyTorch 2\.9\.1\+cu128 .* can use 2 GPUs/);
    expect(report.exit).toBe(0);
  });

  test("needs a newer driver than one for CUDA 11, or a release that was built for that", async (context) => {
    const old = { driver: "470.256.02", "all.cudaVersion": 11040, "all.major": 8 };
    const report = await machine(context, wheel(context), old).doctor();
    expect(report).toMatchObject({ schema: 1, verdict: "fail", exit: 1 });
    expect(said(report, "fail")).toMatch(/^pytorch: The driver 470\.256\.02 is too old .* CUDA 11\.4.* CUDA 12\.8\.$/);
    expect(fixOf(report)).toMatch(/pip install 'torch==2\.7\.\*' --index-url \S+\/cu118`.* 525 or newer/);
  });

  test("has no kernels for Pascal, and `devices` says the same", async (context) => {
    const { doctor, json } = machine(context, wheel(context), { "all.major": 6, "all.minor": 1 }, BY_NVML);
    const report = await doctor();
    expect(said(report, "fail")).toMatch(/no kernels .*\(sm_61\): it is built for sm_70 /);
    expect(fixOf(report)).toMatch(/pip uninstall -y torch && .* torch==2\.9\.1 --index-url \S+\/cu126`/);
    const [{ engines }] = (await json("devices")).devices;
    expect(engines.find(({ name }) => name === "torch").reason).toBe(`${report.findings[0].message} ${fixOf(report)}`);
  });

  test("is not blamed when the GPUs are hidden, or their fabric is down", async (context) => {
    const hidden = await machine(context, wheel(context), {}, { CUDA_VISIBLE_DEVICES: "2" }).doctor();
    expect(said(hidden, "fail")).toBe('pytorch: CUDA_VISIBLE_DEVICES="2" hides every GPU.');
    const waiting = await machine(context, wheel(context), { "all.cudaInit": 802 }).doctor();
    expect(fixOf(waiting)).toContain("systemctl enable --now nvidia-fabricmanager");
  });

  test("names the library that is loaded in place of its own, and not one that only lies on the path", async (context) => {
    const folder = scratch();
    const other = join(standinCuda(context).env.GPUBENCH_TUI_CUBLAS, "libcublasLt.so.12");
    for (const name of ["libcublas.so.12", "libcusolver.so.11"]) copyFileSync(other, join(folder, name));
    const harmless = await machine(context, wheel(context), {}, { ...BY_NVML, LD_LIBRARY_PATH: folder }).doctor();
    expect(said(harmless, "pass")).toMatch(/^pytorch: /);

    const preloaded = await machine(context, wheel(context), {}, { ...BY_NVML, LD_PRELOAD: other }).doctor();
    expect(said(preloaded, "fail")).toMatch(/does not load: .*symbol.*libcublasLt\.so\.12 is loaded in place/);
    expect(fixOf(preloaded)).toContain("`unset LD_PRELOAD`");
  });
});

test("a PyTorch for the CPU gets one cause and fix from doctor, run and profile", async (context) => {
  const python = need(context, "torch");
  const { doctor, json, env } = machine(context, python, { "all.cudaVersion": 12040 });
  const report = await doctor();
  const [{ message, advice }] = report.findings;
  expect(message).toMatch(/is a CPU-only build/);
  expect(advice).toMatch(/pip install .*torchvision --index-url \S+\/cu12\d`/);

  const queued = await json("run", "llm", "--detach");
  await json("queue", "stop", queued.results[0].id);
  expect(queued.stderr).toMatch(/uses the CPU, with its defaults \(.*model=/);
  expect(queued.stderr).toContain(`${message} ${advice}`);

  const { stdout } = await cli(["profile", "--json", "--", python, "-c", "import time; time.sleep(3)"], env);
  const { diagnoses } = JSON.parse(stdout);
  expect(diagnoses[0]).toMatchObject({ kind: "gpu-unused", advice, evidence: expect.arrayContaining([message]) });
});

describe("without PyTorch", () => {
  function withPackages(context: TestContext, sources: Record<string, string>) {
    const folder = scratch();
    for (const [name, source] of Object.entries(sources)) {
      mkdirSync(join(folder, name));
      writeFileSync(join(folder, name, "__init__.py"), `from types import SimpleNamespace as Made\n${source}\n`);
    }
    return machine(context, need(context, "python"), {}, { PYTHONPATH: folder }).doctor();
  }

  test("nothing is passed", async (context) => {
    expect(await withPackages(context, {})).toMatchObject({ verdict: "not-judged", exit: 3 });
  });

  test("JAX and TensorFlow are asked whether they see the cards", async (context) => {
    const report = await withPackages(context, {
      jax: '__version__ = "0.6.2"\ndef devices(): return [Made(platform="cpu")]',
      tensorflow: '__version__ = "2.19.0"\nconfig = Made(list_physical_devices=lambda kind: [kind])',
    });
    expect(said(report, "fail")).toBe("jax: JAX 0.6.2 sees no GPU.");
    expect(fixOf(report, "jax")).toContain("pip install 'jax[cuda12]==0.6.2'");
    expect(said(report, "pass")).toMatch(/^tensorflow: /);
  });

  test("a framework that crashes as it loads is a finding", async (context) => {
    const report = await withPackages(context, { torch: "import os; os.abort()" });
    expect(said(report, "fail")).toMatch(/^pytorch: .*does not load: it ended with SIGABRT/);
  });
});

test("it answers for other machines, each with its own Python", async (context) => {
  const env = { ...standinCuda(context).env, CUDA_VISIBLE_DEVICES: "" };
  const far = await machines(context, { hidden: { env }, bare: {} });
  const { status, stdout } = await cli(
    ["doctor", "--json", "--python", need(context, "python"), ...far.flags],
    far.env,
  );
  expect(JSON.parse(stdout).findings).toContainEqual(
    expect.objectContaining({ host: "hidden", rule: "cuda", verdict: "fail" }),
  );
  expect(JSON.parse(stdout).hosts.map(({ exitStatus }) => exitStatus)).toEqual([1, 3]);
  expect(status).toBe(1);
});
