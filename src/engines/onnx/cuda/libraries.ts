// The provider's own file says which CUDA it was built for, so no version is written here but cuDNN's.
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { Declined } from "../../../graph/backend.ts";
import { entriesOf } from "../../cuda/library-folders.ts";

/** libcuda comes with the driver. */
const OF_TOOLKIT = /^lib(cu(?!da\.)|nv(rtc|JitLink))/;
/** A provider that does not link to it loads it by this name at the first convolution. */
const CUDNN = "libcudnn.so.9";

export interface Libraries {
  cudaMajor: number;
  /** To load in this order, before the provider, whose own search would miss those in Python environments. */
  paths: string[];
}

function sharedStart(a: string, b: string): number {
  const [left, right] = [a.split("/"), b.split("/")];
  return [...left, ""].findIndex((part, at) => part !== right[at]);
}

/** Throws Declined with what is missing or of another version, and the fix. */
export function findLibraries(
  needed: readonly string[],
  folders: readonly string[],
  driverMajor: number | null,
): Libraries {
  const wanted = needed.filter((name) => OF_TOOLKIT.test(name));
  const anchor = wanted.find((name) => /^libcu(dart|blas)\.so\.\d+$/.test(name));
  if (!anchor) throw new Declined("The CUDA provider names no CUDA library. Run `gpubench-tui setup cuda --force`.");
  const cudaMajor = Number(anchor.split(".").at(-1));
  const built = `ONNX Runtime's provider is built for CUDA ${cudaMajor}`;
  if (driverMajor !== null && driverMajor < cudaMajor)
    throw new Declined(
      `${built}, and the driver is for CUDA ${driverMajor}. Update the driver, or use the torch engine.`,
    );
  const copies = (name: string): string[] => folders.map((folder) => join(folder, name)).filter(existsSync);
  // cuDNN has one name for every CUDA, so the copy nearest to the right CUDA is the likeliest to be for it.
  const [home = ""] = copies(anchor).map(dirname);
  const nearest = (name: string): string | undefined =>
    copies(name).sort((a, b) => sharedStart(b, home) - sharedStart(a, home))[0];
  const paths = wanted.map((name) => {
    const path = nearest(name);
    if (path) return path;
    const [other] = folders.flatMap((folder) => entriesOf(folder, new RegExp(`^${name.split(".")[0]}\\.so\\.\\d+$`)));
    const found = other ? `but ${dirname(other)} has ${basename(other)}` : "which was not found";
    const fix = `Activate an environment with a PyTorch for CUDA ${cudaMajor}, or put that CUDA and cuDNN on LD_LIBRARY_PATH.`;
    throw new Declined(`${built} and needs ${name}, ${found}. ${fix}`);
  });
  const early = (path: string): number => Number(/^lib(cudart|cublasLt|nvJitLink)\./.test(basename(path)));
  const all = [...new Set([...paths, ...[nearest(CUDNN) ?? []].flat()])];
  return { cudaMajor, paths: all.sort((a, b) => early(b) - early(a)) };
}
