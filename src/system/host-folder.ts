// Cluster nodes often share a home directory, so each host name has a state directory of its own.
// A Mac's name changes with its network, and a container gets a new one each time: those go on in the last one's.
import { statSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { listIfThere } from "./files.ts";

/** As Docker and Podman name a container that is given no name. */
const RANDOM_NAME = /^[0-9a-f]{12}$/;

const ownName = (): string => hostname().replace(/[^\w.-]/g, "_");

/** The names under `base` that have results, the latest used first. */
function usedNames(base: string): string[] {
  const usedAtMs = (name: string): number => {
    try {
      return statSync(join(base, name, "results")).mtimeMs;
    } catch {
      return 0;
    }
  };
  try {
    const used = listIfThere(base).map((name) => ({ name, atMs: usedAtMs(name) }));
    return used
      .filter(({ atMs }) => atMs > 0)
      .sort((a, b) => b.atMs - a.atMs)
      .map(({ name }) => name);
  } catch {
    // Whoever uses the folder says what is wrong with it.
    return [];
  }
}

export function hostFolder(base: string, name: string = ownName(), platform: string = process.platform): string {
  if (platform === "darwin") return join(base, usedNames(base)[0] ?? name);
  if (!RANDOM_NAME.test(name)) return join(base, name);
  const earlier = usedNames(base).filter((other) => RANDOM_NAME.test(other));
  return join(base, earlier.includes(name) ? name : (earlier[0] ?? name));
}

/** Where the queue and its lock are. Containers that share results cannot see each other's processes, so each has its own. */
export function ownPartOf(stateDir: string, name: string = ownName()): string {
  const inherited = RANDOM_NAME.test(name) && RANDOM_NAME.test(basename(stateDir)) && basename(stateDir) !== name;
  return inherited ? join(stateDir, "containers", name) : stateDir;
}

/** Where results may be that were stored under another name, such as a pod's. */
export function otherHostFolders(stateDir: string): string[] {
  const base = dirname(stateDir);
  return usedNames(base)
    .map((name) => join(base, name))
    .filter((folder) => folder !== stateDir);
}
