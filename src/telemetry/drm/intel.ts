import { join } from "node:path";
import type { Gpu } from "../../core/reading.ts";
import { readNumber } from "../kernel-files.ts";
import { boundedPercent, trackGrowth } from "../rates.ts";
import type { Card } from "./cards.ts";
import { fanReadings, openHwmon, positive } from "./hwmon.ts";
import { openPcie } from "./pcie.ts";

/** Intel's processors always put their graphics at this address, and no slot can have it. */
const INTEGRATED_ADDRESS = "0000:00:02.0";

const THROTTLE_CAUSES = {
  "power-cap": ["pl1", "pl2", "pl4"],
  "hw-thermal": ["thermal", "ratl", "vr_thermalert"],
  "hw-slowdown": ["prochot", "vr_tdc"],
};

function filesOf({ driver, folder, device }: Card) {
  const gt = driver === "xe" ? join(device, "tile0/gt0") : join(folder, "gt/gt0");
  if (driver === "xe") {
    return {
      clock: join(gt, "freq0/act_freq"),
      maxClock: join(gt, "freq0/rp0_freq"),
      idleMs: join(gt, "gtidle/idle_residency_ms"),
      throttled: join(gt, "freq0/throttle/status"),
      causePrefix: join(gt, "freq0/throttle/reason_"),
    };
  }
  const power = readNumber(join(gt, "rc6_residency_ms")) === null ? join(folder, "power") : gt;
  return {
    clock: join(folder, "gt_act_freq_mhz"),
    maxClock: join(folder, "gt_RP0_freq_mhz"),
    // With RC6 off the GPU never counts as idle.
    idleMs: readNumber(join(power, "rc6_enable")) === 0 ? null : join(power, "rc6_residency_ms"),
    throttled: join(gt, "throttle_reason_status"),
    causePrefix: join(gt, "throttle_reason_"),
  };
}

function throttleReasons({ throttled, causePrefix }: ReturnType<typeof filesOf>): string[] | null {
  const status = readNumber(throttled);
  if (!status) return status === null ? null : [];
  const reasons = Object.entries(THROTTLE_CAUSES).flatMap(([reason, causes]) =>
    causes.some((cause) => readNumber(causePrefix + cause)) ? [reason] : [],
  );
  return reasons.length > 0 ? reasons : ["hw-slowdown"];
}

/** Reads a card of the i915 or xe driver. It must be awake, now and at each reading. */
export function openIntel(card: Card): (nowMs: number) => Partial<Gpu> {
  const [files, hwmon] = [filesOf(card), openHwmon(card)];
  const integrated = card.pciAddress === INTEGRATED_ADDRESS;
  const core = hwmon.labelled("temp", "pkg") ?? "temp1";
  const memorySensor = hwmon.labelled("temp", "vram");
  // The first channel is the whole card's, but on some it is absent or stays at 0, and only the package's counts.
  const meter = hwmon.channels("energy").find((channel) => positive(hwmon.read(channel, "input")));
  const limit = (channel: string): number | null =>
    positive(hwmon.read(channel, "max", 1e6)) ?? positive(hwmon.read(channel, "cap", 1e6));
  const [readFan, readPcie] = [fanReadings(hwmon), integrated ? null : openPcie(card)];
  const fixed = {
    memoryShared: integrated,
    maxClockMhz: positive(readNumber(files.maxClock)),
    slowdownTemperatureCelsius: positive(hwmon.read(core, "crit", 1000)),
    powerDefaultLimitWatts: positive(hwmon.read("power1", "rated_max", 1e6)),
  };
  const growth = { ms: trackGrowth(), idleMs: trackGrowth(), joules: trackGrowth() };
  return (nowMs) => {
    const energyJoules = hwmon.read(meter, "input", 1e6);
    const [ms, joules] = [growth.ms(nowMs), growth.joules(energyJoules)];
    const idleMs = growth.idleMs(files.idleMs ? readNumber(files.idleMs) : null);
    return {
      ...fixed,
      utilizationPercent: ms === null || idleMs === null ? null : boundedPercent(ms - idleMs, ms),
      temperatureCelsius: hwmon.read(core, "input", 1000),
      memoryTemperatureCelsius: positive(hwmon.read(memorySensor, "input", 1000)),
      energyJoules,
      powerWatts: !ms || joules === null ? null : Math.round((joules / ms) * 1e5) / 100,
      powerLimitWatts: limit("power1") ?? limit("power2"),
      clockMhz: readNumber(files.clock),
      throttleReasons: throttleReasons(files),
      ...readFan(),
      pcie: readPcie?.() ?? null,
    };
  };
}
