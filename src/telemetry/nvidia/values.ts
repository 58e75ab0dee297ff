// NVIDIA's spellings and conventions, the same through NVML, CSV and XML.

import type { Gpu, Notice } from "../../core/reading.ts";
import { joined } from "../../core/strings.ts";
import { unknownGpu } from "../../core/unknown.ts";
import { lostWords, recovery } from "../../text/gpu-state.ts";
import { explainXid, SEVERITY } from "../../text/xid.ts";

/** NVML's bit, our name, and nvidia-smi's name. Bit 1, being idle, holds nothing back. */
export const THROTTLE_REASONS: readonly (readonly [number, string, string])[] = [
  [0x4, "power-cap", "sw_power_cap"],
  [0x20, "sw-thermal", "sw_thermal_slowdown"],
  [0x40, "hw-thermal", "hw_thermal_slowdown"],
  [0x8, "hw-slowdown", "hw_slowdown"],
  [0x80, "power-brake", "hw_power_brake_slowdown"],
  [0x2, "app-clocks", "applications_clocks_setting"],
  [0x10, "sync-boost", "sync_boost"],
  [0x100, "display-clock", "display_clocks_setting"],
];

export function throttleReasons(mask: number): string[] {
  return mask < 2 ? [] : THROTTLE_REASONS.filter(([bit]) => mask & bit).map(([, name]) => name);
}

const NUMBER = /^(-?\d{1,16}(?:\.\d+|,\d\d?)?) ?(\D*)$/;
const ALL_ONES_32 = 0xffff_ffff;

/** A number with `unit` or with none. Anything else is one of the many spellings of "no value", as is a count below 0. */
export function quantity(text: string | null | undefined, unit = ""): number | null {
  const match = text ? NUMBER.exec(text) : null;
  if (!match?.[1] || (match[2] !== "" && match[2] !== unit)) return null;
  // A spreadsheet may have written a decimal comma.
  const value = Number(match[1].replace(",", "."));
  return value === ALL_ONES_32 || (value < 0 && unit === "") ? null : value;
}

export function times(value: number | null, factor: number): number | null {
  return value === null ? null : value * factor;
}

