import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, type TestContext, test } from "vitest";
import { koffiType } from "../../src/engines/cuda/bind.ts";
import { NVML_SIGNATURES } from "../../src/engines/cuda/ecc.ts";
import { findCublas, whyUnsuitable } from "../../src/engines/cuda/find-cublas.ts";
import { BLAS_SIGNATURES, CONSTANTS, DRIVER_SIGNATURES } from "../../src/engines/cuda/signatures.ts";
import { buildCuda, FAULT, standinCuda } from "../standins/cuda.ts";
import { type Settings, standinUuid } from "../standins/nvml.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";

function cudaBox(context: TestContext, settings: Settings = {}, env: NodeJS.ProcessEnv = {}) {
  const cuda = standinCuda(context, settings);
  const machine = box({ ...cuda.env, ...env });
  return { ...machine, cuda, run: (line: string) => machine.json("run", ...line.split(" ")) };
}

test("every signature and constant is that of NVIDIA's headers", (context) => {
  const pointers = (result: string, signatures: Record<string, string>) =>
    Object.entries(signatures).map(([name, list]) => `${result} (*is_${name})(${list || "void"}) = ${name};`);
  const lines = [
    // This makes the headers declare each exported symbol under its own name, older versions included.
    "#define __CUDA_API_VERSION_INTERNAL",
    "#include <cuda.h>",
    "#include <cublas_v2.h>",
    ...pointers("CUresult", DRIVER_SIGNATURES),
    ...pointers("cublasStatus_t", BLAS_SIGNATURES),
    ...Object.entries(CONSTANTS).map(([name, value]) => `_Static_assert(${name} == ${value}, "${name}");`),
  ];
  const flags = ["-fsyntax-only", "-Werror=incompatible-pointer-types", "-I", dirname(need(context, "cudaHeader"))];
  const compile = (more: string) => () =>
    execFileSync("cc", [...flags, "-xc", "-"], { input: [...lines, more].join("\n"), stdio: "pipe" });
  expect(compile("")).not.toThrow();
  expect(compile("CUresult (*is_old)(CUdeviceptr *, size_t) = cuMemAlloc;")).toThrow(/incompatible/);
});

test("the NVML calls of the memory test are those of its header", (context) => {
  const lines = Object.entries(NVML_SIGNATURES).map(
    ([name, list]) => `nvmlReturn_t (*is_${name})(${list || "void"}) = ${name};`,
  );
  const flags = ["-fsyntax-only", "-Werror=incompatible-pointer-types", "-include", need(context, "nvmlHeader")];
  expect(() => execFileSync("cc", [...flags, "-xc", "-"], { input: lines.join("\n"), stdio: "pipe" })).not.toThrow();
});

test("a C type that is not known is refused, and not taken for an int", () => {
  expect(["CUdevice", "CUdeviceptr", "CUevent *"].map(koffiType)).toEqual(["int", "uint64_t", "void *"]);
  for (const type of ["float", "CUgraph", "unsigned long long"]) expect(() => koffiType(type)).toThrow(type);
});

test("the stand-ins refuse what the real libraries refuse", (context) => {
  const header = need(context, "cudaHeader");
  const [built, program] = [buildCuda(header), join(scratch(), "misuse")];
  const libraries = ["driver/libcuda.so.1", "blas/libcublas.so.12", "blas/libcublasLt.so.12"].map((at) =>
    join(built, at),
  );
  execFileSync("cc", ["-I", dirname(header), "-o", program, join(ROOT, "test/standins/cuda/misuse.c"), ...libraries]);
  const { env } = standinCuda(context);
  const paths = `${env.LD_LIBRARY_PATH}:${env.GPUBENCH_TUI_CUBLAS}`;
  expect(execFileSync(program, { env: { ...env, LD_LIBRARY_PATH: paths }, encoding: "utf8" })).toBe("done\n");
});

