import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Gpu, Notice } from "../../core/reading.ts";
import { type PciCard, pciCards } from "./pci.ts";

const VENDOR_NAMES: Record<Gpu["vendor"], string> = { nvidia: "NVIDIA", amd: "AMD", intel: "Intel", apple: "Apple" };

export function inContainer(sysroot = "/"): boolean {
  const { container, KUBERNETES_SERVICE_HOST, APPTAINER_CONTAINER } = process.env;
  const marked = Boolean(container || KUBERNETES_SERVICE_HOST || APPTAINER_CONTAINER);
  return marked || [".dockerenv", "run/.containerenv"].some((file) => existsSync(join(sysroot, file)));
}

function whyUnread({ vendor, address, driver }: PciCard, contained: boolean): Omit<Notice, "kind"> {
  const card = `The ${VENDOR_NAMES[vendor]} card at ${address}`;
  const install =
    vendor === "nvidia"
      ? "Install NVIDIA's driver on the host (on Ubuntu, `sudo ubuntu-drivers install`) and reboot."
      : `Load the ${vendor === "amd" ? "amdgpu" : "i915 or xe"} module on the host; \`sudo dmesg\` says why it failed.`;
  if (driver === null) return { message: `${card} has no driver.`, fix: install };
  if (driver === "vfio-pci") {
    return { message: `${card} is set aside for a virtual machine (vfio-pci).`, fix: "Run this in that machine." };
  }
  if (vendor !== "nvidia" || driver !== "nvidia") {
    return { message: `${card} gives no readings through its driver, ${driver}.`, fix: install };
  }
  if (contained) {
    return {
      message: `${card} is not available here: this container was started without GPUs.`,
      fix: "Start it with `--gpus all` (Docker), `--nv` (Apptainer) or an nvidia.com/gpu limit (Kubernetes).",
    };
  }
  return {
    message: `${card} has its kernel driver, but libnvidia-ml.so.1 and nvidia-smi are missing.`,
    fix: "Install the driver's utilities (on Ubuntu, the nvidia-utils package of the driver's version).",
  };
}

/** Why there is no GPU, or why a vendor's cards are on the bus and not among `gpus`. */
export function explainMissingGpus(sysroot: string, gpus: readonly Gpu[], contained: boolean): Notice[] {
  const cards = pciCards(sysroot);
  const unread = (cards ?? []).filter((card) => !gpus.some((gpu) => gpu.vendor === card.vendor));
  const notices = unread
    .filter((card) => unread.find((other) => other.vendor === card.vendor) === card)
    .map((card): Notice => ({ kind: gpus.length === 0 ? "no-gpu" : "info", ...whyUnread(card, contained) }));
  if (notices.length > 0 || gpus.length > 0) return notices;
  const message = cards
    ? "No GPU: there is no NVIDIA, AMD or Intel card on the PCI bus."
    : "No GPU: no GPU driver was found, and there is no PCI bus to look at.";
  const fix = contained
    ? "If the host has one, start this container with it (in Docker, `--gpus all`)."
    : "If there should be one, check that it is seated and powered, or attached to this virtual machine.";
  return [{ kind: "no-gpu", message, fix }];
}
