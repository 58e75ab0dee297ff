import { existsSync } from "node:fs";
import { machine } from "node:os";
import { join } from "node:path";
import { EXTRAS, ROOT } from "./paths.ts";

const INSTALL = "run scripts/install-extras.sh";
const cudaHeaders = join(EXTRAS, "targets", machine() === "x86_64" ? "x86_64-linux" : "sbsa-linux", "include");

const EXTRA = {
  nvmlHeader: { path: join(cudaHeaders, "nvml.h"), why: `the NVML header is missing; ${INSTALL}` },
  cudaHeader: {
    path: join(EXTRAS, "../cuda/targets/x86_64-linux/include/cublas_v2.h"),
    why: `the CUDA and cuBLAS headers are missing; ${INSTALL}`,
  },
  clang: { path: "/usr/bin/clang-14", why: `clang 14 is missing; ${INSTALL}` },
  ptxas: { path: join(EXTRAS, "../ptxas/bin/ptxas"), why: `ptxas is missing; ${INSTALL}` },
  lavapipe: {
    path: join(EXTRAS, `share/vulkan/icd.d/lvp_icd.${machine()}.json`),
    why: `lavapipe is missing; ${INSTALL}`,
  },
  node20: { path: join(EXTRAS, "../node20/bin/node"), why: `Node 20 is missing; ${INSTALL}` },
  node24: { path: join(EXTRAS, "../node24/bin/node"), why: `Node 24 is missing; ${INSTALL}` },
  pySpy: { path: join(EXTRAS, "../tools/bin/py-spy"), why: `py-spy is missing; ${INSTALL}` },
  numpy: { path: join(EXTRAS, "bin/python"), why: `NumPy is missing; ${INSTALL}` },
  python: { path: join(EXTRAS, "../tools/bin/python"), why: `the tests' Python is missing; ${INSTALL}` },
  torch: { path: join(EXTRAS, "../torch/bin/python"), why: `PyTorch is missing; ${INSTALL}` },
  llamaBench: { path: join(EXTRAS, "../llama/bin/llama-bench"), why: `llama.cpp is missing; ${INSTALL}` },
  tfjsNode: { path: join(EXTRAS, "../tfjs/node_modules"), why: `tfjs-node is missing; ${INSTALL}` },
  actionlint: { path: join(EXTRAS, "../tools/bin/actionlint"), why: `actionlint is missing; ${INSTALL}` },
  prometheus: { path: join(EXTRAS, "../servers/usr/bin/prometheus"), why: `Prometheus is missing; ${INSTALL}` },
  slurm: { path: join(EXTRAS, "../servers/usr/sbin/slurmctld-wlm"), why: `Slurm is missing; ${INSTALL}` },
  zsh: { path: "/usr/bin/zsh", why: `zsh is missing; ${INSTALL}` },
  fish: { path: "/usr/bin/fish", why: `fish is missing; ${INSTALL}` },
  strace: { path: "/usr/bin/strace", why: `strace is missing; ${INSTALL}` },
  chromium: { path: "/usr/bin/chromium", why: `Chromium is missing; ${INSTALL}` },
  fashionMnist: { path: "/usr/share/datasets/fashion-mnist", why: `dataset-fashion-mnist is missing; ${INSTALL}` },
  sshd: { path: join(EXTRAS, "../servers/usr/sbin/sshd"), why: `sshd is missing; ${INSTALL}` },
  tmux: { path: "/usr/bin/tmux", why: `tmux is missing; ${INSTALL}` },
};

interface Skippable {
  skip(note: string): never;
}

/** The path of something that tests need beyond npm. Without it the test is skipped, or fails in CI. */
export function need(context: Skippable, name: keyof typeof EXTRA): string {
  return present(context, EXTRA[name]);
}

/** The same for what a script in scripts/extras installs, by its path under .extras. */
export function needExtra(context: Skippable, path: string): string {
  return present(context, { path: join(EXTRAS, "..", path), why: `.extras/${path} is missing; ${INSTALL}` });
}

function present(context: Skippable, { path, why }: { path: string; why: string }): string {
  if (existsSync(path)) return path;
  if (process.env.GPUBENCH_TUI_REQUIRE_EXTRAS) throw new Error(why);
  return context.skip(why);
}

/** For the benchmark, which has nothing to skip to. */
export const REQUIRED: Skippable = {
  skip(note) {
    throw new Error(note);
  },
};

/** Other projects' captures of real tool output. They are not ours to ship, so they live beside the checkout. */
export function captures(context: Skippable): string {
  const path = join(ROOT, "../shared/captures");
  return existsSync(path) ? path : context.skip("the captures of real hardware are not at ../shared/captures");
}
