// A card that waits in a collective reads as fully busy: NCCL waits in a kernel, on a few SMs, and touches no memory.
import type { Gpu } from "./reading.ts";

const FULLY_BUSY_PERCENT = 99;
const MOST_PERCENT = { memory: 2, sm: 20 };
/** Of its power limit: by itself, with its memory idle, and with its SMs nearly idle too. Small cards idle near half. */
const MOST_POWER_SHARE = { alone: 0.25, memoryIdle: 0.4, smIdle: 0.6 };

/** Light work can look the same, so this is never proof by itself. */
export function spins({
  utilizationPercent,
  memoryBusyPercent,
  smActivePercent,
  powerWatts,
  powerLimitWatts,
  throttleReasons,
}: Gpu): boolean {
  if ((utilizationPercent ?? 0) < FULLY_BUSY_PERCENT || powerWatts === null || !powerLimitWatts) return false;
  // The draw that is reported is a mean, and a card that reaches its cap at all is at work.
  if (throttleReasons?.includes("power-cap")) return false;
  const share = powerWatts / powerLimitWatts;
  if (share < MOST_POWER_SHARE.alone) return true;
  if ((memoryBusyPercent ?? 0) > MOST_PERCENT.memory || (smActivePercent ?? 0) > MOST_PERCENT.sm) return false;
  return share < MOST_POWER_SHARE[smActivePercent === null ? "memoryIdle" : "smIdle"];
}
