// The user's own command in words.
import { stripVTControlCharacters } from "node:util";
import type { Command } from "../core/command.ts";
import { deviceLabel } from "../core/device.ts";
import type { Order } from "../core/job.ts";
import type { Result } from "../core/result.ts";
import { joined, known, plural, printable } from "../core/strings.ts";
import { formatBytes, formatElapsed, formatSeconds } from "../core/units.ts";
import { type Fact, facts } from "./facts.ts";
import { indexRanges } from "./program.ts";

/** As it could be typed again. */
export function commandLine(argv: readonly string[]): string {
  return argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

/** `GPU 0-3`, or for a command that has none yet, how many it asks for. */
export function devicesLabel({ device, devices, command }: Pick<Order, "device" | "devices" | "command">): string {
  if (command?.gpus && devices.length === 0) return plural(command.gpus, "GPU");
  const indexes = devices.flatMap(({ index }) => index ?? []);
  return indexes.length > 1 ? `GPU ${indexRanges(indexes)}` : deviceLabel(device);
}

export function commandOutcome({ status, measuredSeconds }: Result, { exitCode, signal }: Command): string {
  const time = known(measuredSeconds, (seconds) => (seconds < 60 ? formatSeconds : formatElapsed)(seconds));
  if (status === "ok") return `done in ${time}`;
  return joined([status, status === "failed" && (signal ?? known(exitCode, (code) => `exit ${code}`))]);
}

export function commandFacts({ measuredSeconds }: Result, { exitCode, cpuSeconds }: Command): Fact[] {
  return facts([
    ["Exit status", known(exitCode, String)],
    [
      "Time",
      joined([known(measuredSeconds, formatSeconds), known(cpuSeconds, (cpu) => `${formatSeconds(cpu)} of CPU`)]),
    ],
  ]);
}

/** A benchmark's result, with the commands that ran meanwhile. They take the CPU from one that runs there. */
export function withAlongside(result: Result, commands: readonly Order[]): Result {
  if (commands.length === 0) return result;
  const listed = commands.map((job) => `${job.name ?? job.workload} (${job.id}, ${devicesLabel(job)})`).join(", ");
  const field = result.device.kind === "gpu" ? "notes" : "warnings";
  return {
    ...result,
    alongside: commands.map(({ id, kind, workload, devices }) => ({ id, kind, workload, devices })),
    [field]: [...result[field], `The queue was also running ${listed}.`],
  };
}

/** A program's output without what could command a terminal. Its line ends, tabs and returns to the line's start stay. */
export const harmless = (text: string): string => stripVTControlCharacters(text).replace(/[^\t\n\r]+/g, printable);

export const omittedLine = (bytes: number): string => `\n[${formatBytes(bytes)} of its output is not kept]\n`;
