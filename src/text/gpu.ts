// All that is known of one GPU, in words.
import type { Gpu } from "../core/reading.ts";
import { joined, known } from "../core/strings.ts";
import { formatBytes, formatRate, formatShare, formatWhole, UNKNOWN } from "../core/units.ts";
import { type Fact, facts } from "./facts.ts";
import { gpuConditions } from "./gpu-state.ts";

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

export function gpuFacts(gpu: Gpu): Fact[] {
  const part = (value: number | null, label: string, unit: string): string | null =>
    known(value, (amount) => `${label} ${formatWhole(amount, unit)}`);
  return facts([
    ...gpuConditions(gpu).map(({ words, advice, tone }): [string, string, Fact["tone"]] => [
      "State",
      joined([words, advice], ": "),
      tone,
    ]),
    [
      "Busy",
      joined([
        formatWhole(gpu.utilizationPercent, "%"),
        part(gpu.memoryBusyPercent, "memory bus", "%"),
        part(gpu.encoderPercent, "encoder", "%"),
        part(gpu.decoderPercent, "decoder", "%"),
      ]),
    ],
    [
      "Memory",
      joined([
        formatShare(gpu.memoryUsedBytes, gpu.memoryTotalBytes),
        gpu.memoryShared && "shared with the host",
        known(gpu.memoryReservedBytes, (bytes) => `${formatBytes(bytes)} reserved by the driver`),
      ]),
    ],
    [
      "Temperature",
      joined([
        formatWhole(gpu.temperatureCelsius, "°C"),
        part(gpu.memoryTemperatureCelsius, "memory", "°C"),
        part(gpu.slowdownTemperatureCelsius, "slows down at", "°C"),
      ]),
    ],
    [
      "Power",
      joined([
        formatWhole(gpu.powerWatts, " W"),
        part(gpu.powerLimitWatts, "limit", " W"),
        part(gpu.powerDefaultLimitWatts, "default limit", " W"),
      ]),
    ],
    [
      "Clock",
      joined([
        formatWhole(gpu.clockMhz, " MHz"),
        part(gpu.maxClockMhz, "at most", " MHz"),
        part(gpu.memoryClockMhz, "memory", " MHz"),
        gpu.performanceState,
      ]),
    ],
    [
      "Fan",
      joined([
        known(gpu.fanPercent, (value) => formatWhole(value, "%")),
        known(gpu.fanRpm, (value) => formatWhole(value, " rpm")),
      ]),
    ],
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
    ["Xid errors", known(gpu.xids, (xids) => xids.map(({ code }) => code).join(", ") || "none while watched")],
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
      ]),
    ],
    ["Read through", joined([gpu.source, known(gpu.driverVersion, (version) => `driver ${version}`)])],
  ]);
}
