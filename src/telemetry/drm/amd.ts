import { join } from "node:path";
import type { Gpu } from "../../core/reading.ts";
import { decimal, keyedNumber, listFolder, readText } from "../kernel-files.ts";
import { cached } from "../rates.ts";
import type { Card } from "./cards.ts";
import { fanReadings, openHwmon, positive } from "./hwmon.ts";
import { openPcie } from "./pcie.ts";

/** An APU that has none of the other APUs' sensors, and whose VRAM and GTT are both the machine's own memory. */
const MI300A = ["1002:74a0", "1002:74b4"];
/** Reading a count of errors makes the driver ask the card. */
const ERRORS_MAX_AGE_MS = 10_000;

/** The MI250 and MI250X. The first die gives the power of both, and the second 0 or nothing. */
export const hasTwoDies = (pciId: string | null): boolean => pciId === "1002:7408" || pciId === "1002:740c";

/** The errors of the memory and the on-chip blocks since the driver loaded. Those of links are no memory errors. */
function readErrors(card: Card): Gpu["ecc"] {
  const folder = join(card.device, "ras");
  const blocks = listFolder(folder, /^(?!xgmi|pcie)\w+_err_count$/);
  const texts = blocks.map((block) => readText(join(folder, block)));
  const total = (key: string): number | null => {
    const counts = texts.flatMap((text) => keyedNumber(text, key) ?? []);
    return counts.length > 0 ? counts.reduce((a, b) => a + b) : null;
  };
  const [correctedVolatile, uncorrectedVolatile] = [total("ce"), total("ue")];
  if (correctedVolatile === null && uncorrectedVolatile === null) return null;
  const enabled = blocks.includes("umc_err_count") || null;
  return { enabled, correctedVolatile, uncorrectedVolatile, correctedLifetime: null, uncorrectedLifetime: null };
}

/** GTT is only a limit, which may be set past what the machine has. A large carve-out is not in the machine's total. */
function apuMemory(sysroot: string, card: Card, vram: number | null, gtt: number | null): number | null {
  if (vram === null || gtt === null) return null;
  const machine = keyedNumber(readText(join(sysroot, "proc/meminfo")), "MemTotal") ?? Infinity;
  if (MI300A.includes(card.pciId ?? "")) return Math.min(Math.max(vram, gtt), machine);
  return vram > machine / 4 ? vram + Math.min(gtt, machine) : Math.min(vram + gtt, machine);
}

/** The levels of a `pp_dpm_*` file, which need not be in order. The current one has a star, if any has. */
function clockLevels(text: string | null): { currentMhz: number | null; maxMhz: number | null } {
  const levels = [...(text ?? "").matchAll(/^\w+: *(\d+)Mhz *(\*)?/gim)];
  return {
    currentMhz: decimal(levels.find((level) => level[2])?.[1]),
    maxMhz: levels.length > 0 ? Math.max(...levels.map((level) => Number(level[1]))) : null,
  };
}

const sum = (a: number | null, b: number | null): number | null => (a === null || b === null ? null : a + b);
const percent = (value: number | null): number | null => (value !== null && value >= 0 && value <= 100 ? value : null);

/** Reads a card of the amdgpu or radeon driver. It must be awake, now and at each reading. */
export function openAmd(sysroot: string, card: Card): (nowMs: number) => Partial<Gpu> {
  const files = new Set(listFolder(card.device, /^(mem_|pp_dpm_|product_name$|\w+_busy_percent$)/));
  const text = (file: string): string | null => (files.has(file) ? readText(join(card.device, file)) : null);
  const number = (file: string): number | null => decimal(text(file)?.trim());
  const hwmon = openHwmon(card);
  // Only an APU has a northbridge voltage or a slow package power limit.
  const apu =
    MI300A.includes(card.pciId ?? "") || Boolean(hwmon.labelled("in", "vddnb") ?? hwmon.labelled("power", "slowPPT"));
  // An APU's VRAM is a small carve-out, and the rest of what it holds is in GTT.
  const memoryUsed = (): number | null =>
    apu ? sum(number("mem_info_vram_used"), number("mem_info_gtt_used")) : number("mem_info_vram_used");
  const core = hwmon.labelled("temp", "edge", "junction") ?? "temp1";
  const memorySensor = hwmon.labelled("temp", "mem");
  const [readFan, readPcie] = [fanReadings(hwmon), apu ? null : openPcie(card)];
  const productName = text("product_name")?.trim();
  const vramTotal = number("mem_info_vram_total");
  const errors = cached(ERRORS_MAX_AGE_MS, () => readErrors(card));
  const power = (): number | null => hwmon.read("power1", "average", 1e6) ?? hwmon.read("power1", "input", 1e6);
  const fixed = {
    ...(productName && { name: productName }),
    memoryShared: apu,
    memoryTotalBytes: positive(apu ? apuMemory(sysroot, card, vramTotal, number("mem_info_gtt_total")) : vramTotal),
    maxClockMhz: positive(clockLevels(text("pp_dpm_sclk")).maxMhz),
    slowdownTemperatureCelsius: positive(hwmon.read(core, "crit", 1000)),
    powerDefaultLimitWatts: positive(hwmon.read("power1", "cap_default", 1e6)),
  };
  return (nowMs) => ({
    ...fixed,
    ecc: errors(nowMs),
    utilizationPercent: percent(number("gpu_busy_percent")),
    memoryBusyPercent: percent(number("mem_busy_percent")),
    memoryUsedBytes: memoryUsed(),
    temperatureCelsius: hwmon.read(core, "input", 1000),
    memoryTemperatureCelsius: positive(hwmon.read(memorySensor, "input", 1000)),
    powerWatts: hasTwoDies(card.pciId) ? positive(power()) : power(),
    powerLimitWatts: positive(hwmon.read("power1", "cap", 1e6)),
    clockMhz: hwmon.read("freq1", "input", 1e6) ?? clockLevels(text("pp_dpm_sclk")).currentMhz,
    memoryClockMhz: hwmon.read("freq2", "input", 1e6) ?? clockLevels(text("pp_dpm_mclk")).currentMhz,
    ...readFan(),
    pcie: readPcie?.() ?? null,
  });
}