describe("the cuda engine", () => {
  test("multiplies matrices that are not square in every format, and takes its time from events", async (context) => {
    const { run } = cudaBox(context, { "all.gflops": 0.01 });
    const shape = "--quick --set m=24 --set k=56";
    const plain = await run(`matmul ${shape} --set n=40 --set dtype=bf16,f16,tf32,f32,f64`);
    const gram = await run(`matmul ${shape} --set form=ata`);
    expect([...plain.results, ...gram.results]).toHaveLength(6);
    for (const result of [...plain.results, ...gram.results]) {
      expect(result).toMatchObject({
        engine: "cuda",
        status: "ok",
        versions: { cublas: "12.9.1", cudaDriver: "13.0" },
      });
      expect(result.flopsPerSecond / 1e7).toBeCloseTo(1, 4);
    }
    const [tf32, f32] = plain.results.slice(2).map((result) => result.correctness.maxError);
    expect(tf32).toBeGreaterThan(100 * f32);
  });

  test("counts the bytes of each kind of copy", async (context) => {
    const { run } = cudaBox(context, { "all.memoryGbs": 3, "all.pcieGbs": 2, "all.peerGbs": 5 });
    const { results } = await run(
      "bandwidth transfer peer-copy --quick --set memory=pinned,pageable --set direction=to-host",
    );
    expect(results.map((result) => Math.round(result.bytesPerSecond / 1e7) / 100)).toEqual([3, 2, 1, 5]);
    expect(results[3].links).toMatchObject([{ from: standinUuid(0), to: standinUuid(1), direct: true }]);
  });

  test("says when a copy between GPUs passes through the host, and names a pair that loses data", async (context) => {
    const { run, cuda } = cudaBox(context, { count: 3, "gpu2.peerAccess": 0 });
    const [staged] = (await run("peer-copy --quick --device 0 --set to=2")).results;
    expect(staged).toMatchObject({
      links: [{ to: standinUuid(2), direct: false }],
      notes: [expect.stringMatching(/host/)],
    });
    cuda.set({ "gpu1.peerDrops": 1 });
    const [spoilt] = (await run("peer-copy --quick --device 0 --set pairs=all")).results;
    expect(spoilt).toMatchObject({ status: "wrong", reason: expect.stringContaining("from GPU 1 to GPU 0") });
  });

  test("picks the card by UUID where CUDA numbers unlike cards differently, and touches no other", async (context) => {
    const older = {
      "gpu0.name": "Tesla T4",
      "gpu0.major": 7,
      "gpu0.minor": 5,
      "gpu0.gflops": 0.5,
      "gpu0.temperature": 33,
    };
    const { run, cuda } = cudaBox(context, older, { CUDA_VISIBLE_DEVICES: "0,1" });
    const [result] = (await run("matmul --device 0 --set size=64 --duration 1200ms")).results;
    expect(result).toMatchObject({ device: { id: standinUuid(0), index: 0 }, params: { dtype: "f16" } });
    expect(result.flopsPerSecond / 1e9).toBeCloseTo(0.5, 3);
    expect(result.telemetry.maxTemperatureCelsius).toBe(33);
    expect(result.reference).toMatchObject({ kind: "datasheet", perSecond: 65e12 });
    expect(cuda.logged("context")).toEqual([0]);
  });

  test("keeps to CUDA_VISIBLE_DEVICES, whose numbers are CUDA's own", async (context) => {
    const { run, cuda } = cudaBox(context, { "gpu0.name": "Tesla T4", "gpu0.major": 7 }, { CUDA_VISIBLE_DEVICES: "0" });
    const { results } = await run("matmul --quick --engine cuda --device 0,1");
    expect(results).toMatchObject([
      { status: "skipped", reason: expect.stringContaining("CUDA_VISIBLE_DEVICES=0") },
      { status: "ok", device: { index: 1 } },
    ]);
    expect(cuda.logged("context")).toEqual([1]);
  });

  test("runs on a MIG instance, and holds it to no whole card's figure", async (context) => {
    const { run } = cudaBox(context, { "gpu0.mig": 1 });
    const [result] = (await run("matmul --device 0 --set size=64 --samples 3")).results;
    expect(result).toMatchObject({ status: "ok", engine: "cuda", notes: [expect.stringContaining("MIG")] });
    expect(result.reference).toBeUndefined();
  });

  test("without a cuBLAS that the driver supports, copies and says how to get one", async (context) => {
    const { run } = cudaBox(context, { "gpu0.cudaVersion": 11080 });
    const { results } = await run("matmul bandwidth --quick --engine cuda --device 0");
    expect(results).toMatchObject([
      {
        status: "skipped",
        reason: expect.stringMatching(/needs a driver for CUDA 12.*pip install -U nvidia-cublas-cu11/),
      },
      { status: "ok" },
    ]);
  });

  test("declines a format that the card would only imitate", async (context) => {
    const { run } = cudaBox(context, { "all.major": 7 });
    const { results, exit } = await run("matmul --quick --engine cuda --device 0 --set dtype=tf32,bf16");
    expect(results.map((result) => result.reason)).toEqual([
      expect.stringContaining("tf32 on this card"),
      expect.stringContaining("bf16 on this card"),
    ]);
    expect(exit).toBe(3);
  });

  test("computes tf32 in tf32, even where a variable has turned that off", async (context) => {
    const { run } = cudaBox(context, {}, { NVIDIA_TF32_OVERRIDE: "0" });
    const [result] = (await run("matmul --quick --device 0 --set dtype=tf32")).results;
    expect(result.correctness.maxError).toBeGreaterThan(1e-4);
  });

  test("says why the GPU was passed over when the CPU cannot do the work either", async (context) => {
    const { run } = cudaBox(context, {}, { CUDA_VISIBLE_DEVICES: "" });
    expect((await run("transfer --quick")).results).toMatchObject([
      { status: "skipped", device: { kind: "gpu" }, reason: expect.stringContaining("hides this GPU") },
    ]);
  });

  test("does not let an earlier answer pass for a kernel that stopped writing", async (context) => {
    const { run } = cudaBox(context, { "gpu0.fault": FAULT.idle, "gpu0.faultFrom": 1 });
    expect((await run("matmul --quick --device 0")).results).toMatchObject([{ status: "wrong", flopsPerSecond: null }]);
  });
});

