// How much faster each device is than the CPU, and from what size. Only runs of the same work are compared.

import type { Device, Params } from "./job.ts";
import { grouped, paramsKey } from "./pairing.ts";
import type { Result } from "./result.ts";
import { movingSeconds } from "./time-split.ts";

export interface SpeedUpPoint {
  /** The value of the axis, or null without one. */
  size: number | null;
  id: string;
  /** Median seconds for a step. Null for a run that is not ok. */
  seconds: number | null;
  /** The latest run of the same work on the CPU's fastest engine, and null when there is none. */
  cpu: { id: string; engine: string; seconds: number } | null;
  speedUp: number | null;
  /** Were the inputs moved to the device and the outputs back for every step. */
  speedUpWithTransfers: number | null;
  /** Why there is no speed-up. */
  reason: string | null;
}

/** One device and engine against the CPU, along one parameter. */
export interface SpeedUpCurve {
  workload: string;
  /** The parameters that all its points share. */
  params: Params;
  axis: string | null;
  /** Mind its `kind`: a software adapter is no GPU. */
  device: Device;
  engine: string;
  /** From the smallest. */
  points: SpeedUpPoint[];
  /** The smallest size at which it beats the CPU, and does so at every larger size that was compared. */
  winsFrom: number | null;
}

const groupsOf = <T>(items: readonly T[], keyOf: (item: T) => unknown): T[][] => [
  ...grouped(items, (item) => JSON.stringify(keyOf(item))).values(),
];

const varies = (runs: readonly Result[], name: string): boolean =>
  new Set(runs.map(({ params }) => params[name])).size > 1;
const secondsOf = (run: Result): number | null => (run.status === "ok" ? (run.seconds?.median ?? null) : null);

/** `size` if that varies, or else the first number that does. Those that follow from it, such as rows, go with it. */
function axisOf(runs: readonly Result[]): { axis: string | null; along: string[] } {
  const names = [...new Set(["size", ...runs.flatMap(({ params }) => Object.keys(params))])];
  const numbers = names.filter(
    (name) => varies(runs, name) && runs.every(({ params }) => typeof params[name] === "number"),
  );
  const [axis] = numbers;
  if (axis === undefined) return { axis: null, along: [] };
  const bySize = groupsOf(runs, ({ params }) => params[axis]);
  return { axis, along: numbers.filter((name) => !bySize.some((group) => varies(group, name))) };
}

function whyNoRival(run: Result, cpuRuns: readonly Result[], same: readonly Result[]): string {
  if (same[0]) return `the CPU's run is ${same[0].status}`;
  const differences = cpuRuns.map(({ params }) =>
    Object.keys({ ...params, ...run.params }).filter((name) => params[name] !== run.params[name]),
  );
  const [fewest = []] = differences.sort((a, b) => a.length - b.length);
  return `the CPU ran with another ${fewest.join(" and ")}`;
}

function pointOf(run: Result, axis: string | null, cpuRuns: readonly Result[]): SpeedUpPoint {
  const same = cpuRuns.filter(({ params }) => paramsKey(params) === paramsKey(run.params));
  // The latest of each, as for the device: the best of several repeats against one would favour the CPU.
  const timed = groupsOf(same, ({ engine, threads }) => [engine, threads]).flatMap((repeats) => {
    const latest = repeats.findLast(({ status }) => status === "ok");
    return latest?.seconds ? { id: latest.id, engine: latest.engine, seconds: latest.seconds.median } : [];
  });
  const cpu = timed.sort((a, b) => a.seconds - b.seconds)[0] ?? null;
  const [seconds, moving] = [secondsOf(run), movingSeconds(run.timeSplit)];
  const point = { size: axis === null ? null : Number(run.params[axis]), id: run.id, seconds, cpu };
  if (seconds === null || cpu === null) {
    const reason = seconds === null ? `its run is ${run.status}` : whyNoRival(run, cpuRuns, same);
    return { ...point, speedUp: null, speedUpWithTransfers: null, reason };
  }
  const speedUpWithTransfers = moving === null ? null : cpu.seconds / (seconds + moving);
  return { ...point, speedUp: cpu.seconds / seconds, speedUpWithTransfers, reason: null };
}

function winsFrom(points: readonly SpeedUpPoint[]): number | null {
  let from: number | null = null;
  for (const { size, speedUp } of points) if (speedUp !== null) from = speedUp > 1 ? (from ?? size) : null;
  return from;
}

/** `runs` are of one workload, device and engine. */
export function speedUpsOfDevice(runs: readonly Result[], cpuRuns: readonly Result[]): SpeedUpCurve[] {
  const { axis, along } = axisOf(runs);
  const fixed = ({ params }: Result): Params =>
    Object.fromEntries(Object.entries(params).filter(([name]) => !along.includes(name)));
  return groupsOf(runs, (run) => paramsKey(fixed(run))).map((line) => {
    const first = line[0] as Result;
    const repeats = groupsOf(line, ({ params }) => paramsKey(params));
    const points = repeats
      .map((same) => pointOf(same.findLast(({ status }) => status === "ok") ?? (same.at(-1) as Result), axis, cpuRuns))
      .sort((a, b) => (a.size ?? 0) - (b.size ?? 0));
    const { workload, device, engine } = first;
    return { workload, params: fixed(first), axis, device, engine, points, winsFrom: winsFrom(points) };
  });
}

/** Results come oldest first, and of a device's repeated runs the latest counts. It is empty without CPU runs. */
export function speedUpsOf(results: readonly Result[]): SpeedUpCurve[] {
  const alike = groupsOf(results, ({ workload, file, options, machine }) => [
    workload,
    file?.fingerprint,
    options.quick,
    options.data,
    machine?.name,
  ]);
  return alike.flatMap((runs) => {
    const cpuRuns = runs.filter(({ device }) => device.kind === "cpu");
    if (cpuRuns.length === 0) return [];
    const others = runs.filter(({ device }) => device.kind !== "cpu");
    return groupsOf(others, ({ device, engine }) => [device.id, engine]).flatMap((own) =>
      speedUpsOfDevice(own, cpuRuns),
    );
  });
}
