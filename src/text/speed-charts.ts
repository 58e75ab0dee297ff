// What the charts of speed show, whether a terminal or an export draws them.

import { shortName } from "../core/device.ts";
import type { Params } from "../core/job.ts";
import { grouped, isTimed, paramsKey } from "../core/pairing.ts";
import type { Result } from "../core/result.ts";
import { type SpeedUpCurve, speedUpsOfDevice } from "../core/speed-up.ts";
import { joined, known, plural } from "../core/strings.ts";
import { type BarChart, batchCharts, retagged, tagCharts, tagName } from "./bar-charts.ts";
import { devicesLabel } from "./command.ts";
import { latencyCharts } from "./latency-charts.ts";
import { jobTitle } from "./result.ts";
import type { Runner, SizeChart, SizeLine } from "./size-chart.ts";
import { speedUpVerdict } from "./speed-up.ts";

/** More than this is past reading. Ten lines are eight GPUs and two engines on the CPU. */
export const MOST = { results: 2000, bars: 60, sizeCharts: 12, barCharts: 24, lines: 10 } as const;

export const SOFTWARE_NOTE = "A software adapter runs on the CPU, so its figures say nothing of a GPU.";
export const HOW_TO_CHART = "gpubench-tui run matmul --device cpu,0 --set size=256,1024,4096";

type Curve = SpeedUpCurve & Pick<Runner, "tag">;

/** At the largest size that both the device and the CPU ran. */
export interface SpeedBar extends Runner {
  title: string;
  workload: string;
  params: Params;
  speedUp: number;
  seconds: number;
  cpuSeconds: number;
}

export interface SpeedCharts {
  bars: SpeedBar[];
  sizeCharts: SizeChart[];
  barCharts: BarChart[];
  /** What a reader must know, and what was left out. */
  notes: string[];
}

export function runnerLabel({
  device,
  devices = [],
  engine,
}: Pick<Result, "device" | "engine"> & Partial<Pick<Result, "devices">>): string {
  const name = {
    cpu: "CPU",
    software: "software adapter",
    server: "server",
    gpu: `${devicesLabel({ device, devices })} ${shortName(device.name)}`,
  };
  return `${name[device.kind]} (${engine})`;
}

const runnerOf = ({ device, engine, tag }: Curve): Runner => ({
  label: joined([runnerLabel({ device, engine }), tag]),
  tag,
  device,
  engine,
});

function barOf(curve: Curve, suffix: string): SpeedBar[] {
  const point = curve.points.findLast(({ speedUp }) => speedUp !== null);
  if (curve.device.kind === "cpu" || !point?.speedUp || !point.seconds || !point.cpu) return [];
  const { workload, axis } = curve;
  const params = { ...curve.params, ...(axis !== null && point.size !== null && { [axis]: point.size }) };
  const figures = { speedUp: point.speedUp, seconds: point.seconds, cpuSeconds: point.cpu.seconds };
  const runner = runnerOf(curve);
  const label = `${runner.label} over ${point.cpu.engine}`;
  return [{ title: jobTitle({ workload, params }) + suffix, workload, params, ...runner, label, ...figures }];
}

function lineOf(curve: Curve): SizeLine {
  const onCpu = curve.device.kind === "cpu";
  const points = curve.points.flatMap(({ size, seconds: own, cpu }) => {
    // The CPU's line shows the runs that speed-ups are taken against, so that the lines cross where the mark is.
    const seconds = onCpu ? cpu?.seconds : own;
    return size !== null && size > 0 && seconds ? { size, seconds } : [];
  });
  const loses = curve.points.some(({ speedUp }) => speedUp !== null && speedUp <= 1);
  const crossover = !onCpu && loses && (curve.winsFrom ?? 0) > 0 ? curve.winsFrom : null;
  return { ...runnerOf(curve), points, crossover, verdict: onCpu ? null : speedUpVerdict(curve) };
}

function sizeChartsOf(curves: readonly Curve[], suffix: string): SizeChart[] {
  const alike = grouped(curves, ({ axis, params }) => `${axis} ${paramsKey(params)}`);
  return [...alike.values()].flatMap((group) => {
    const [{ axis, workload }] = group;
    const lines = group.map(lineOf).filter(({ points }) => points.length > 0);
    if (axis === null || !lines.some(({ points }) => points.length > 1)) return [];
    return { title: jobTitle(group[0]) + suffix, workload, axis, lines };
  });
}