describe("finding cuBLAS", () => {
  function disk(...files: string[]) {
    const root = scratch();
    for (const file of files) {
      mkdirSync(dirname(join(root, file)), { recursive: true });
      writeFileSync(join(root, file), "");
    }
    const found = (env: NodeJS.ProcessEnv) =>
      findCublas({ HOME: join(root, "home"), ...env }, root).map(
        ({ path, major, minor }) => `${major}.${minor} ${path.slice(root.length + 1)}`,
      );
    return { root, found };
  }

  test("looks in toolkits, wheels and conda environments, and puts the newest first", () => {
    const wheels = "work/env/lib/python3.12/site-packages";
    const { root, found } = disk(
      "usr/local/cuda-11.8/lib64/libcublas.so.11.11.3.6",
      "toolkit/targets/x86_64-linux/lib/libcublas.so.12.1.3.1",
      `${wheels}/nvidia/cublas/lib/libcublas.so.12`,
      `${wheels}/nvidia_cublas_cu12-12.8.4.1.dist-info/METADATA`,
      `${wheels}/nvidia/cu13/lib/libcublas.so.13`,
      "home/miniconda3/envs/train/lib/libcublas.so.12.4.5.8",
      "libs/libcublas.so.10",
      "libs/libcublas.so.11",
    );
    symlinkSync("libcublas.so.11.11.3.6", join(root, "usr/local/cuda-11.8/lib64/libcublas.so.11"));
    expect(
      found({ PATH: join(root, "work/env/bin"), CUDA_HOME: join(root, "toolkit"), LD_LIBRARY_PATH: `:${root}/libs` }),
    ).toEqual([
      `13.null ${wheels}/nvidia/cu13/lib/libcublas.so.13`,
      `12.8 ${wheels}/nvidia/cublas/lib/libcublas.so.12`,
      "12.4 home/miniconda3/envs/train/lib/libcublas.so.12.4.5.8",
      "12.1 toolkit/targets/x86_64-linux/lib/libcublas.so.12.1.3.1",
      "11.11 usr/local/cuda-11.8/lib64/libcublas.so.11.11.3.6",
      "11.null libs/libcublas.so.11",
    ]);
  });

  test("takes only what the setting names, and refuses one that names nothing", () => {
    const { root, found } = disk("usr/lib64/libcublas.so.13", "mine/libcublas.so.12");
    for (const path of ["mine", "mine/libcublas.so.12"])
      expect(found({ GPUBENCH_TUI_CUBLAS: join(root, path) })).toEqual(["12.null mine/libcublas.so.12"]);
    expect(() => found({ GPUBENCH_TUI_CUBLAS: join(root, "typo") })).toThrow(/GPUBENCH_TUI_CUBLAS=.*typo names no/);
  });

  test.for([
    [13, 0, 12, 90, /needs a driver for CUDA 13/],
    [13, 0, 13, 70, /no longer supports/],
    [12, 4, 13, 120, /older than this card/],
    [11, 10, 12, 90, /older than this card/],
    [12, 8, 12, 100, /^null$/],
    [11, 3, 13, 80, /^null$/],
  ] as const)("judges cuBLAS %i.%i with CUDA %i on capability %i", ([major, minor, driver, capability, why]) => {
    expect(String(whyUnsuitable({ path: "", major, minor }, driver, capability))).toMatch(why);
  });
});

test("a job on two GPUs is watched on both", async (context) => {
  const { run } = cudaBox(context, { "gpu0.temperature": 51, "gpu1.temperature": 77 });
  const [{ devices, deviceTelemetry }] = (await run("peer-copy --device 0 --set mib=1 --duration 1500ms")).results;
  expect(devices.map(({ id }) => id)).toEqual([standinUuid(0), standinUuid(1)]);
  expect(deviceTelemetry.map(({ telemetry }) => telemetry.maxTemperatureCelsius)).toEqual([51, 77]);
});
