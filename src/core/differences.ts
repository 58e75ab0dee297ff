import { deviceLabel } from "./device.ts";
import type { Result } from "./result.ts";
import { redactArguments } from "./secrets.ts";
import { known } from "./strings.ts";
import { explainThrottles } from "./throttle.ts";
import { formatWhole } from "./units.ts";

type Aspect = (result: Result) => string | null | undefined;

const ASPECTS: Record<string, Aspect> = {
  machine: ({ machine }) => machine?.name,
  device: ({ device }) => `${deviceLabel(device)} (${device.name})`,
  GPUs: ({ command, devices }) => command && String(devices.length),
  command: ({ command }) => command && redactArguments(command.argv).join(" "),
  "commands meanwhile": ({ command, alongside = [] }) => (command ? null : String(alongside.length)),
  server: ({ serving, workload }) => serving && workload,
  "served model": ({ serving }) => serving?.model,
  "failed requests": ({ serving }) => known(serving?.failedRequests, String),
  engine: ({ engine }) => engine,
  threads: ({ threads }) => known(threads, String),
  "input data": ({ options }) => options.data ?? "generated",
  kernel: ({ machine }) => machine?.kernel,
  "--quick": ({ options }) => (options.quick ? "yes" : "no"),
  "--together": ({ group }) => (group ? "yes" : "no"),
  "power limit": ({ telemetry }) => known(telemetry?.powerLimitWatts, (watts) => formatWhole(watts, " W")),
  throttling: ({ telemetry }) =>
    known(
      telemetry?.throttleReasons,
      (reasons) =>
        explainThrottles(reasons)
          .map(({ words }) => words)
          .join(" and ") || "none",
    ),
  "other processes on the GPU": ({ telemetry }) => known(telemetry?.otherProcesses, String),
  battery: ({ machine }) => known(machine?.onBattery, (yes) => (yes ? "yes" : "no")),
};

/** A gap in the host's load of this many points is more than the benchmark's own wavering. */
const LOAD_GAP_PERCENT = 20;

function hostLoad(results: readonly Result[]): number | null {
  const loads = results.flatMap(({ telemetry }) => telemetry?.meanCpuPercent ?? []);
  return loads.length === 0 ? null : loads.reduce((sum, load) => sum + load) / loads.length;
}

/** All that is known to differ between two sets of runs, each as `what: A's → B's`. */
export function differences(a: readonly Result[], b: readonly Result[]): string[] {
  const both = [...a, ...b];
  const named = (of: (result: Result) => Record<string, unknown>): [string, Aspect][] =>
    [...new Set(both.flatMap((result) => Object.keys(of(result))))].map((name) => [
      name,
      (result) => known(of(result)[name], String),
    ]);
  const aspects = [
    ...Object.entries(ASPECTS),
    ...named(({ versions }) => versions),
    ...named(({ kind, params }) => (kind === "profile" ? {} : params)),
  ];
  const found = aspects.flatMap(([name, aspect]) => {
    const [ours, theirs] = [a, b].map((results) =>
      [...new Set(results.flatMap((result) => aspect(result) ?? []))].sort().join(", "),
    );
    return ours && theirs && ours !== theirs ? [`${name}: ${ours} → ${theirs}`] : [];
  });
  const [loadA, loadB] = [hostLoad(a), hostLoad(b)];
  if (loadA === null || loadB === null || Math.abs(loadA - loadB) < LOAD_GAP_PERCENT) return found;
  return [
    ...found,
    `the host's CPU use, the run's own included: ${formatWhole(loadA, "%")} → ${formatWhole(loadB, "%")}`,
  ];
}
