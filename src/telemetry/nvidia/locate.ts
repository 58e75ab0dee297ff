import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

const LIBRARY = "libnvidia-ml.so.1";
/** WSL2 mounts the Windows driver's library and tool here, and does not always put them on any path. */
const WSL_FOLDER = "/usr/lib/wsl/lib";
/** Google's Kubernetes mounts the driver here, and only NVIDIA's own images put it on their paths. */
const MOUNTED = "/usr/local/nvidia";

function findIn(folders: readonly string[], file: string): string | null {
  return folders.flatMap((folder) => (folder ? join(folder, file) : [])).find(existsSync) ?? null;
}

function inLoaderCache(): boolean {
  try {
    return readFileSync("/etc/ld.so.cache").includes(LIBRARY);
  } catch {
    return false;
  }
}

/** What to give the dynamic loader, or null when there is no sign of the library. This spares other machines koffi. */
export function findNvml(): string | null {
  if (findIn(process.env.LD_LIBRARY_PATH?.split(":") ?? [], LIBRARY)) return LIBRARY;
  // Under WSL2 a Linux driver's library, installed by mistake, cannot work.
  const elsewhere = findIn([WSL_FOLDER, "/run/opengl-driver/lib"], LIBRARY);
  if (elsewhere) return elsewhere;
  const system = ["/usr/lib", "/usr/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"];
  return inLoaderCache() || findIn(system, LIBRARY) ? LIBRARY : findIn([`${MOUNTED}/lib64`, `${MOUNTED}/lib`], LIBRARY);
}

export function findSmi(): string | null {
  return findIn([...(process.env.PATH?.split(":") ?? []), WSL_FOLDER, `${MOUNTED}/bin`], "nvidia-smi");
}
