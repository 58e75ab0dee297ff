// A result in words, for the CLI and the TUI alike.

import { dependenciesOf } from "../core/command.ts";
import { deviceLabel } from "../core/device.ts";
import type { Order } from "../core/job.ts";
import type { Result, Status } from "../core/result.ts";
import { redact } from "../core/secrets.ts";
import { joined, known, plural } from "../core/strings.ts";
import { explainThrottles } from "../core/throttle.ts";
import {
  formatBytes,
  formatCount,
  formatNumber,
  formatRate,
  formatSeconds,
  formatWhole,
  UNKNOWN,
} from "../core/units.ts";
import { searchWords } from "./batch-search.ts";
import { commandFacts, commandLine, commandOutcome, devicesLabel } from "./command.ts";
import { diagnosisFacts } from "./diagnosis.ts";
import { type Fact, facts, formatTime, type Tone } from "./facts.ts";
import { busWords, hardwareFacts } from "./hardware.ts";
import { llmFacts, llmOutcome } from "./llm.ts";
import { modelFileFacts } from "./model-file.ts";
import { servingFacts, servingOutcome } from "./serving.ts";
import { timeSplitRows } from "./time-split.ts";
import { trendFacts } from "./trend.ts";

export const STATUS_TONE: Record<Status, Tone> = {
  ok: "good",
  wrong: "bad",
  failed: "bad",
  skipped: "warn",
  stopped: "muted",
};

const ENDED_BY = {
  steady: "until they were steady",
  settled: "until their spread settled",
  "time-limit": "until the time limit",
  samples: "as many as were set",
  duration: "for the set time",
};

/** `matmul 2048 f32`: the values that speak for themselves go without their names. */
export function jobTitle({ workload, name, params }: Pick<Order, "workload" | "name" | "params">): string {
  if (name !== undefined) return name;
  const { command, size, rows, cols, dtype, ...others } = params;
  const grid = rows !== undefined && cols !== undefined;
  const rest = Object.entries(grid ? others : { rows, cols, ...others });
  const named = rest.flatMap(([key, value]) => (value === undefined ? [] : `${key}=${value}`));
  return joined(
    [
      workload,
      known(command, (line) => redact(String(line))),
      grid ? `${rows}x${cols}` : known(size, String),
      known(dtype, String),
      ...named,
    ],
    " ",
  );
}

function rates(result: Result): Record<Result["headline"], string | null> {
  return {
    flops: known(result.flopsPerSecond, (rate) => formatRate(rate, "FLOP/s")),
    bytes: known(result.bytesPerSecond, (rate) => formatRate(rate, "B/s")),
    items: known(result.itemsPerSecond, (rate) => `${formatCount(rate)} ${result.itemName ?? "items"}/s`),
    time: known(result.seconds, ({ median }) => `${formatSeconds(median)}/step`),
  };
}

/** The one figure to show, or what happened in place of one. */
export function outcome(result: Result): string {
  if (result.kind === "command" && result.command) return commandOutcome(result, result.command);
  if (result.status !== "ok") return result.status;
  if (result.kind === "profile") return result.diagnoses?.[0]?.kind ?? result.status;
  if (result.leak) return result.leak.leaking ? `leaks ${formatBytes(result.leak.bytesPerEpoch)}/epoch` : "no leak";
  if (result.memtest) return `${formatBytes(result.memtest.testedBytes)}, no bad word`;
  if (result.serving) return servingOutcome(result) ?? result.status;
  const all = rates(result);
  const spread = known(result.seconds?.spreadPercent, (percent) => `±${percent.toFixed(percent < 9.95 ? 1 : 0)}%`);
  return joined(
    [known(result.collective, busWords) ?? llmOutcome(result) ?? all[result.headline] ?? all.time, spread],
    " ",
  );
}

export function orderFacts(order: Order): Fact[] {
  if (order.kind === "profile") return [];
  if (order.command)
    return facts([
      ["Command", commandLine(order.command.argv)],
      ["Folder", order.command.cwd],
      ["Device", joined([devicesLabel(order), order.devices[0]?.name], ": ")],
      ["After", dependenciesOf(order.command).join(", ")],
      ["Tag", order.tag],
    ]);
  const params = Object.entries(order.params).map(([name, value]) => `${name}=${value}`);
  return facts([
    ["Workload", [order.workload, ...params].join(" ")],
    ["Device", `${deviceLabel(order.device)}: ${order.device.name}, through ${order.engine}`],
    ["Data", order.options.data],
    ["Tag", order.tag],
  ]);
}

