import { join } from "node:path";
import type { InferenceSession } from "onnxruntime-node";
import { messageOf } from "../../../core/errors.ts";
import type { Device } from "../../../core/job.ts";
import { type Backend, Declined } from "../../../graph/backend.ts";
import { Driver } from "../../cuda/driver.ts";
import { forbidTf32 } from "../../cuda/environment.ts";
import { libraryFolders } from "../../cuda/library-folders.ts";
import type { Availability, OpenOptions } from "../../engine.ts";
import { loadLibrary } from "../../native.ts";
import { fileRuntime } from "../files.ts";
import { compileHolding } from "../held-inputs.ts";
import { NO_FALLBACK } from "../program.ts";
import { loadOrt, type Ort, versionsOf } from "../runtime.ts";
import { OrtTensor, viewOf } from "../tensor.ts";
import { neededLibraries } from "./elf.ts";
import { findLibraries } from "./libraries.ts";
import { BINARIES, isInstalled, PROVIDER_FILE, providerFolder, whyNoProviderHere } from "./provider.ts";

function prepare(device: Device, all: readonly Device[]): { ort: Ort; deviceId: number; cuda: string } {
  const unavailable = whyNoProviderHere();
  if (unavailable) throw new Declined(unavailable);
  const folder = providerFolder(process.env);
  if (!isInstalled(folder))
    throw new Declined("ONNX Runtime's CUDA provider is not installed. Run `gpubench-tui setup cuda`.");
  forbidTf32();
  const driver = new Driver(all);
  const card = driver.find(device);
  const needed = neededLibraries(join(folder, BINARIES, PROVIDER_FILE)) ?? [];
  const { cudaMajor, paths } = findLibraries(needed, libraryFolders(process.env), driver.version.major);
  if (cudaMajor >= 13 && card.capability < 75)
    throw new Declined(
      `ONNX Runtime's provider is for CUDA ${cudaMajor}, which has dropped this card. Use the torch engine.`,
    );
  for (const path of paths) {
    try {
      loadLibrary(path);
    } catch (error) {
      throw new Declined(`${path} does not load (${messageOf(error)}). Install that library again.`);
    }
  }
  return { ort: loadOrt("cuda", folder), deviceId: card.handle, cuda: String(cudaMajor) };
}

export async function availability(device: Device, all: readonly Device[] = [device]): Promise<Availability> {
  const { ort, cuda } = prepare(device, all);
  return { usable: true, versions: { ...versionsOf(ort), cuda } };
}

export function holdingBackend(ort: Ort, options: InferenceSession.SessionOptions): Backend {
  return {
    versions: versionsOf(ort),
    threads: null,
    uploadsLate: true,
    optimizes: true,
    upload: async (tensor) => new OrtTensor(viewOf(ort, tensor)),
    compile: (graph, how) => compileHolding(ort, graph, options, how),
  };
}

export async function open(device: Device, { threads }: OpenOptions): Promise<Backend> {
  const { ort, deviceId, cuda } = prepare(device, [device]);
  const options = { ...NO_FALLBACK, executionProviders: [{ name: "cuda", deviceId }] };
  const backend = holdingBackend(ort, options);
  return { ...backend, files: fileRuntime(ort, options, threads), versions: { ...backend.versions, cuda } };
}
