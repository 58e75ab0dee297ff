import { availableParallelism } from "node:os";
import { delimiter, isAbsolute, resolve } from "node:path";
import type { Job } from "../../core/job.ts";
import { namedPython, PYTHON_SETTING } from "../../engines/torch/find-python.ts";

// A runner outlives the shell that started it, and takes jobs from others. So each job carries the variables that
// decide which devices and libraries it gets. The list is closed, because these are written to disk.
const CARRIED =
  /^(PATH|LD_LIBRARY_PATH|DYLD_LIBRARY_PATH|CONDA_PREFIX|VIRTUAL_ENV|PYTHON(PATH|HOME|USERBASE|NOUSERSITE)|NODE_PATH|DRI_PRIME|(CUDA|CUBLAS|VK|MESA|LP|HIP|ROCR|OMP|MKL|HSA|PYTORCH|NCCL|RCCL|GLOO|TORCH_NCCL|FI|OFI_NCCL|UCX|GGML)_\w+|GPUBENCH_TUI_(?!NUGET)\w+|XDG_(DATA|CONFIG|CACHE)_\w+)$/;
const HOLDS_PATHS = /(PATH|_PREFIX|VIRTUAL_ENV|_FILES|_FILENAMES)$/;

/** ort-cpu runs tiles on Node's pool of threads, which has four unless told. */
const POOL_THREADS = Math.max(4, availableParallelism());

function pick(env: NodeJS.ProcessEnv, carried: boolean): Record<string, string> {
  const entries = Object.entries(env).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return Object.fromEntries(entries.filter(([name]) => CARRIED.test(name) === carried));
}

/** The job has another working directory, and must find what was found from this one. */
export function carriedEnv(env: NodeJS.ProcessEnv): Record<string, string> {
  const absolute = (path: string): string => (path === "" || isAbsolute(path) ? path : resolve(path));
  const carried = pick(env, true);
  for (const [name, value] of Object.entries(carried)) {
    if (name === PYTHON_SETTING) carried[name] = absolute(value && (namedPython(value, env) ?? value));
    // Nothing is ever taken from a relative folder on the PATH.
    else if (name !== "PATH" && HOLDS_PATHS.test(name))
      carried[name] = value.split(delimiter).map(absolute).join(delimiter);
  }
  return carried;
}

export function jobEnv(runnerEnv: NodeJS.ProcessEnv, carried: Record<string, string>): Record<string, string> {
  return {
    ...pick(runnerEnv, false),
    ...pick(carried, true),
    ORT_DISABLE_TELEMETRY: "1",
    UV_THREADPOOL_SIZE: String(POOL_THREADS),
  };
}

/** NumPy asks Linux for huge pages for its large arrays. With this, glibc does so from 2.35 on. */
export const HUGE_PAGES = { GLIBC_TUNABLES: "glibc.malloc.hugetlb=1" };

/** A user's own model runs as it would for them, and `leak` looks for growth that is smaller than such a page. */
export const wantsHugePages = ({ engine, file, workload }: Job): boolean =>
  engine === "ort-cpu" && !file && workload !== "leak";
