// The stand-in CUDA driver and cuBLAS. cuda/README.md has the keys that they add to the stand-in NVML's control file.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { TestContext } from "vitest";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";
import { ptxToC } from "./cuda/ptx-to-c.ts";
import { type Settings, standinNvml } from "./nvml.ts";

const source = (name: string): string => join(ROOT, "test/standins/cuda", name);
const SOURCES = ["cuda.c", "cublas.c", "cublas-lt.c", "device.h", "kernel.h", "../nvml/control.h"].map(source);
export const PTX = join(ROOT, "src/engines/cuda/kernels/kernels.ptx");

export const FAULT = { wrong: 1, nan: 2, idle: 3, hang: 4, flipped: 6 };
export const PIDS = { own: 0, host: 1, none: 2 };

/** A folder with driver/ and blas/. It is built once for each version of its source. */
export function buildCuda(header: string): string {
  const hash = createHash("sha256");
  for (const file of [header, ...SOURCES]) hash.update(readFileSync(file));
  const kernels = ptxToC(readFileSync(PTX, "utf8"));
  hash.update(kernels);
  const folder = join(ROOT, ".cache/cuda", hash.digest("hex").slice(0, 16));
  if (existsSync(folder)) return folder;
  const side = `${folder}.${crypto.randomUUID()}`;
  const compile = (place: string, name: string, file: string, ...linked: string[]): string => {
    mkdirSync(join(side, place), { recursive: true });
    const flags = [
      "-shared",
      "-fPIC",
      "-O2",
      "-fwrapv",
      "-fno-strict-aliasing",
      "-I",
      source(""),
      "-Wno-deprecated-declarations",
      `-Wl,-soname,${name}`,
    ];
    execFileSync("cc", [
      ...flags,
      "-I",
      dirname(header),
      "-o",
      join(side, place, name),
      source(file),
      ...linked,
      "-lm",
    ]);
    return join(side, place, name);
  };
  mkdirSync(side, { recursive: true });
  writeFileSync(join(side, "kernels.c"), kernels);
  const needed = [
    compile("driver", "libcuda.so.1", "cuda.c", join(side, "kernels.c")),
    compile("blas", "libcublasLt.so.12", "cublas-lt.c"),
  ];
  compile("blas", "libcublas.so.12", "cublas.c", ...needed);
  try {
    renameSync(side, folder);
  } catch {
    // Another test file built it meanwhile.
    rmSync(side, { recursive: true });
  }
  return folder;
}

/** The stand-in NVML's environment, with the libraries that `buildCuda` put in `folder`. */
export const cudaEnv = <Env extends { LD_LIBRARY_PATH: string }>(folder: string, nvml: Env) => ({
  ...nvml,
  LD_LIBRARY_PATH: `${join(folder, "driver")}${delimiter}${nvml.LD_LIBRARY_PATH}`,
  GPUBENCH_TUI_CUBLAS: join(folder, "blas"),
});

/** Two idle GPUs, unless `settings` say otherwise, for any process that is given `env`. */
export function standinCuda(context: TestContext, settings: Settings = {}) {
  const folder = buildCuda(need(context, "cudaHeader"));
  const idle = { count: 2, "all.util": 0, "all.usedMib": 0, "all.limitWatts": 700 };
  const nvml = standinNvml({ header: need(context, "nvmlHeader"), folder: scratch(), smi: false }, idle);
  nvml.set(settings);
  return { ...nvml, env: cudaEnv(folder, nvml.env) };
}
