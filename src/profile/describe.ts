// A report's figures in words.

import { joined, known, plural } from "../core/strings.ts";
import { formatBytes, formatNumber, formatRate, formatSeconds, formatWhole, UNKNOWN } from "../core/units.ts";
import { commandLine } from "../text/command.ts";
import { type Fact, facts } from "../text/facts.ts";
import { attributedGpus, type GpuFigures, type Scope } from "./gpu-figures.ts";
import type { Growth } from "./growth.ts";
import type { PythonProfile } from "./py-spy.ts";
import type { Report } from "./report.ts";
import { traceFacts } from "./trace/describe.ts";
import { loopFacts } from "./trace/loop.ts";

const WHOSE: Record<Scope, string> = { process: "(this command)", device: "(whole GPU)" };
const CPU_CAVEAT: Record<Report["cpuCovers"], string | null> = {
  all: null,
  "waited-for": "orphaned processes may be missing",
  sampled: "short-lived processes are missing",
};

function memory(peakBytes: number | null, growth: Growth | null): string {
  if (peakBytes === null) return UNKNOWN;
  const change = known(growth?.bytesPerSecond, (rate) => `${rate < 0 ? "" : "+"}${formatBytes(rate)}/s after warm-up`);
  return joined([`peak ${formatBytes(peakBytes)}`, change]);
}

function gpuFacts(gpu: GpuFigures): Fact[] {
  const label = `GPU ${gpu.index}`;
  const busy = known(gpu.busyPercent, (percent) => `${formatSeconds(gpu.busySeconds)}, ${formatWhole(percent, "%")}`);
  const gaps = known(gpu.idleGaps, ({ count, totalSeconds, longestSeconds }) =>
    count === 0
      ? "none seen"
      : `${count}, ${formatSeconds(totalSeconds)} in all, the longest ${formatSeconds(longestSeconds)}`,
  );
  const traffic = joined([
    known(gpu.toGpuBytesPerSecond, (rate) => `${formatRate(rate, "B/s")} to it`),
    known(gpu.fromGpuBytesPerSecond, (rate) => `${formatRate(rate, "B/s")} from it`),
  ]);
  const energy = joined([
    known(gpu.energyJoules, (joules) => formatRate(joules, "J")),
    known(gpu.meanWatts, (watts) => `mean ${formatWhole(watts, " W")}`),
  ]);
  return facts([
    [label, joined([gpu.name, gpu.used === "maybe" && "not known to have been used by this command"])],
    ["  Readings", gpu.coveredPercent < 90 && `cover only ${gpu.coveredPercent}% of the run`, "warn"],
    ["  Busy", busy ? `${busy} ${WHOSE[gpu.busyScope]}` : UNKNOWN],
    ["  Idle gaps", gaps && joined([gaps, `first work at ${formatSeconds(gpu.firstBusySeconds)}`], "; ")],
    ["  Memory", known(gpu.peakMemoryBytes, (peak) => `${memory(peak, gpu.memoryGrowth)} ${WHOSE[gpu.memoryScope]}`)],
    ["  PCIe", traffic && `${traffic} ${WHOSE.device}`],
    ["  Energy", energy && `${energy} ${WHOSE.device}`],
  ]);
}

function pythonFacts(python: PythonProfile | null): Fact[] {
  if (!python) return [];
  if (python.problem !== null) return [{ label: "Python", value: python.problem }];
  const split = known(python.nativePercent, (native) => {
    return `${formatWhole(python.interpreterPercent, "%")} in the interpreter, ${formatWhole(native, "%")} in native code`;
  });
  return [
    { label: "Python", value: joined([split, `from ${plural(python.samples, "sample")} of running threads`]) },
    ...python.topLines.map((top) => ({
      label: `  ${formatWhole(top.percent, "%")}`,
      value: `${top.file}:${top.line} in ${top.function}`,
    })),
  ];
}

export const shortLine = (command: readonly string[]): string => commandLine(command).slice(0, 200);

export function reportFacts(report: Report): Fact[] {
  const { exitCode, signal, wallSeconds, cpuSeconds, leftRunning, gpus } = report;
  const cores = known(cpuSeconds, (seconds) => `${formatNumber(seconds / wallSeconds)} cores on average`);
  const several = report.timeline.some(({ processes }) => processes > 1);
  const charged = attributedGpus(gpus);
  return [
    ...facts([
      ["Command", shortLine(report.command)],
      [
        "Exit status",
        known(exitCode, (code) => joined([`${code}`, signal && `ended by ${signal}`])),
        exitCode === 0 ? undefined : "bad",
      ],
      [report.pid === undefined ? "Wall time" : "Watched for", formatSeconds(wallSeconds)],
      ["CPU time", joined([formatSeconds(cpuSeconds), cores, CPU_CAVEAT[report.cpuCovers]])],
      [
        "Memory",
        joined([memory(report.peakMemoryBytes, report.memoryGrowth), several && "shared pages count in each process"]),
      ],
      ["Left running", leftRunning > 0 && plural(leftRunning, "process", "processes"), "warn"],
      ["GPU busy", charged.length === 0 && formatSeconds(report.gpuBusySeconds)],
    ]),
    ...charged.flatMap(gpuFacts),
    ...pythonFacts(report.python),
    ...(report.loop ? loopFacts(report.loop) : []),
    ...(report.trace ? traceFacts(report.trace) : []),
  ];
}
