// Where a graph's time goes. It is measured after the samples, so that watching does not slow them.
import type { Parts } from "../core/time-split.ts";
import { MIB } from "../core/units.ts";
import type { Backend, Program } from "../graph/backend.ts";
import { type HostTensor, zeros } from "../graph/host-tensor.ts";
import { byteCount, type DeviceTensor, type Graph } from "../graph/tensor.ts";
import type { Context } from "./workload.ts";

const WATCHED_SECONDS = 0.1;
/** A profiler keeps an event for every op of every step. */
const MOST_WATCHED_STEPS = 20;
/** Timing a download takes room on the host that the job has not asked for, so there is a limit. */
const MOST_DOWNLOAD_BYTES = 256 * MIB;

interface Loaded {
  graph: Graph;
  program: Program;
  inputs: Readonly<Record<string, DeviceTensor>>;
  data: Readonly<Record<string, HostTensor>>;
  stepSeconds: number;
}

/** The quicker of two, since the first copy also sets up its buffers. */
const quicker = async (time: () => Promise<number>): Promise<number> => Math.min(await time(), await time());

async function timeUpload(backend: Backend, tensors: readonly HostTensor[]): Promise<number> {
  let seconds = 0;
  for (const tensor of tensors) {
    // An upload to an engine's own process would mostly time the pipe to it.
    const copy = backend.helper && (await backend.prepareCopy?.(tensor, "pageable", "device"));
    seconds += await quicker(async () => {
      if (copy) return copy.run(1);
      const start = performance.now();
      const uploaded = await backend.upload(tensor);
      const elapsedMs = performance.now() - start;
      uploaded.free();
      return elapsedMs / 1000;
    });
  }
  return seconds;
}

async function timeDownload(backend: Backend, graph: Graph): Promise<number | null> {
  const outputs = Object.values(graph);
  if (!backend.prepareCopy || outputs.reduce((sum, each) => sum + byteCount(each), 0) > MOST_DOWNLOAD_BYTES)
    return null;
  let seconds = 0;
  for (const { shape, dtype } of outputs) {
    const copy = await backend.prepareCopy(zeros(shape, dtype), "device", "pageable");
    seconds += await quicker(() => copy.run(1));
  }
  return seconds;
}

/** A profiler's own work falls on the host, so the kernels are set against an unwatched step where they fit in one. */
function deviceShare(kernelSeconds: number, watchedSeconds: number, stepSeconds: number): number {
  const whole = kernelSeconds < stepSeconds ? Math.min(stepSeconds, watchedSeconds) : watchedSeconds;
  return Math.min(1, kernelSeconds / whole);
}

/** Frees the program and its inputs, so that timing the transfers takes no more of the device's memory. */
export async function measureParts({ backend, device }: Context, loaded: Loaded): Promise<Parts> {
  const { graph, program, inputs, data, stepSeconds } = loaded;
  const repeats = Math.min(MOST_WATCHED_STEPS, Math.ceil(WATCHED_SECONDS / stepSeconds));
  const { seconds, deviceSeconds } = await program.run({ inputs, repeats, timeDevice: true });
  await program.free();
  for (const tensor of Object.values(inputs)) tensor.free();
  const moves = device.kind !== "cpu";
  return {
    deviceShare:
      deviceSeconds === undefined ? null : deviceShare(deviceSeconds / repeats, seconds / repeats, stepSeconds),
    transferShare: 0,
    uploadSeconds: moves && !backend.uploadsLate ? await timeUpload(backend, Object.values(data)) : null,
    downloadSeconds: moves ? await timeDownload(backend, graph) : null,
  };
}
