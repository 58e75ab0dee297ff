import type { InferenceSession, Tensor } from "onnxruntime-node";
import { messageOf } from "../../core/errors.ts";
import type { Device } from "../../core/job.ts";
import { type Backend, Declined } from "../../graph/backend.ts";
import type { DType } from "../../graph/dtype.ts";
import { type HostTensor, zeros } from "../../graph/host-tensor.ts";
import type { Availability, OpenOptions } from "../engine.ts";
import { ModelBuilder } from "./builder.ts";
import { fileRuntime } from "./files.ts";
import { compile, createSession, NO_FALLBACK } from "./program.ts";
import { loadOrt, type Ort, versionsOf } from "./runtime.ts";
import { OrtTensor, viewOf } from "./tensor.ts";
import { prepareTransfer } from "./transfer.ts";

const OPTIONS: InferenceSession.SessionOptions = { ...NO_FALLBACK, executionProviders: ["webgpu"] };

/** ONNX Runtime takes whichever adapter it likes and does not say which, so it must be left only one to take. */
async function isolateAdapter(device: Device): Promise<{ name: string; versions: Record<string, string> }> {
  if (process.platform === "darwin") {
    // Apple Silicon has one GPU, and Metal has no software adapter.
    if (device.vendor === "apple") return { name: device.name, versions: {} };
    throw new Declined("On macOS, WebGPU reaches only the Apple GPU. Use --device 0.");
  }
  const [{ isolate }, { vulkanSystem }] = await Promise.all([
    import("../vulkan/isolate.ts"),
    import("../vulkan/system.ts"),
  ]);
  const adapter = isolate(device, vulkanSystem());
  return { name: adapter.name, versions: { vulkanDriver: adapter.driver } };
}

/** A session whose only work is to move a tensor between the host and the device. */
function mover(ort: Ort, dtype: DType, rank: number, to: "cpu" | "gpu-buffer"): Promise<InferenceSession> {
  const model = new ModelBuilder();
  const shape = Array.from({ length: rank }, (_, axis) => `axis${axis}`);
  model.output(model.node("Identity", [model.input("from", shape, dtype)], {}, "to"), shape, dtype);
  return createSession(ort, model.bytes(), { ...OPTIONS, preferredOutputLocation: to });
}

async function openSession(ort: Ort, adapterName: string): Promise<InferenceSession> {
  try {
    return await mover(ort, "f32", 1, "cpu");
  } catch (error) {
    if (!/adapter/i.test(messageOf(error))) throw error;
    throw new Declined(
      `WebGPU does not accept ${adapterName}: its driver lacks features that it needs. Update the driver.`,
    );
  }
}

export async function availability(device: Device): Promise<Availability> {
  const ort = loadOrt("webgpu");
  const { name, versions } = await isolateAdapter(device);
  return { usable: true, name, versions: { ...versionsOf(ort), ...versions } };
}

export async function open(device: Device, { threads }: OpenOptions): Promise<Backend> {
  const ort = loadOrt("webgpu");
  const adapter = await isolateAdapter(device);
  const fence = await openSession(ort, adapter.name);
  const token = viewOf(ort, zeros([1], "f32"));
  const uploaders = new Map<string, InferenceSession>();

  async function upload(tensor: HostTensor): Promise<OrtTensor> {
    const key = `${tensor.dtype} ${tensor.shape.length}`;
    const session = uploaders.get(key) ?? (await mover(ort, tensor.dtype, tensor.shape.length, "gpu-buffer"));
    uploaders.set(key, session);
    const { to } = await session.run({ from: viewOf(ort, tensor) });
    // A run that leaves its output on the device returns early. The queue is in order, so any read-back waits for it.
    await fence.run({ from: token });
    return new OrtTensor(to as Tensor);
  }

  return {
    versions: { ...versionsOf(ort), ...adapter.versions },
    threads: null,
    sumsInHalf: true,
    upload,
    optimizes: true,
    keepsState: true,
    files: fileRuntime(ort, OPTIONS, threads),
    compile: (graph, how) => compile(ort, graph, OPTIONS, how),
    async prepareCopy(tensor, from) {
      const downloader = await mover(ort, tensor.dtype, tensor.shape.length, "cpu");
      return prepareTransfer(tensor, from === "pageable", { upload, downloader });
    },
  };
}