const NO_TEXT =
  /^(\[.*|N\/A|ERR!|Unknown Error|Timeout|Not Supported|Insufficient Permissions|Requested functionality.*)?$/;

export function isLostText(text: string): boolean {
  return /^\[?GPU (is lost|requires reset|access blocked)/i.test(text);
}

/** An error, as against a reading that the card does not have. */
export function isErrorText(text: string | null | undefined): boolean {
  return (
    text != null &&
    /^\[?(Unknown Error|Timeout|ERR!|Corrupted infoROM|Interrupt Request Issue|Insufficient External Power)/i.test(text)
  );
}

const RECOVERY_WORDS: Record<string, Gpu["recoveryAction"]> = {
  none: "none",
  reset: "reset",
  reboot: "reboot",
  drainp2p: "drain-p2p",
  drainandreset: "drain-and-reset",
};

/** From `gpu_recovery_action`, or from the two flags of older drivers. */
export function recoveryAction(
  action: string | null,
  reset: string | null,
  drain: string | null,
): Gpu["recoveryAction"] {
  const key = (action ?? "").toLowerCase().replace(/^(gpu|node) |\W/g, "");
  if (Object.hasOwn(RECOVERY_WORDS, key)) return RECOVERY_WORDS[key] ?? null;
  if (key.includes("imex")) return "recover-imex";
  if (flag(drain)) return "drain-and-reset";
  return flag(reset) === null ? null : flag(reset) ? "reset" : "none";
}

/** Marks a card of which the driver says, in place of a reading, that it is gone. */
export function markLost(gpu: Gpu, text: string): void {
  gpu.status = "lost";
  gpu.statusReason = text.replace(/^\[|\]$/g, "");
  if (/requires reset/i.test(text)) gpu.recoveryAction = "reset";
}

export function words(text: string | null | undefined): string | null {
  return text == null || NO_TEXT.test(text) || isLostText(text) ? null : text;
}

export function flag(text: string | null | undefined): boolean | null {
  if (text === "Enabled" || text === "Active" || text === "Yes" || text === "1") return true;
  return text === "Disabled" || text === "Not Active" || text === "No" || text === "0" ? false : null;
}

export function performanceState(text: string | null): string | null {
  return text !== null && /^P\d\d?$/.test(text) ? text : null;
}

/** `00000000:C2:00.0` as sysfs spells it. */
export function pciAddress(text: string | null | undefined): string | null {
  const match = /^0{0,4}([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.[0-7])$/i.exec(text ?? "");
  return match?.[1]?.toLowerCase() ?? null;
}

/** `0x233010DE`, which is device and then vendor, as `10de:2330`. */
export function pciId(text: string | null): string | null {
  const match = /^(?:0x)?([\da-f]{4})10de$/i.exec(text ?? "");
  return match?.[1] ? `10de:${match[1].toLowerCase()}` : null;
}

/** Each part of the fabric's health: nvidia-smi's name for it, its place in NVML's mask, and what it means when bad. */
export const FABRIC_FAULTS: readonly { name: string; fault: string; isSet(mask: number): boolean }[] = [
  { name: "bandwidth", fault: "degraded bandwidth", isSet: (mask) => (mask & 3) === 1 },
  { name: "route_recovery_in_progress", fault: "a route in recovery", isSet: (mask) => ((mask >> 2) & 3) === 1 },
  { name: "route_unhealthy", fault: "an unhealthy route", isSet: (mask) => ((mask >> 4) & 3) === 1 },
  { name: "access_timeout_recovery", fault: "recovery from a timeout", isSet: (mask) => ((mask >> 6) & 3) === 1 },
  { name: "incorrect_configuration", fault: "an incorrect configuration", isSet: (mask) => ((mask >> 8) & 15) > 1 },
];

export function fabric(state: string | null, status: string | null, faults: readonly string[] = []): Gpu["fabric"] {
  if (state === "Completed")
    return { state: "completed", error: joined([status !== "Success" && words(status), ...faults]) || null };
  if (state === "In Progress") return { state: "in-progress", error: null };
  return state === "Not Started" ? { state: "not-started", error: null } : null;
}

/** A group of readings of which none is known is itself unknown. */
export function unlessEmpty<T extends object>(group: T): T | null {
  for (const key in group) if (group[key] !== null) return group;
  return null;
}

// Only a known system-on-chip counts: a discrete card can also refuse the memory query.
const SHARED_MEMORY_NAME = /\b(GB10|Tegra|Xavier|Orin|Thor)\b/;

/** On a GPU that uses the host's memory, what it holds is what its processes hold, and its PCIe link is a placeholder. */
export function applySharedMemory(gpu: Gpu): void {
  if (gpu.name === null || !SHARED_MEMORY_NAME.test(gpu.name)) return;
  const known = gpu.processes?.every((process) => process.memoryBytes !== null) ? gpu.processes : null;
  gpu.memoryShared = true;
  gpu.memoryUsedBytes = known?.reduce((sum, process) => sum + (process.memoryBytes ?? 0), 0) ?? null;
  gpu.memoryReservedBytes = null;
  gpu.pcie = null;
}

/** The row of a card that gives no readings: what it is, and why. */
export function unreadable(gpu: Gpu, status: Gpu["status"], statusReason: string | null): Gpu {
  const { name, source, driverVersion, pciAddress, pciId, computeCapability, xids, xidCount, details } = gpu;
  const facts = { name, source, driverVersion, pciAddress, pciId, computeCapability, xids, xidCount, details };
  return { ...unknownGpu(gpu), ...facts, status, statusReason };
}

export const LOST_FIX: string =
  "Look for Xid errors in `sudo dmesg`, then reset it with `sudo nvidia-smi -r` or reboot. " +
  "If it happens again, check its power, cooling and seating.";

/** What the state of these cards needs saying about it: which are lost or give errors, and where MIG hides utilisation. */
export function deviceNotices(gpus: readonly Gpu[]): Notice[] {
  if (gpus.some(({ recoveryAction }) => recoveryAction === "restart-container")) {
    const fix = "Restart the container. This happens when the host reloads systemd, and is no fault of the cards.";
    return [
      {
        kind: "fault",
        code: "container-lost-gpus",
        message: "This container has lost its GPUs: every call gives Unknown Error.",
        fix,
      },
    ];
  }
  const notices = gpus.flatMap((gpu): Notice[] => {
    const asked = recovery(gpu);
    if (gpu.status === "lost")
      return [{ kind: "fault", code: "gpu-lost", message: `${lostWords(gpu)}.`, fix: asked?.advice ?? LOST_FIX }];
    if (!gpu.failedQueries) return [];
    const message = `GPU ${gpu.index} gives errors when asked for its ${gpu.failedQueries.join(", ")}.`;
    return [{ kind: "info", message, fix: "Look for Xid lines in `sudo dmesg`. The card may need a reset." }];
  });
  const split = gpus.filter((gpu) => gpu.migInstances !== null && gpu.utilizationPercent === null);
  if (split.length > 0) {
    notices.push({
      kind: "info",
      message: `MIG is on for GPU ${split.map((gpu) => gpu.index).join(", ")}, so the driver gives no utilisation.`,
      fix: "Judge the load by power and memory, or use DCGM for each instance's activity.",
    });
  }
  return notices;
}

const MAX_XIDS = 16;

/** What a snapshot holds of a card's Xid errors. Repeats go first, then the least serious, and of those the oldest. */
export function boundedXids(all: NonNullable<Gpu["xids"]>): NonNullable<Gpu["xids"]> {
  const latest = new Set(new Map(all.map((xid) => [xid.code, xid])).values());
  const worth = (xid: (typeof all)[number]): number =>
    10 * Number(latest.has(xid)) + SEVERITY[explainXid(xid.code).grade];
  const kept = new Set(all.toSorted((a, b) => worth(a) - worth(b)).slice(-MAX_XIDS));
  return all.filter((xid) => kept.has(xid));
}
