import { readFileSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import type { Device } from "../../core/job.ts";
import { KIB } from "../../core/units.ts";
import { type Backend, Declined } from "../../graph/backend.ts";
import type { GgufRun, GgufSetup, RequestTimes } from "../../graph/language-model.ts";
import { scratchFolder } from "../../system/scratch.ts";
import type { Availability, OpenOptions } from "../engine.ts";
import { type BenchOrder, BenchProcess } from "./bench-process.ts";
import { findTarget } from "./devices.ts";

const STAYED_ON_CPU =
  "llama-bench kept the model on the CPU, so this is no GPU result. Install a build of llama.cpp for this GPU, or use --device cpu.";

export async function availability(device: Device, all?: readonly Device[]): Promise<Availability> {
  await findTarget(device, all);
  return { usable: true };
}

/** llama-bench would take a path with a comma for two. */
function withoutCommas(paths: readonly string[]): string {
  if (!paths.some((path) => path.includes(","))) return paths[0] as string;
  const folder = scratchFolder("gguf");
  const linkOf = (path: string): string => join(folder, basename(path).replaceAll(",", "_"));
  for (const path of paths) symlinkSync(path, linkOf(path));
  return linkOf(paths[0] as string);
}

/** Zero where there is no /proc, and once it has ended. */
function peakBytesOf(pid: number | null): number {
  try {
    return KIB * Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
  } catch {
    return 0;
  }
}

export async function open(device: Device, { threads }: OpenOptions): Promise<Backend> {
  const { program, names } = await findTarget(device);
  const versions: Record<string, string> = {};
  let bench: BenchProcess | undefined;
  let peakBytes = 0;

  async function start(order: BenchOrder): Promise<[BenchProcess, RequestTimes]> {
    bench = new BenchProcess(order);
    const times = await bench.next();
    if (!times) throw new Error(`${program} ended with no result that we can read. Try a newer llama.cpp.`);
    return [bench, times];
  }

  async function gguf({ paths, prompt, generate }: GgufSetup): Promise<GgufRun> {
    const path = withoutCommas(paths);
    for (const name of names) {
      const order = { program, device: name, path, prompt, generate, threads };
      const [{ test, offloaded, pciAddress }] = await start(order);
      // Its `backends` and `n_gpu_layers` say only what it was built with and asked for.
      if (device.kind !== "cpu" && !(test?.gpu_info && offloaded?.layers)) throw new Declined(STAYED_ON_CPU);
      const certain = names.length === 1 && (pciAddress === null || /^(CUDA|Vulkan)/.test(name));
      if (!certain && pciAddress !== device.pciAddress) {
        bench?.stop();
        continue;
      }
      versions.llamaCpp = test?.build_commit ?? "";
      if (device.kind !== "cpu") versions.backend = name.replace(/\d+$/, "");
      return {
        description: test?.model_type ?? "",
        offloaded: device.kind === "cpu" ? null : offloaded,
        request: async () => (await bench?.next()) ?? (await start(order))[1],
        stop: () => bench?.stop(),
      };
    }
    throw new Declined("None of llama-bench's devices can be shown to be this GPU. Hide the other cards from it.");
  }

  const refuse = (): never => {
    throw new Declined("llama-bench runs only GGUF files.");
  };
  return {
    versions,
    threads: device.kind === "cpu" ? threads : null,
    upload: refuse,
    compile: refuse,
    gguf,
    helper() {
      const pid = bench?.pid ?? null;
      peakBytes = Math.max(peakBytes, peakBytesOf(pid));
      return { pid, residentBytes: peakBytes, peakBytes };
    },
  };
}
