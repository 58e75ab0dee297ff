// What a machine did over a period, in words, for the command and the screen alike.
import { shortName } from "../core/device.ts";
import { joined, known } from "../core/strings.ts";
import { formatBytes, formatElapsed, formatNumber, formatWhole, UNKNOWN } from "../core/units.ts";
import type { Usage } from "../core/usage.ts";
import { formatTime, type TextTable } from "./facts.ts";
import { indexRanges } from "./program.ts";

const JOULES_PER_KWH = 3_600_000;
const LISTED_PROGRAMS = 10;

export const NOTHING_RECORDED =
  "Recording goes on while a screen, a run or `serve` is up, and after `gpubench-tui record start`.";

const minute = (time: string): string => formatTime(time).slice(0, 16);
const hours = (seconds: number): string => (seconds > 0 && seconds < 18 ? "<0.01" : (seconds / 3600).toFixed(2));
const lasted = (seconds: number | null): string =>
  seconds === 0 ? "none" : formatElapsed(seconds && Math.round(seconds));

export function coverageWords({ since, until, periodSeconds, coveredSeconds }: Usage): string {
  const period = `From ${minute(since)} to ${minute(until)}`;
  if (coveredSeconds === 0) return `${period}, nothing was recorded.`;
  const percent = Math.min(100, (100 * coveredSeconds) / periodSeconds);
  const share = percent < 1 ? "under 1%" : `${Math.floor(percent + 0.05)}%`;
  return `${period}: ${lasted(coveredSeconds)} of ${lasted(periodSeconds)} is covered (${share}).`;
}

export const energyWords = (joules: number): string =>
  joules < JOULES_PER_KWH
    ? `${formatNumber((1000 * joules) / JOULES_PER_KWH)} Wh`
    : `${formatNumber(joules / JOULES_PER_KWH)} kWh`;

/** Those that have rows. */
export function usageTables({ gpus, users, programs }: Usage): TextTable[] {
  const tables = [
    {
      headings: [
        ">GPU",
        "Name",
        ">Busy",
        ">Energy",
        ">Throttled",
        ">By power cap",
        ">Held idle",
        ">Peak memory",
        ">Peak temp",
      ],
      rows: gpus.map((gpu) => [
        String(gpu.index),
        known(gpu.name, shortName) ?? UNKNOWN,
        formatWhole(gpu.meanUtilizationPercent, "%"),
        known(gpu.energyJoules, energyWords) ?? UNKNOWN,
        lasted(gpu.throttledSeconds),
        lasted(gpu.powerCappedSeconds),
        lasted(gpu.heldIdleSeconds),
        formatBytes(gpu.peakMemoryBytes),
        formatWhole(gpu.peakTemperatureCelsius, "°C"),
      ]),
    },
    {
      headings: ["User", ">GPU-hours", ">Of them held idle"],
      rows: users.map(({ user, gpuSeconds, heldIdleSeconds }) => [
        user ?? "(not known)",
        hours(gpuSeconds),
        hours(heldIdleSeconds),
      ]),
    },
    {
      headings: ["Program", "User", "GPU", ">GPU-hours", "First seen", "Last seen"],
      rows: programs
        .slice(0, LISTED_PROGRAMS)
        .map((each) => [
          each.program || UNKNOWN,
          each.user ?? UNKNOWN,
          indexRanges(each.gpuIndexes),
          hours(each.gpuSeconds),
          ...[each.firstSeen, each.lastSeen].map((time) =>
            joined([each.roundedSeconds > 60 && "about", minute(time).slice(5)], " "),
          ),
        ]),
    },
  ];
  return tables.filter(({ rows }) => rows.length > 0);
}
