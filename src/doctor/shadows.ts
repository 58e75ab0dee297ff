// CUDA's libraries from elsewhere that are loaded in place of those that came with PyTorch.
import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Cause } from "./cuda-driver.ts";
import { shellWord } from "./find-python.ts";
import type { PythonFacts } from "./probe.ts";

const CUDA_LIBRARY = /^lib(cudart|cublas|cudnn|nccl|nvJitLink|nvrtc|cusparse|cusolver|cufft|curand|cupti)/;
/** PyTorch's RPATH wins over LD_LIBRARY_PATH for most, but not for the parts that these load when first used. */
const LOADED_LATE = /^lib(cudnn|nccl|cublas|cudart)/;

/** `libcudnn.so.9` for `libcudnn.so.9.1.0`. */
const sonameOf = (path: string): string => basename(path).replace(/(\.so\.\d+)\..*/, "$1");

/** A copy of the same release is as good as the original. */
const differs = (path: string, own: string): boolean =>
  existsSync(path) && existsSync(own) && statSync(path).size !== statSync(own).size;

function shadowsOf({ ownLibraries, loadedLibraries, error }: PythonFacts, candidates: (name: string) => string[]) {
  return ownLibraries.flatMap((own) => {
    const name = sonameOf(own);
    if (!CUDA_LIBRARY.test(name)) return [];
    const loaded = loadedLibraries.filter((path) => sonameOf(path) === name);
    // A load that fails leaves nothing mapped, so then the loader's order is all there is to go by.
    const taken = loaded.length > 0 ? loaded : error || LOADED_LATE.test(name) ? candidates(name).slice(0, 1) : [];
    return taken.filter((path) => differs(path, own));
  });
}

export function whatShadows(facts: PythonFacts, env: NodeJS.ProcessEnv): Cause | null {
  const preloaded = env.LD_PRELOAD?.split(/[:\s]+/).filter(existsSync) ?? [];
  const folders = env.LD_LIBRARY_PATH?.split(":").filter(Boolean) ?? [];
  const shadows = shadowsOf(facts, (name) => [
    ...preloaded.filter((path) => sonameOf(path) === name),
    ...folders.map((folder) => join(folder, name)).filter(existsSync),
  ]);
  const [first, ...others] = [...new Set(shadows.map((path) => realpathSync(path)))];
  if (!first) return null;
  const isShadow = (path: string): boolean => existsSync(path) && [first, ...others].includes(realpathSync(path));
  const without = (variable: string, all: string[], bad: (entry: string) => boolean): string[] => {
    const kept = all.filter((entry) => !bad(entry));
    if (kept.length === all.length) return [];
    return [kept.length > 0 ? `export ${variable}=${shellWord(kept.join(":"))}` : `unset ${variable}`];
  };
  const commands = [
    ...without("LD_PRELOAD", preloaded, isShadow),
    ...without("LD_LIBRARY_PATH", folders, (folder) => shadows.some((path) => isShadow(join(folder, sonameOf(path))))),
  ];
  return {
    message: `${first}${others.length > 0 ? ` and ${others.length} more are` : " is"} loaded in place of PyTorch's own.`,
    advice:
      commands.length > 0
        ? `Run \`${commands.join("; ")}\`, and make the same change where it is set.`
        : `Take ${dirname(first)} out of /etc/ld.so.conf.d or /etc/ld.so.preload, and run \`sudo ldconfig\`.`,
  };
}
