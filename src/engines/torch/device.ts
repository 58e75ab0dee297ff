import type { Device } from "../../core/job.ts";
import type { Llama } from "../../graph/language-model.ts";

/** A device as torch_engine.py finds it. */
export interface TorchDevice {
  kind: "cpu" | "cuda" | "rocm" | "mps";
  ordinal?: number;
  pci?: string | null;
}

export async function torchDevice(device: Device): Promise<TorchDevice> {
  if (device.kind === "cpu") return { kind: "cpu" };
  if (device.vendor === "apple") return { kind: "mps" };
  if (device.vendor === "amd") return { kind: "rocm", pci: device.pciAddress };
  // Python has our environment, so the number that the driver gives us for the card's UUID holds there too.
  const { Driver } = await import("../cuda/driver.ts");
  return { kind: "cuda", ordinal: new Driver([device]).find(device).handle };
}

export async function chipOf(device: Device): Promise<Llama["chip"]> {
  if (device.vendor !== "nvidia") return null;
  const { Driver } = await import("../cuda/driver.ts");
  const { smCount, memoryBusBits } = new Driver([device]).find(device);
  return { smCount, memoryBusBits };
}
