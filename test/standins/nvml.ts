// Eight stand-in GPUs for any process that is given `env`. nvml/README.md has the keys that `set` takes.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { ROOT } from "../support/paths.ts";

export type Settings = Record<string, string | number>;

export interface StandinOptions {
  /** From `need(context, "nvmlHeader")`. Without it there is no library, only nvidia-smi. */
  header?: string;
  /** An empty folder for the control file. */
  folder: string;
  /** Whether nvidia-smi is on the PATH. */
  smi?: boolean;
  /** The library has only the symbols of driver 418. */
  oldDriver?: boolean;
}

const SOURCES = join(ROOT, "test/standins");

/** The folder that holds the library. It is built once for each version of its source. */
export function buildNvml(header: string, oldDriver: boolean): string {
  const hash = createHash("sha256");
  for (const file of [header, join(SOURCES, "nvml/nvml.c"), join(SOURCES, "nvml/control.h")])
    hash.update(readFileSync(file));
  const folder = join(ROOT, ".cache/nvml", `${hash.digest("hex").slice(0, 16)}${oldDriver ? "-old" : ""}`);
  const library = join(folder, "libnvidia-ml.so.1");
  if (!existsSync(library)) {
    mkdirSync(folder, { recursive: true });
    // Test files that build at the same time each rename a whole library into place.
    const side = `${library}.${crypto.randomUUID()}`;
    const flags = ["-shared", "-fPIC", "-O1", "-Wno-deprecated-declarations", ...(oldDriver ? ["-DOLD_DRIVER"] : [])];
    execFileSync("cc", [...flags, "-I", dirname(header), "-o", side, join(SOURCES, "nvml/nvml.c"), "-lm"]);
    renameSync(side, library);
  }
  return folder;
}

export function standinNvml({ header, folder, smi = true, oldDriver = false }: StandinOptions, initial: Settings = {}) {
  const [control, log] = [join(folder, "nvml-control"), join(folder, "nvml-log")];
  const env: Record<string, string> = { NVML_STANDIN_CONTROL: control, NVML_STANDIN_LOG: log };
  // Every stand-in machine has the same UUIDs.
  env.GPUBENCH_TUI_LEASE_DIR = join(folder, "leases");
  if (header)
    env.LD_LIBRARY_PATH = [buildNvml(header, oldDriver), process.env.LD_LIBRARY_PATH ?? []].flat().join(delimiter);
  if (smi) {
    const script = `#!/bin/sh\nexec "${process.execPath}" "${join(SOURCES, "smi/nvidia-smi.mjs")}" "$@"\n`;
    writeFileSync(join(folder, "nvidia-smi"), script, { mode: 0o755 });
    env.PATH = `${folder}${delimiter}${process.env.PATH}`;
  }
  const set = (settings: Settings): void =>
    appendFileSync(
      control,
      Object.entries(settings)
        .map(([key, value]) => `${key} ${value}\n`)
        .join(""),
    );
  writeFileSync(log, "");
  set(initial);
  return {
    env,
    set,
    /** The PID of each "init", "hang", "smi" or "cudaStart" so far, or the GPU's index for each "handle" or "context". cuda/README.md has "idle". */
    logged: (what: "init" | "hang" | "smi" | "handle" | "list" | "context" | "cudaStart" | "idle"): number[] =>
      [...readFileSync(log, "utf8").matchAll(new RegExp(`^${what} (\\d+)$`, "gm"))].map((match) => Number(match[1])),
  };
}

export const standinUuid = (index: number): string => `GPU-00000000-0000-0000-0000-${String(index).padStart(12, "0")}`;