function correctness({ correctness: check, status }: Result): string | null {
  if (!check) return status === "ok" ? "not checked" : null;
  if (check.tolerance === 0 && !check.passed && check.maxError === null)
    return `FAILED: ${check.checkedValues} values against ${check.against}`;
  const error = check.maxError === null ? "not finite" : check.maxError.toPrecision(2);
  const verdict = check.passed ? "passed" : "FAILED";
  return `${verdict}: ${check.checkedValues} values against ${check.against}, largest error ${error} (limit ${check.tolerance})`;
}

function leakWords({ leaking, bytesPerEpoch }: NonNullable<Result["leak"]>): string {
  const slope = `${bytesPerEpoch < 0 ? "-" : "+"}${formatBytes(Math.abs(bytesPerEpoch))} an epoch after warm-up`;
  return leaking ? `LEAKING: ${slope}` : `none seen (${slope})`;
}

function trainingWords({ firstLoss, lastLoss, accuracy, data }: NonNullable<Result["training"]>): string {
  return joined([
    `loss from ${firstLoss.toPrecision(4)} to ${lastLoss.toPrecision(4)} on ${data} data`,
    known(accuracy, (share) => `${(100 * share).toFixed(1)}% right on held-out images`),
  ]);
}

function pairWords(links: NonNullable<Result["links"]>): string {
  const speeds = links.map(({ bytesPerSecond }) => bytesPerSecond);
  const range = [Math.min(...speeds), Math.max(...speeds)].map((speed) => formatRate(speed, "B/s")).join(" to ");
  return links.length > 1 ? `${links.length}, from ${range}` : "";
}

/** What was measured. */
export function figureFacts(result: Result): Fact[] {
  const diagnoses = result.diagnoses?.flatMap(diagnosisFacts) ?? [];
  if (result.kind === "profile") return [...diagnoses, ...(result.report ?? [])];
  const own = result.command ? commandFacts(result, result.command) : measuredFacts(result);
  return [...own, ...costFacts(result), ...diagnoses];
}

function measuredFacts(result: Result): Fact[] {
  const { seconds, sampleCount, stepsPerSample } = result;
  const { time: _, ...speeds } = rates(result);
  const batch = stepsPerSample !== null && stepsPerSample > 1 ? ` of ${stepsPerSample} steps each` : "";
  return facts([
    [
      "Speed",
      !result.collective &&
        !result.llm &&
        !result.serving &&
        joined([
          result.headline !== "time" && speeds[result.headline],
          ...Object.entries(speeds).map(([kind, text]) => kind !== result.headline && text),
        ]),
    ],
    [
      "Reference",
      known(result.reference, ({ percent, perSecond, kind }) => {
        const figure = formatRate(perSecond, result.headline === "flops" ? "FLOP/s" : "B/s");
        return `${formatWhole(percent, "%")} of ${figure}, ${kind === "measured" ? "which others measured on this model" : "its datasheet's peak"}`;
      }),
    ],
    ...llmFacts(result),
    ...servingFacts(result),
    ...modelFileFacts(result),
    ["Batch search", known(result.batchSearch, searchWords)],
    ["Leak", known(result.leak, leakWords), result.leak?.leaking ? "bad" : undefined],
    ...hardwareFacts(result),
    ["Parameters", known(result.parameterCount, (count) => count.toLocaleString("en-US"))],
    ["Training", known(result.training, trainingWords)],
    [
      "Efficiency",
      known(result.itemsPerJoule, (rate) => `${formatNumber(rate)} ${result.itemName ?? "items"} a joule`),
    ],
    ["Pairs", known(result.links, pairWords)],
    ...(result.report ?? []).map(({ label, value }): [string, string] => [label, value]),
    ...trendFacts(result).map(({ label, value }): [string, string] => [label, value]),
    [
      "Step",
      known(result.serving ? null : seconds, ({ median, min, p95, spreadPercent }) =>
        joined([
          `median ${formatSeconds(median)}, min ${formatSeconds(min)}, p95 ${formatSeconds(p95)}`,
          known(spreadPercent, (percent) => `spread ${formatNumber(percent)}%`),
        ]),
      ),
    ],
    [
      "Samples",
      known(seconds && sampleCount, (count) =>
        joined([`${count}${batch}`, result.endedBy && ENDED_BY[result.endedBy]]),
      ),
    ],
    [
      "Time",
      joined([
        known(result.compileSeconds, (value) => `compile ${formatSeconds(value)}`),
        known(result.warmupSeconds, (value) => `warm-up ${formatSeconds(value)}`),
        known(result.measuredSeconds, (value) => `measured ${formatSeconds(value)}`),
        known(result.threads, (count) => `on ${plural(count, "thread")}`),
      ]),
    ],
    ...timeSplitRows(result),
    ["Check", !result.serving && correctness(result), result.correctness?.passed === false ? "bad" : undefined],
  ]);
}

