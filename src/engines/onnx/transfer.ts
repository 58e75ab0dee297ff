import type { InferenceSession } from "onnxruntime-node";
import type { Copy } from "../../graph/backend.ts";
import { type HostArray, type HostTensor, pick } from "../../graph/host-tensor.ts";
import type { OrtTensor } from "./tensor.ts";

interface Ends {
  upload(tensor: HostTensor): Promise<OrtTensor>;
  /** Brings a tensor back from the device. */
  downloader: InferenceSession;
}

/** A transfer as a program that uses ONNX Runtime gets it: each one makes a new tensor at the far end. */
export async function prepareTransfer(
  tensor: HostTensor,
  toDevice: boolean,
  { upload, downloader }: Ends,
): Promise<Copy> {
  let onDevice = await upload(tensor);
  const download = async (): Promise<HostArray> =>
    (await downloader.run({ from: onDevice.tensor })).to?.data as HostArray;
  async function replace(): Promise<void> {
    onDevice.free();
    onDevice = await upload(tensor);
  }
  return {
    direct: true,
    async run(repeats) {
      const start = performance.now();
      for (let repeat = 0; repeat < repeats; repeat++) await (toDevice ? replace() : download());
      return (performance.now() - start) / 1000;
    },
    arrived: async (indices) => pick({ dtype: tensor.dtype, data: await download() }, indices),
  };
}
