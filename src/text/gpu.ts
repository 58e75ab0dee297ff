// All that is known of one GPU, in words.

import { formatReading, GPU_READINGS, READING_NAMES } from "../core/gpu-readings.ts";
import type { Gpu } from "../core/reading.ts";
import { joined, known } from "../core/strings.ts";
import { formatBytes, formatRate, formatShare, UNKNOWN } from "../core/units.ts";
import { type Fact, facts } from "./facts.ts";
import { gpuConditions } from "./gpu-state.ts";
import { xidList } from "./xid.ts";

const count = (value: number | null): string => (value === null ? UNKNOWN : String(value));

function link({
  generation,
  maxGeneration,
  width,
  maxWidth,
  txBytesPerSecond,
  rxBytesPerSecond,
  replays,
}: NonNullable<Gpu["pcie"]>): string {
  const mode = (gen: number | null, lanes: number | null): string =>
    joined([known(gen, (value) => `Gen${value}`), known(lanes, (value) => `x${value}`)], " ") || UNKNOWN;
  const slowed = generation !== null && maxGeneration !== null && generation < maxGeneration;
  return joined([
    `${mode(generation, width)} of ${mode(maxGeneration, maxWidth)}${slowed ? " (an idle link slows to save power)" : ""}`,
    known(rxBytesPerSecond, (rate) => `in ${formatRate(rate, "B/s")}`),
    known(txBytesPerSecond, (rate) => `out ${formatRate(rate, "B/s")}`),
    replays !== null && replays > 0 && `${replays} replays`,
  ]);
}

function errorCounts(ecc: NonNullable<Gpu["ecc"]>): string {
  if (ecc.enabled === false) return "off";
  const volatile = `${count(ecc.correctedVolatile)} corrected and ${count(ecc.uncorrectedVolatile)} uncorrected since the driver loaded`;
  return `${volatile}; ${count(ecc.correctedLifetime)} and ${count(ecc.uncorrectedLifetime)} in its life`;
}

/** The declared readings, by the line that shows them. One with no words before it leads its line even when unknown. */
function readingLines(gpu: Gpu): Map<string, string> {
  const lines = new Map<string, string>();
  for (const name of READING_NAMES) {
    const { fact: [line, words] = [], unit } = GPU_READINGS[name];
    if (line === undefined) continue;
    const shown = gpu[name] !== null || (words === undefined && line !== "Fan");
    lines.set(line, joined([lines.get(line), shown && joined([words, formatReading(gpu[name], unit)], " ")]));
  }
  return lines;
}

export function gpuFacts(gpu: Gpu): Fact[] {
  const lines = readingLines(gpu);
  lines.set("Clock", joined([lines.get("Clock"), gpu.performanceState]));
  const [busy, ...others] = lines;
  return facts([
    ...gpuConditions(gpu).map(({ words, advice, tone }): [string, string, Fact["tone"]] => [
      "State",
      joined([words, advice], ": "),
      tone,
    ]),
    busy as [string, string],
    [
      "Memory",
      joined([
        formatShare(gpu.memoryUsedBytes, gpu.memoryTotalBytes),
        gpu.memoryShared && "shared with the host",
        known(gpu.memoryReservedBytes, (bytes) => `${formatBytes(bytes)} reserved by the driver`),
      ]),
    ],
    ...others,
    ["PCIe", known(gpu.pcie, link)],
    ["NVLink", known(gpu.nvlink, ({ links, activeLinks }) => `${activeLinks} of ${links} links active`)],
    ["Fabric", known(gpu.fabric, ({ state, error }) => joined([state.replace("-", " "), error]))],
    ["ECC errors", known(gpu.ecc, errorCounts)],
    [
      "Remapped rows",
      known(gpu.remappedRows, ({ correctable, uncorrectable, pending, failed }) =>
        joined([
          `${count(correctable)} for correctable and ${count(uncorrectable)} for uncorrectable errors`,
          pending && "one is pending",
          failed && "one failed",
        ]),
      ),
    ],
    [
      "Retired pages",
      known(gpu.retiredPages, ({ singleBit, doubleBit, pending }) =>
        joined([
          `${count(singleBit)} for single-bit and ${count(doubleBit)} for double-bit errors`,
          pending && "one is pending",
        ]),
      ),
    ],
    ["Xid errors", known(gpu.xids, (xids) => xidList(xids, gpu.xidCount))],
    ...(gpu.migInstances ?? []).map((instance, position): [string, string] => [
      `MIG ${instance.index ?? position}`,
      joined([instance.name, formatShare(instance.memoryUsedBytes, instance.memoryTotalBytes), instance.id]),
    ]),
    [
      "Identity",
      joined([
        gpu.id,
        gpu.pciAddress !== gpu.id && gpu.pciAddress,
        known(gpu.computeCapability, (value) => `compute capability ${value}`),
        known(gpu.details?.vbiosVersion, (version) => `VBIOS ${version}`),
        gpu.details?.vgpu && "a vGPU",
      ]),
    ],
    ["Read through", joined([gpu.source, known(gpu.driverVersion, (version) => `driver ${version}`)])],
  ]);
}