function speedUpsOfAll(runs: readonly Result[]): Curve[] {
  const cpuRuns = runs.filter(({ device }) => device.kind === "cpu");
  // Tags such as "cpu" and "gpu" only name the two sides of one speed-up.
  const apart = retagged(runs).length > 0;
  return [...grouped(runs, ({ device, engine }) => JSON.stringify([device.id, engine])).values()]
    .flatMap((all) => [...grouped(all, (run) => (apart ? tagName(run) : ""))])
    .flatMap(([tag, own]) => {
      const ofTag = cpuRuns.filter((run) => tagName(run) === tag);
      const rivals = own[0].device.kind === "cpu" ? own : ofTag.length > 0 ? ofTag : cpuRuns;
      return speedUpsOfDevice(own, rivals).map((curve): Curve => (apart ? { ...curve, tag } : curve));
    })
    .sort((a, b) => Number(b.device.kind === "cpu") - Number(a.device.kind === "cpu"));
}

/** Results come oldest first. */
export function speedCharts(results: readonly Result[]): SpeedCharts {
  const latest = results.filter(({ kind }) => kind !== "profile").slice(-MOST.results);
  const timed = latest.filter(isTimed);
  const manyMachines = new Set(timed.map(({ machine }) => machine?.name)).size > 1;
  // What sets runs apart besides their parameters is said in their titles.
  const suffixOf = ({ file, options, machine }: Result): string =>
    joined(
      [
        known(file, ({ fingerprint }) => ` [${fingerprint.slice(0, 8)}]`),
        options.quick && " (quick)",
        known(options.data, (path) => ` on ${path}`),
        manyMachines && ` at ${machine?.name ?? "an unknown machine"}`,
      ],
      "",
    );
  const groups = [...grouped(timed, (result) => result.workload + suffixOf(result)).values()].map((runs) => ({
    curves: speedUpsOfAll(runs),
    suffix: suffixOf(runs[0]),
    runs,
  }));
  const allBars = groups.flatMap(({ curves, suffix }) => curves.flatMap((curve) => barOf(curve, suffix)));
  const allCharts = groups.flatMap(({ curves, suffix, runs }) => {
    const traded = latencyCharts(runs, suffix, runnerLabel);
    return traded.length > 0 ? traded : sizeChartsOf(curves, suffix);
  });
  const describe = (result: Result): string => runnerLabel(result) + suffixOf(result);
  const allBarCharts = [...tagCharts(latest, describe), ...batchCharts(latest, describe)];
  const barCharts = allBarCharts.slice(-MOST.barCharts);
  const bars = allBars.slice(-MOST.bars);
  const sizeCharts = allCharts
    .slice(-MOST.sizeCharts)
    .map((chart) => ({ ...chart, lines: chart.lines.slice(0, MOST.lines) }));

  const some = (count: number, noun: string): string | false => count > 0 && plural(count, noun);
  const over = joined([
    some(Math.max(0, results.length - MOST.results), "older result"),
    some(allBars.length - bars.length, "bar"),
    some(allCharts.length - sizeCharts.length + allBarCharts.length - barCharts.length, "chart"),
    some(
      allCharts.slice(-MOST.sizeCharts).reduce((sum, { lines }) => sum + Math.max(0, lines.length - MOST.lines), 0),
      "line",
    ),
  ]);
  const untimed = some(latest.length - timed.length, "run");
  const notes = [
    timed.some(({ device }) => device.kind === "software") && SOFTWARE_NOTE,
    barCharts.some(({ kind }) => kind === "tags") &&
      "`gpubench-tui compare` says whether two tags differ by more than noise.",
    untimed && `Not drawn: ${untimed} with no time (failed, wrong, skipped or stopped).`,
    over && `Left out for room: ${over}. Narrow the results with a filter.`,
  ];
  return { bars, sizeCharts, barCharts, notes: notes.flatMap((note) => note || []) };
}
