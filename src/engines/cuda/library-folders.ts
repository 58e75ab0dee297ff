// Where CUDA's libraries may be. Most GPU machines have no toolkit, but do have them inside a Python environment.
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { findPython, PYTHON_SETTING } from "../torch/find-python.ts";

export function emptyOnError<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    // Most places to look in do not exist, and some are not ours to read.
    return [];
  }
}

export const entriesOf = (folder: string, names = /./): string[] =>
  emptyOnError(() => readdirSync(folder).filter((name) => names.test(name))).map((name) => join(folder, name));

const listed = (paths = ""): string[] => paths.split(":").filter(isAbsolute);

/** Wheels for CUDA 11 and 12 have a folder for each library under nvidia/, those for 13 share cu13/, and old PyTorch has its own. */
function wheelFolders(packages: string): string[] {
  return [...entriesOf(join(packages, "nvidia"), /^(cu|nv)/), join(packages, "torch")].map((at) => join(at, "lib"));
}

/** Of a toolkit, a conda environment or a Python installation. */
function prefixFolders(prefix: string): string[] {
  const pythons = entriesOf(join(prefix, "lib"), /^python3/);
  const packages = pythons.flatMap((python) => entriesOf(python, /^(site|dist)-packages$/));
  const own = [prefix, ...entriesOf(join(prefix, "targets"))].map((at) => join(at, "lib"));
  return [join(prefix, "lib64"), ...own, ...packages.flatMap(wheelFolders)];
}

/** The likeliest first. Most do not exist. */
export function libraryFolders(env: NodeJS.ProcessEnv, root = "/"): string[] {
  const home = env.HOME ?? root;
  const cache = emptyOnError(() => [readFileSync(join(root, "etc/ld.so.cache"), "latin1")]).join();
  const cached = cache.split("\0").filter((text) => isAbsolute(text) && /^libcu/.test(basename(text)));
  const condas = [...entriesOf(home, /^\.?(\w*conda\d?|miniforge3|mambaforge|micromamba)$/), join(root, "opt/conda")];
  const collections = [join(home, ".virtualenvs"), join(home, ".pyenv/versions"), join(root, "venv")];
  const python = env[PYTHON_SETTING] ? findPython(env) : undefined;
  const prefixes = [
    ...(python ? [resolve(python, "../..")] : []),
    ...[env.CUDA_HOME, env.CUDA_PATH, env.VIRTUAL_ENV, env.CONDA_PREFIX].flatMap((prefix) => listed(prefix)),
    ...listed(env.PATH).map(dirname),
    ...entriesOf(join(root, "usr/local"), /^cuda/),
    ...["usr/local", "usr", "opt/cuda", "opt/venv", "venv"].map((path) => join(root, path)),
    ...entriesOf(home, /^(\.local|\.?venv)$/),
    ...condas,
    ...[...condas.map((conda) => join(conda, "envs")), ...collections].flatMap((folder) => entriesOf(folder)),
  ];
  return [
    ...listed(env.LD_LIBRARY_PATH),
    ...new Set(cached.map(dirname)),
    ...listed(env.PYTHONPATH).flatMap(wheelFolders),
    ...[...new Set(prefixes)].flatMap(prefixFolders),
  ];
}
