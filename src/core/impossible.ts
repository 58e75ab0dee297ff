// A reading that cannot be true is unknown. Drivers have given 127622% busy, and 593 W on a 160 W laptop.
import { formatReading, GPU_READINGS, POSSIBLE, READING_NAMES, type ReadingName } from "./gpu-readings.ts";
import type { Gpu, Snapshot } from "./reading.ts";

/** A card may overshoot its power limit for a moment, by half or so. */
const POWER_OVERSHOOT = 2.5;
const MAX_PCIE = { generation: 8, maxGeneration: 8, width: 32, maxWidth: 32 };
const PCIE_FIELDS = Object.keys(MAX_PCIE) as (keyof typeof MAX_PCIE)[];
const RANGES = READING_NAMES.map((name) => {
  const [least, most] = POSSIBLE[GPU_READINGS[name].unit];
  // A fan's percentage is of a noise tolerance, which NVIDIA lets it exceed.
  return { name, least, most: name === "fanPercent" ? 2 * most : most };
});

/** Bytes that are no text, or nothing that could be read as a name. Unicode's classes take 4 ms to compile. */
const isGarbled = (name: string): boolean =>
  name.includes("\uFFFD") || !(/[a-z\d]/i.test(name) || /[\p{L}\p{N}]/u.test(name));

function clean(gpu: Gpu): string[] {
  const dropped: string[] = [];
  const drop = (name: ReadingName): void => {
    const { label, unit } = GPU_READINGS[name];
    dropped.push(`${label} ${formatReading(gpu[name], unit)}`);
    gpu[name] = null;
  };
  for (const { name, least, most } of RANGES) {
    const value = gpu[name];
    if (value !== null && !(value >= least && value <= most)) drop(name);
  }
  const { memoryUsedBytes: used, memoryTotalBytes: total, powerWatts: watts, pcie } = gpu;
  if (used !== null && total !== null && used > total) drop("memoryUsedBytes");
  const limit = Math.max(gpu.powerLimitWatts ?? 0, gpu.powerDefaultLimitWatts ?? 0);
  if (watts !== null && limit > 0 && watts > POWER_OVERSHOOT * limit) drop("powerWatts");
  for (const field of pcie ? PCIE_FIELDS : []) {
    if (!pcie || (pcie[field] ?? 0) <= MAX_PCIE[field]) continue;
    dropped.push(`PCIe ${field} ${pcie[field]}`);
    pcie[field] = null;
  }
  for (const process of gpu.processes ?? []) {
    if ((process.memoryBytes ?? 0) <= (total ?? POSSIBLE.B[1])) continue;
    dropped.push(`a process's memory ${formatReading(process.memoryBytes, "B")}`);
    process.memoryBytes = null;
  }
  if (gpu.name !== null && isGarbled(gpu.name)) {
    dropped.push("a garbled name");
    gpu.name = null;
  }
  return dropped;
}

/** Changes the snapshot, adds a notice for each GPU that it changed, and gives it back. */
export function dropImpossible(snapshot: Snapshot): Snapshot {
  for (const gpu of snapshot.gpus) {
    const dropped = clean(gpu);
    if (dropped.length === 0) continue;
    snapshot.notices.push({
      kind: "info",
      code: "impossible-reading",
      message: `GPU ${gpu.index} gave readings that cannot be true, which are taken as unknown: ${dropped.join(", ")}.`,
      fix: "This is a mistake of the driver or the file, and says nothing of the card.",
    });
  }
  return snapshot;
}
