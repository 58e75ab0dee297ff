// NVIDIA cards: through NVML, else through nvidia-smi, else a notice with the driver's reason.

import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import type { Gpu, Notice } from "../../core/reading.ts";
import { keyedNumber, readText } from "../kernel-files.ts";
import { inContainer } from "../sampler/no-gpu.ts";
import { type PciCard, pciCards } from "../sampler/pci.ts";
import type { GpuSource, OpenSource, SamplerOptions, SourceReading } from "../source.ts";
import { cardOnBus } from "./known-card.ts";
import { findNvml, findSmi } from "./locate.ts";
import { smiErrorNotice } from "./smi-errors.ts";
import { deviceNotices, unreadable } from "./values.ts";

const RETRY_MS = 10_000;
const SMI_TIMEOUT_MS = 8000;
/** When the driver is already known to hang, the host's readings should not wait long for nvidia-smi. */
const SHORT_TIMEOUT_MS = 2500;

async function tryNvml(library: string, options: SamplerOptions, cards: PciCard[]): Promise<(() => Gpu[]) | string> {
  try {
    return (await import("./nvml-source.ts")).openNvml(library, options, cards);
  } catch (error) {
    // koffi has no binary for some systems.
    return messageOf(error);
  }
}

function whyNotNvml(problem: string): Notice {
  const fix = "Reinstall the NVIDIA driver's utilities, which hold libnvidia-ml.so.1 and nvidia-smi.";
  return smiErrorNotice(problem) ?? { kind: "fault", message: `NVML could not be loaded: ${problem}`, fix };
}

function open(options: SamplerOptions, library: string | null, timeoutMs: number): GpuSource | null {
  const program = findSmi();
  if (library === null && program === null) return null;
  const cards = (pciCards(options.sysroot) ?? []).filter((card) => card.driver === "nvidia");
  const hostBytes = keyedNumber(readText(join(options.sysroot, "proc/meminfo")), "MemTotal");
  let nvml: (() => Gpu[]) | string | null = null;
  let smi: GpuSource | null = null;
  let retryAtMs = 0;

  async function readCards(): Promise<SourceReading> {
    // Starting either tool wakes a laptop's sleeping card.
    if (nvml === null && smi === null && cards.length > 0 && cards.every((card) => card.asleep())) {
      return { gpus: cards.map((card, index) => unreadable(cardOnBus(index, card), "asleep", null)), notices: [] };
    }
    if (library !== null && typeof nvml !== "function" && performance.now() >= retryAtMs) {
      nvml = await tryNvml(library, options, cards);
      retryAtMs = performance.now() + RETRY_MS;
    }
    if (typeof nvml === "function") {
      smi?.close();
      smi = null;
      return { gpus: nvml(), notices: [] };
    }
    if (program !== null) smi ??= (await import("./smi-source.ts")).openSmi(program, options, cards, timeoutMs);
    const reading = (await smi?.read()) ?? { gpus: [], notices: [] };
    if (nvml === null) return reading;
    const notice = whyNotNvml(nvml);
    if (reading.gpus.length > 0) {
      retryAtMs = performance.now() + RETRY_MS;
      const message = `Reading through nvidia-smi, which has no energy, NVLink or Xid readings. ${notice.message}`;
      return { ...reading, notices: [...reading.notices, { kind: "info", message, fix: notice.fix }] };
    }
    return { gpus: [], notices: [notice, ...reading.notices.filter((other) => other.fix !== notice.fix)] };
  }

  return {
    async read() {
      const { gpus, notices } = await readCards();
      for (const gpu of gpus) if (gpu.memoryShared) gpu.memoryTotalBytes ??= hostBytes;
      // Cards do not all fall off the bus at once, but a container's access to them does go at once.
      const allUnknown = gpus.every(
        ({ status, statusReason }) => status === "lost" && statusReason === "Unknown Error",
      );
      if (allUnknown && inContainer()) for (const gpu of gpus) gpu.recoveryAction = "restart-container";
      return { gpus, notices: [...notices, ...deviceNotices(gpus)] };
    },
    close: () => smi?.close(),
  };
}

export const openNvidia: OpenSource = (options) => open(options, findNvml(), SMI_TIMEOUT_MS);

export const openNvidiaWithoutNvml: OpenSource = (options) => open(options, null, SHORT_TIMEOUT_MS);
