import { messageOf } from "../../core/errors.ts";
import type { Gpu } from "../../core/reading.ts";
import { isMarkedMeasuring } from "../../system/measuring.ts";
import type { PciCard } from "../sampler/pci.ts";
import type { SamplerOptions } from "../source.ts";
import { cardOnBus, withRemembered } from "./known-card.ts";
import { cString, loadNvml, NO_PERMISSION, type Nvml, RESET_REQUIRED, SUCCESS } from "./nvml.ts";
import { watchActivity } from "./nvml-activity.ts";
import { readDetails, readLinks } from "./nvml-details.ts";
import { Device } from "./nvml-device.ts";
import { readProcesses } from "./nvml-processes.ts";
import { migDevices, readFacts, readLive, readSlow } from "./nvml-readings.ts";
import { probeTraffic } from "./nvml-traffic.ts";
import { watchXids } from "./nvml-xids.ts";
import { applySharedMemory, boundedXids, unlessEmpty, unreadable } from "./values.ts";

/** Slow readings are taken every fifth tick, or every 5 s if that is sooner. */
const SLOW_TICKS = 5;
const SLOW_MS = 5000;
/** While a job measures, processes are listed on only one of so many slow ticks. */
const SLOW_TICKS_A_LIST = 3;
const PROMPT_TICKS = 2;

interface Slot {
  nvmlIndex: number;
  onBus: PciCard | undefined;
  /** Kept from tick to tick, so that fixed and slow readings stay in it. */
  gpu: Gpu;
  device: Device | null;
  migParts: Device[] | null;
  readActivity?: (gpu: Gpu) => void;
  /** Another job's card, which nvidia-smi neither lists nor numbers. */
  forbidden: boolean;
  /** For how many ticks on end its memory or its load has changed. */
  changingTicks: number;
}

/** A driver that does not start is tried again for weeks, with the same copy of its library. */
let loaded: Nvml | undefined;

function start(nvml: Nvml): number | string {
  const count = Buffer.alloc(4);
  const status = nvml.call("Init_v2") || nvml.call("DeviceGetCount_v2", count);
  if (status !== SUCCESS) return `Failed to initialize NVML: ${nvml.errorText(status)}`;
  return count.readUInt32LE() || "No devices were found";
}

