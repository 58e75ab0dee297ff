import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Gpu, Notice } from "../../core/reading.ts";
import { unknownGpu } from "../../core/unknown.ts";
import { hasLiveProc, readLine } from "../kernel-files.ts";
import { cached } from "../rates.ts";
import type { GpuSource, SamplerOptions, SourceReading } from "../source.ts";
import { hasTwoDies, openAmd } from "./amd.ts";
import { type Card, findCards, isAsleep, nameOf } from "./cards.ts";
import { openClients } from "./clients.ts";
import { openIntel } from "./intel.ts";
import { rocmViews } from "./rocm.ts";

/** Cards come and go with a driver reload or a Thunderbolt cable. */
const CARDS_MAX_AGE_MS = 30_000;

interface Slot {
  card: Card;
  /** What stays true while the card sleeps. */
  fixed: Partial<Gpu>;
  /** Made when the card is found awake, and dropped when it is not, so that no rate spans a sleep. */
  read?: (nowMs: number) => Partial<Gpu>;
}

function readSlot(sysroot: string, slot: Slot, index: number, nowMs: number): Gpu {
  const { card } = slot;
  const gpu = { ...unknownGpu({ id: card.pciAddress, index, vendor: card.vendor }), ...slot.fixed };
  const gone = !existsSync(join(card.device, "uevent"));
  if (gone || isAsleep(card)) {
    slot.read = undefined;
    if (gone) return { ...gpu, status: "lost", statusReason: `${card.driver} no longer lists this device` };
    return { ...gpu, status: "asleep", statusReason: "runtime-suspended" };
  }
  slot.read ??= card.vendor === "amd" ? openAmd(sysroot, card) : openIntel(card);
  const { name, memoryShared, memoryTotalBytes } = Object.assign(gpu, slot.read(nowMs));
  Object.assign(slot.fixed, { name, memoryShared, memoryTotalBytes });
  return gpu;
}

function noticesFor({ vendor, status, name, pciAddress, pciId, memoryShared, powerWatts }: Gpu): Notice[] {
  if (status === "lost") {
    const fix = "Look for the cause with `sudo dmesg`, then reload the driver or reboot.";
    return [{ kind: "fault", message: `${name} at ${pciAddress} has disappeared.`, fix }];
  }
  if (hasTwoDies(pciId) && powerWatts !== null) {
    const message = `${name} at ${pciAddress} is one of two dies, and its power is that of both. The other gives none.`;
    return [{ kind: "info", message, fix: null }];
  }
  if (vendor !== "amd" || !memoryShared || powerWatts === null) return [];
  return [{ kind: "info", message: `${name} is part of an APU, so its power includes the CPU's.`, fix: null }];
}

const OWN_PROCESSES_ONLY: Notice = {
  kind: "info",
  message: "Only your own processes are listed for AMD and Intel GPUs.",
  fix: "Run as root to see those of other users.",
};

/** AMD and Intel cards, from sysfs, hwmon and DRM fdinfo. */
export function openDrm(
  { sysroot }: SamplerOptions,
  clockMs: () => number = () => performance.now(),
): GpuSource | null {
  const slots = new Map<string, Slot>();
  const discover = cached(CARDS_MAX_AGE_MS, () => {
    const cards = findCards(sysroot);
    for (const card of cards) {
      const { driver, pciAddress, pciId } = card;
      if (slots.get(pciAddress)?.card.folder === card.folder) continue;
      const driverVersion = readLine(join(sysroot, "sys/module", driver, "version"));
      slots.set(pciAddress, {
        card,
        fixed: { name: nameOf(sysroot, card), source: driver, driverVersion, pciAddress, pciId },
      });
    }
    for (const [address, rocm] of rocmViews(sysroot, cards)) Object.assign(slots.get(address)?.fixed ?? {}, { rocm });
  });
  discover(clockMs());
  if (slots.size === 0) return null;
  const listClients = existsSync(join(sysroot, "proc")) ? openClients(sysroot) : null;
  const standing = hasLiveProc(sysroot) && process.geteuid?.() !== 0 ? [OWN_PROCESSES_ONLY] : [];

  function read(): SourceReading {
    const nowMs = clockMs();
    discover(nowMs);
    const gpus = [...slots.values()].map((slot, index) => readSlot(sysroot, slot, index, nowMs));
    const awake = gpus.filter((gpu) => gpu.status === "ok");
    const awakeNodes = awake.flatMap((gpu) => slots.get(gpu.id)?.card.nodes ?? []);
    const mayRead = (node: string | null): boolean => awake.length === gpus.length || awakeNodes.includes(node ?? "");
    // The radeon driver puts nothing in fdinfo.
    const listable = awake.filter((gpu) => gpu.source !== "radeon");
    if (listable.length > 0) listClients?.(listable, mayRead, nowMs);
    return { gpus, notices: [...gpus.flatMap(noticesFor), ...standing] };
  }

  return { read, close() {} };
}
