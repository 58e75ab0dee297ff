import type { Host } from "../core/reading.ts";
import { joined, known, plural } from "../core/strings.ts";
import { formatBytes, formatRate, formatShare, formatWhole } from "../core/units.ts";
import { type Fact, facts } from "./facts.ts";

const traffic = (...rates: [string, number | null][]): string =>
  joined(rates.map(([words, rate]) => known(rate, (value) => `${words} ${formatRate(value, "B/s")}`)));

export function hostFacts(host: Host): Fact[] {
  const { name, os, kernel, arch, cpu, memory, disk, power } = host;
  const throttled = (cpu.throttledPercent ?? 0) > 0;
  return facts([
    ["Machine", joined([name, os, kernel, arch])],
    ["CPU", joined([cpu.name, known(cpu.count, (count) => plural(count, "core"))])],
    ["Busy", formatWhole(cpu.utilizationPercent, "% of the whole machine")],
    [
      "CPU share",
      known(
        cpu.limitCores,
        (cores) =>
          `${plural(Number(cores.toFixed(2)), "core")} allowed, ${formatWhole(cpu.limitUtilizationPercent, "%")} used`,
      ),
    ],
    [
      "CPU quota",
      throttled &&
        `It stopped work in ${formatWhole(cpu.throttledPercent, "%")} of periods. Use fewer threads and data loaders, or ask for more cores.`,
      "warn",
    ],
    [
      "Load",
      known(cpu.loadAverages, (loads) => `${loads.map((load) => load.toFixed(2)).join(", ")} over 1, 5 and 15 minutes`),
    ],
    ["Temperature", formatWhole(cpu.temperatureCelsius, "°C")],
    ["Memory", formatShare(memory.usedBytes, memory.totalBytes)],
    ["Memory share", known(memory.limitBytes, (limit) => formatShare(memory.limitUsedBytes, limit))],
    [
      "Swap",
      known(memory.swapTotalBytes, (total) => (total === 0 ? "none" : formatShare(memory.swapUsedBytes, total))),
    ],
    ["Disk traffic", traffic(["reads", host.diskReadBytesPerSecond], ["writes", host.diskWriteBytesPerSecond])],
    ["Network", traffic(["in", host.networkRxBytesPerSecond], ["out", host.networkTxBytesPerSecond])],
    [
      "Disk",
      known(
        disk,
        ({ path, freeBytes, totalBytes }) => `${formatBytes(freeBytes)} free of ${formatBytes(totalBytes)}, at ${path}`,
      ),
    ],
    [
      "Power",
      joined([
        power?.onBattery && "on battery",
        power?.lowPowerMode && "Low Power Mode",
        known(power?.thermalPressure, (level) => `thermal pressure ${level}`),
      ]),
    ],
  ]);
}