/** A function that reads every card, or the reason why NVML cannot, in nvidia-smi's words. */
export function openNvml(library: string, options: SamplerOptions, cards: readonly PciCard[]): (() => Gpu[]) | string {
  let nvml: Nvml;
  try {
    loaded ??= loadNvml(library);
    nvml = loaded;
  } catch (error) {
    return messageOf(error);
  }
  const count = start(nvml);
  if (typeof count === "string") {
    nvml.call("Shutdown");
    return count;
  }
  const out = Buffer.alloc(80);
  const driverVersion = nvml.call("SystemGetDriverVersion", out, out.length) === SUCCESS ? cString(out) : null;
  const xidWatch = watchXids(nvml);
  const slowTicks = Math.max(1, Math.min(SLOW_TICKS, Math.floor(SLOW_MS / options.intervalMs)));
  const slots = Array.from({ length: count }, (_, nvmlIndex): Slot => {
    // NVML numbers cards in bus order, which identifies one without a handle, as long as both see the same cards.
    const onBus = cards.length === count ? cards[nvmlIndex] : undefined;
    const gpu = { ...cardOnBus(nvmlIndex, onBus), source: "nvml", driverVersion };
    return { nvmlIndex, onBus, gpu, device: null, migParts: null, forbidden: false, changingTicks: 0 };
  });

  function lose(slot: Slot, status: number): void {
    slot.gpu = withRemembered(unreadable(slot.gpu, "lost", nvml.errorText(status)), options.sysroot);
    if (status === RESET_REQUIRED) slot.gpu.recoveryAction = "reset";
  }

  function attach(slot: Slot): void {
    slot.device = null;
    // Taking a card's handle wakes it.
    if (slot.onBus?.asleep()) {
      slot.gpu = unreadable(slot.gpu, "asleep", null);
      return;
    }
    const status = nvml.call("DeviceGetHandleByIndex_v2", slot.nvmlIndex, out);
    slot.forbidden = status === NO_PERMISSION;
    if (status !== SUCCESS) {
      if (!slot.forbidden) lose(slot, status);
      return;
    }
    const device = new Device(nvml, out.readBigUInt64LE());
    const gpu = unreadable(slot.gpu, "ok", null);
    readFacts(device, gpu);
    if (options.details) gpu.details = (options.details === "links" ? readLinks : readDetails)(device);
    slot.readActivity = watchActivity(device, gpu.id);
    if (device.lost === null) slot.gpu = gpu;
    if (xidWatch.add(device)) [gpu.xids, gpu.xidCount] = [gpu.xids ?? [], gpu.xidCount ?? 0];
    slot.device = device;
  }

  function update(slot: Slot, slowDue: boolean, listDue: boolean): void {
    const attaching = (slot.device === null || slot.device.lost !== null) && (slowDue || slot.gpu.status === "asleep");
    if (attaching) attach(slot);
    const { device, gpu } = slot;
    if (!device) return;
    const [usedBytes, wasIdle] = [gpu.memoryUsedBytes, gpu.utilizationPercent === 0];
    readLive(device, gpu);
    if (slowDue || attaching) {
      readSlow(device, gpu);
      const parts = migDevices(device);
      slot.migParts = parts?.map((part) => part.device) ?? null;
      gpu.migInstances = parts?.map((part) => part.instance) ?? null;
    }
    // Listing processes is slow and takes the driver's lock. One that comes or goes moves the memory or the load, so it
    // is done when those begin to change and when they have settled.
    const changed =
      gpu.memoryUsedBytes !== usedBytes || usedBytes === null || wasIdle !== (gpu.utilizationPercent === 0);
    const prompted = changed ? slot.changingTicks < PROMPT_TICKS : slot.changingTicks > PROMPT_TICKS;
    slot.changingTicks = changed ? slot.changingTicks + 1 : 0;
    if (prompted || listDue || attaching) gpu.processes = readProcesses(device, slot.migParts, gpu);
    slot.readActivity?.(gpu);
    gpu.failedQueries = device.failedQueries();
    applySharedMemory(gpu);
    if (device.lost !== null) lose(slot, device.lost);
  }

  let tick = 0;
  let measuring = false;
  return () => {
    const xids = xidWatch.drain();
    for (const { handle, code } of xids) {
      const gpu = slots.find((slot) => slot.device?.handle === handle)?.gpu;
      if (!gpu) continue;
      gpu.xids = boundedXids([...(gpu.xids ?? []), { time: new Date().toISOString(), code }]);
      gpu.xidCount = (gpu.xidCount ?? 0) + 1;
    }
    const slowDue = tick % slowTicks === 0;
    const wasMeasuring = measuring;
    if (slowDue || measuring) measuring = options.stateDir !== undefined && isMarkedMeasuring(options.stateDir);
    const listDue = measuring !== wasMeasuring || tick % (slowTicks * (measuring ? SLOW_TICKS_A_LIST : 1)) === 0;
    // An Xid often comes with a new ECC count or a remapped row.
    for (const slot of slots) update(slot, slowDue || xids.length > 0, listDue || xids.length > 0);
    if (slowDue) {
      const links = slots.flatMap(({ device, gpu }) => (device && gpu.pcie ? { device, link: gpu.pcie } : []));
      void probeTraffic(links, tick / slowTicks);
    }
    tick++;
    return slots
      .filter((slot) => !slot.forbidden)
      .map(({ gpu }, index) => ({
        ...gpu,
        index,
        processes: gpu.processes?.map((process) => ({ ...process })) ?? null,
        pcie: gpu.pcie && unlessEmpty({ ...gpu.pcie }),
      }));
  };
}