/** What it took of the machine, and what the machine did. */
function costFacts(result: Result): Fact[] {
  const { seconds, memory, energy, telemetry } = result;
  const gpu = result.device.kind === "gpu";
  const whole =
    (result.command || result.serving) && result.devices.length > 1
      ? `all ${result.devices.length} GPUs`
      : "the whole GPU";
  const throttles = known(telemetry?.throttleReasons, (reasons) =>
    joined(explainThrottles(reasons).map(({ words }) => words)),
  );
  return facts([
    [
      "Peak memory",
      known(memory.peakProcessBytes, (bytes) =>
        joined([
          `process ${formatBytes(bytes)}`,
          gpu &&
            `GPU ${formatBytes(memory.peakGpuBytes)}${memory.gpuScope === "device" ? " (the rise on the whole card)" : ""}`,
        ]),
      ),
    ],
    [
      "Energy",
      known(energy, ({ meanWatts, joules, method }) => {
        const how = method === "counter" ? "from its energy counter" : "integrated from power readings";
        return `${joined([formatWhole(meanWatts, " W"), known(joules, (value) => formatWhole(value, " J"))])} for ${whole}, ${how}`;
      }) ??
        (gpu && seconds && UNKNOWN),
    ],
    [
      "Meanwhile",
      joined([
        known(telemetry?.meanGpuPercent, (percent) => `GPU ${formatWhole(percent, "%")} busy`),
        known(telemetry?.meanClockMhz, (mhz) => formatWhole(mhz, " MHz")),
        known(telemetry?.maxTemperatureCelsius, (degrees) => `up to ${formatWhole(degrees, "°C")}`),
        known(telemetry?.maxPowerWatts, (watts) =>
          joined(
            [
              `up to ${formatWhole(watts, " W")}`,
              known(telemetry?.powerLimitWatts, (limit) => formatWhole(limit, " W")),
            ],
            " of ",
          ),
        ),
        throttles,
        known(telemetry?.meanCpuPercent, (percent) => `CPU ${formatWhole(percent, "%")} busy`),
      ]),
    ],
    ...result.notes.map((note): [string, string] => ["Note", note]),
    ...result.warnings.map((warning): [string, string, Tone] => ["Warning", warning, "warn"]),
  ]);
}

/** All that is stored, but the series. */
export function resultFacts(result: Result): Fact[] {
  const { machine } = result;
  const versions = Object.entries(result.versions).map(
    ([name, version]) => `${name === "gpubenchTui" ? "gpubench-tui" : name} ${version}`,
  );
  return [
    ...orderFacts(result),
    { label: "Status", value: joined([result.status, result.reason], ": "), tone: STATUS_TONE[result.status] },
    ...figureFacts(result),
    ...facts([
      [
        "Machine",
        known(machine, ({ name, os, kernel, cpu, cpuCount, memoryBytes }) =>
          joined([
            name,
            os,
            kernel,
            cpu,
            known(cpuCount, (count) => plural(count, "core")),
            known(memoryBytes, formatBytes),
          ]),
        ),
      ],
      ["Versions", versions.join(", ")],
      ["Finished", `${formatTime(result.finishedAt)}, id ${result.id}`],
    ]),
  ];
}
