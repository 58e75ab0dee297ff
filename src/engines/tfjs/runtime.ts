// Loads the best back end that there is: tfjs-node-gpu, tfjs-node, or the wasm one that ships in the package.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import util from "node:util";
import { messageOf } from "../../core/errors.ts";
import type { Device } from "../../core/job.ts";
import { Declined } from "../../graph/backend.ts";
import { builtFile } from "../../system/programs.ts";
import { userFolder } from "../../system/user-folders.ts";
import { forbidTf32 } from "../cuda/environment.ts";
import type { Tf } from "./kernels.ts";

export interface Runtime {
  tf: Tf;
  backend: "tfjs-node-gpu" | "tfjs-node" | "wasm";
  versions: Record<string, string>;
  /** Why a better back end, which is installed, is not the one in use. */
  notes: string[];
}

interface NativeBackend {
  isUsingGpuDevice: boolean;
  binding: { TF_Version: string };
}

const GPU_PACKAGE = "@tensorflow/tfjs-node-gpu";

const load = createRequire(builtFile("tfjs/index.cjs"));

/** Beside this package or above it, which covers `npm install -g`; on NODE_PATH; among Node's own; in our data folder. */
function findPackage(name: string): string | undefined {
  const folders = [
    ...(load.resolve.paths(name) ?? []),
    join(dirname(process.execPath), "../lib/node_modules"),
    ...["lib/node_modules", "node_modules"].map((below) => join(userFolder("DATA", process.env), below)),
  ];
  return folders.map((folder) => join(folder, "@tensorflow", name)).find((at) => existsSync(join(at, "package.json")));
}

/** TensorFlow takes whatever GPU it sees and falls back to the CPU in silence, so it sees one or none and is asked. */
function loadNative(backend: Runtime["backend"], folder: string, device: Device, threads: number): Runtime {
  const { env } = process;
  const onInstance = device.kind === "gpu" && env.CUDA_VISIBLE_DEVICES?.startsWith("MIG-");
  if (!onInstance) env.CUDA_VISIBLE_DEVICES = device.kind === "gpu" ? device.id : "-1";
  forbidTf32();
  Object.assign(env, {
    TF_FORCE_GPU_ALLOW_GROWTH: "true",
    TF_NUM_INTRAOP_THREADS: String(threads),
    OMP_NUM_THREADS: String(threads),
  });
  // Node 23 removed these, and tfjs-node calls them.
  Object.assign(util, { isArray: Array.isArray, isNullOrUndefined: (value: unknown) => (value ?? null) === null });
  const tf: Tf = load(folder);
  const native = tf.backend() as unknown as NativeBackend;
  if (tf.getBackend() !== "tensorflow") throw new Error("its native back end did not start");
  if (native.isUsingGpuDevice !== (device.kind === "gpu")) {
    throw new Declined(
      `${backend} finds no GPU that it can use, and would run on the CPU. Its TensorFlow 2.9 needs CUDA 11 and ` +
        "cuDNN 8 on LD_LIBRARY_PATH, and a card older than Hopper; otherwise use the torch engine.",
    );
  }
  const versions = { tfjs: tf.version_core, backend, tensorflow: native.binding.TF_Version };
  return { tf, backend, versions, notes: [] };
}

async function loadWasm(notes: string[]): Promise<Runtime> {
  const { tf, wasm }: { tf: Tf; wasm: { setWasmPaths(folder: string): void } } = load("./index.cjs");
  tf.enableProdMode();
  wasm.setWasmPaths(builtFile("tfjs/"));
  if (!(await tf.setBackend("wasm")))
    throw new Declined("The wasm back end of tfjs does not start. It needs a CPU with SIMD; use another engine.");
  return { tf, backend: "wasm", versions: { tfjs: tf.version_core, backend: "wasm" }, notes };
}

export async function loadRuntime(device: Device, threads: number): Promise<Runtime> {
  const problems: string[] = [];
  const natives = device.kind === "gpu" ? (["tfjs-node-gpu"] as const) : (["tfjs-node-gpu", "tfjs-node"] as const);
  for (const backend of natives) {
    const folder = findPackage(backend);
    try {
      if (folder) return { ...loadNative(backend, folder, device, threads), notes: problems };
    } catch (error) {
      if (error instanceof Declined) throw error;
      problems.push(
        `${folder} does not load (${messageOf(error).split("\n")[0]?.trim()}). Install it again, with --allow-scripts=@tensorflow/${backend}.`,
      );
    }
  }
  if (device.kind === "cpu") return loadWasm(problems);
  const install = `npm install -g --prefix ${userFolder("DATA", process.env)} --allow-scripts=${GPU_PACKAGE} ${GPU_PACKAGE}`;
  throw new Declined(problems[0] ?? `On a GPU it needs tfjs-node-gpu, which is not installed. Run \`${install}\`.`);
}
