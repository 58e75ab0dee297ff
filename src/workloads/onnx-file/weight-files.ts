// A model names its weight files itself, so each name is checked before anything reads it.
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, sep } from "node:path";
import { formatBytes } from "../../core/units.ts";
import { BadModel } from "./bad-model.ts";

export interface WeightFiles {
  /** The model's path from which the runtime will find them. */
  loadPath: string;
  files: { path: string; bytes: number }[];
}

const OWN_FOLDER = "Weights are read only from the model's own folder";

export function findWeightFiles(path: string, external: ReadonlyMap<string, number>): WeightFiles {
  const names = [...external.keys()];
  const leaving = names.find((name) => isAbsolute(name) || name.split(/[\\/]/).includes("..") || name.includes("\0"));
  if (leaving !== undefined)
    throw new BadModel(`takes its weights from "${leaving}". ${OWN_FOLDER}: save it again with its weights beside it.`);
  const real = realpathSync(path);
  const complete = (model: string): boolean => names.every((name) => existsSync(join(dirname(model), name)));
  // A link to a model whose weights lie beside the model itself.
  const loadPath = !complete(path) && complete(real) ? real : path;
  const folder = realpathSync(dirname(loadPath));

  const files = [...external].map(([name, neededBytes]) => {
    if (!existsSync(join(folder, name)))
      throw new BadModel(`lacks its weight file "${name}". Copy or download that file into ${dirname(path)}.`);
    const target = realpathSync(join(folder, name));
    // In the Hugging Face cache the model and its weights are both links into one folder of blobs.
    if (!target.startsWith(join(folder, sep)) && dirname(target) !== dirname(real))
      throw new BadModel(`has a weight file "${name}" that links to ${target}. ${OWN_FOLDER}: move or copy it there.`);
    const stats = statSync(target);
    if (!stats.isFile()) throw new BadModel(`takes its weights from "${name}", which is not a file. Export it again.`);
    if (stats.size < neededBytes) {
      const fix = stats.size < 1024 ? "If it is a Git LFS pointer, run `git lfs pull`; otherwise copy" : "Copy";
      const sizes = `${formatBytes(stats.size)} of ${formatBytes(neededBytes)}`;
      throw new BadModel(`has a weight file "${name}" that is cut short (${sizes}). ${fix} or download it again.`);
    }
    return { path: target, bytes: stats.size };
  });
  return { loadPath, files };
}
