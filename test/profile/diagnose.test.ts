// Diagnoses of readings written for these tests, which go through the same recorder as live ones.
import { spawn } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Gpu, Snapshot } from "../../src/core/reading.ts";
import { GIB, MIB } from "../../src/core/units.ts";
import { unknownGpu, unknownHost, unknownProcess } from "../../src/core/unknown.ts";
import { diagnose } from "../../src/profile/diagnose.ts";
import { gpuFigures } from "../../src/profile/gpu-figures.ts";
import { recordGpus } from "../../src/profile/gpu-recorder.ts";
import { growthOf, hostGrowth } from "../../src/profile/growth.ts";
import { parsePs, psTable } from "../../src/profile/process-table.ts";
import { downsampling, type Samples } from "../../src/profile/samples.ts";
import { followTree } from "../../src/profile/tree.ts";
import { until } from "../support/until.ts";
import { SPIN } from "./profiled.ts";

const ours = (more = {}) => ({ ...unknownProcess(42), startTicks: 5, memoryBytes: GIB, ...more });
const theirs = (more = {}) => ours({ pid: 7, ...more });
const link = (rxBytesPerSecond: number) => {
  return {
    generation: 4,
    maxGeneration: 4,
    width: 16,
    maxWidth: 16,
    replays: 0,
    txBytesPerSecond: 0,
    rxBytesPerSecond,
  };
};

function snapshot(gpu: Partial<Gpu>): Snapshot {
  const idle = { utilizationPercent: 0, memoryUsedBytes: 0, processes: [], pcie: link(0), powerWatts: 100 };
  const gpus = [{ ...unknownGpu({ id: "GPU-0", index: 0, vendor: "nvidia" }), ...idle, ...gpu }];
  return { schema: 1, time: null, stale: false, host: unknownHost(), gpus, notices: [] };
}

/** Twenty seconds, in which the command uses `cores(t)` and the GPU reads `gpu(t)`. */
function samples(
  gpu: (t: number) => Partial<Gpu>,
  { cores = (_: number): number => 1, before = {}, seconds = 20 } = {},
): Samples {
  const recorder = recordGpus(snapshot(before));
  const tree: Samples["tree"] = [];
  for (let t = 0.25, cpuSeconds = 0; t <= seconds; t += 0.25) {
    cpuSeconds += cores(t) * 0.25;
    const memory = { memoryBytes: GIB, anonymousBytes: GIB };
    tree.push({ atSeconds: t, cpuSeconds, readBytes: 0, processes: 1, runnable: false, diskWait: false, ...memory });
    recorder.add(snapshot(gpu(t)), t, (pid) => pid === 42);
  }
  return { wallSeconds: seconds, tree, ...recorder.recorded() };
}

const working = (utilizationPercent: number, more: Partial<Gpu> = {}) => ({
  utilizationPercent,
  processes: [ours()],
  ...more,
});
const bursts = (t: number) => working(Math.ceil(t) % 4 === 1 ? 100 : 0);
const lowered = { throttleReasons: ["power-cap"], powerLimitWatts: 300, powerDefaultLimitWatts: 700 };
const shared = { utilizationPercent: 95, processes: [theirs()] };
const hostPids = { utilizationPercent: 95, processes: [theirs({ foreign: true, startTicks: null })] };

test.for<[string, Samples, string[]]>([
  ["a busy GPU, though a core spins on it", samples(() => working(96)), ["gpu-bound"]],
  ["a busy GPU after a long start-up", samples((t) => working(t > 8 ? 96 : 0)), ["gpu-bound"]],
  ["one burst in a long run on the CPU", samples((t) => working(t > 18 ? 96 : 0)), ["cpu-bound"]],
  ["gaps in which the CPU works", samples(bursts), ["cpu-bound"]],
  [
    "gaps in which nothing works",
    samples(bursts, { cores: (t) => bursts(t).utilizationPercent / 100 }),
    ["input-bound"],
  ],
  ["gaps that are half of each", samples(bursts, { cores: () => 0.5 }), ["unclear"]],
  ["a full link", samples(() => working(90, { pcie: link(24e9) })), ["transfer-bound"]],
  ["pageable copies and an idle GPU", samples(() => working(30, { pcie: link(10e9) })), ["transfer-bound"]],
  ["copies that overlap with work", samples(() => working(97, { pcie: link(10e9) })), ["gpu-bound"]],
  ["heat", samples((t) => working(99, { throttleReasons: t > 12 ? ["hw-thermal"] : [] })), ["throttled", "gpu-bound"]],
  ["one hot reading", samples((t) => working(99, { throttleReasons: t === 9 ? ["sw-thermal"] : [] })), ["gpu-bound"]],
  ["a lowered power limit", samples(() => working(99, lowered)), ["throttled", "gpu-bound"]],
  ["the default power limit", samples(() => working(99, { ...lowered, powerLimitWatts: 700 })), ["gpu-bound"]],
  [
    "GPU memory that keeps rising",
    samples((t) => working(99, { processes: [ours({ memoryBytes: GIB + t * 50 * MIB })] })),
    ["gpu-bound", "leaking"],
  ],
  ["someone else's memory that keeps rising", samples((t) => working(99, { memoryUsedBytes: t * GIB })), ["gpu-bound"]],
  ["an idle GPU", samples(() => ({})), ["gpu-unused", "cpu-bound"]],
  ["a GPU that sleeps", samples(() => ({ status: "asleep", utilizationPercent: null })), ["gpu-unused", "cpu-bound"]],
  ["a GPU that only an earlier process uses", samples(() => shared, { before: shared }), ["gpu-unused", "cpu-bound"]],
  [
    "an idle server that the command wakes",
    samples(() => shared, { before: { processes: [theirs()] } }),
    ["gpu-bound"],
  ],
  ["host PIDs", samples(() => hostPids), ["gpu-bound"]],
  ["host PIDs on a GPU that was busy before", samples(() => hostPids, { before: hostPids }), ["unclear"]],
  ["no PIDs, and memory alone shows use", samples(() => ({ memoryUsedBytes: GIB })), ["gpu-unused", "cpu-bound"]],
  ["a context that runs no kernel", samples(() => working(0)), ["gpu-unused", "cpu-bound"]],
  ["imports that outlast the work on a GPU", samples((t) => working(t > 6 ? 96 : 0), { seconds: 9 }), ["gpu-bound"]],
  [
    "imports that outlast a wait for data",
    samples(() => ({}), { cores: (t) => (t > 4 ? 0.1 : 1), seconds: 7 }),
    ["gpu-unused", "input-bound"],
  ],
  ["long work and a last pause", samples(() => ({}), { cores: (t) => (t > 17 ? 0 : 1) }), ["gpu-unused", "cpu-bound"]],
  ["no PIDs, and one reading shows use", samples((t) => ({ utilizationPercent: t === 9 ? 1 : 0 })), ["cpu-bound"]],
  ["a process outside the tree, as `docker run` makes", samples(() => shared), ["gpu-bound"]],
  ["a GPU that does not say how busy it is", samples(() => ({ utilizationPercent: null })), ["unclear"]],
  ["a GPU that is lost half way", samples((t) => (t > 10 ? { status: "lost" } : {})), ["unclear"]],
  ["a driver that does not start", { ...samples(() => ({})), gpus: [], gpuFault: "No driver." }, ["unclear"]],
  ["a shared GPU with no share known", samples(() => working(99, { processes: [ours(), theirs()] })), ["unclear"]],
  [
    "a shared GPU that others fill",
    samples(() => working(99, { processes: [ours({ utilizationPercent: 30 }), theirs()] })),
    ["gpu-bound"],
  ],
  ["a run of a second", samples(() => working(99), { seconds: 1 }), ["too-short"]],
])("%s", ([, recorded, kinds]) => {
  const diagnoses = diagnose(recorded);
  expect(diagnoses.map(({ kind }) => kind)).toEqual(kinds);
  for (const { evidence } of diagnoses) expect(evidence.join(" ")).toMatch(/^(?!.*(NaN|null|undefined|Infinity))./);
});

test.for([
  [2.5, "input-bound"],
  [0.5, "too-short"],
])("a framework's loading and ending around a wait of %d s", ([waitSeconds, kind]) => {
  const end = 4 + Number(waitSeconds);
  const recorded = samples(() => ({}), { cores: (t) => (t > 4 && t <= end ? 0 : 1), seconds: end + 1.5 });
  for (const point of recorded.tree) point.memoryBytes! += Math.min(4, point.atSeconds) * 50 * MIB;
  expect(diagnose(recorded)[1]?.kind).toBe(kind);
});

test("readings that cover little of a run give no peak and no mean", () => {
  const stale = samples((t) => (t > 3 ? { status: "stale" } : {}));
  const silent = { ...samples(() => ({}), { seconds: 3 }), wallSeconds: 20 };
  for (const recorded of [stale, silent]) {
    const figures = gpuFigures(recorded.gpus[0]!, recorded);
    expect(figures).toMatchObject({ peakMemoryBytes: null, meanWatts: null, busyPercent: null });
    expect(figures.coveredPercent).toBeCloseTo(15, -1);
  }
});

test("busy time, gaps, traffic and energy", () => {
  const recorded = samples((t) => ({ ...bursts(t), energyJoules: 1e6 + 300 * t, pcie: link(1e9) }));
  const figures = gpuFigures(recorded.gpus[0]!, recorded);
  expect(figures).toMatchObject({ used: "yes", memoryScope: "process", peakMemoryBytes: GIB, energyJoules: 6000 });
  expect(figures).toMatchObject({
    idleGaps: { count: 4, totalSeconds: 12, longestSeconds: 3 },
    toGpuBytesPerSecond: 1e9,
  });
  expect(figures.busySeconds).toBeCloseTo(5, 0);
});

test.for<[string, (t: number) => number, boolean]>([
  ["a sawtooth", (t) => 500 + (t % 3) * 200, false],
  ["a sawtooth on a slope", (t) => 500 + (t % 3) * 200 + t * 10, true],
  ["one step", (t) => (t > 30 ? 2000 : 500), false],
  ["a cache that fills", (t) => 500 + Math.min(t, 35) * 50, false],
  ["a slope with a drop at exit", (t) => (t > 59 ? 10 : 500 + t * 10), true],
  ["a creep of a few MiB", (t) => 500 + t / 10, false],
])("memory as %s", ([, mib, leaking]) => {
  const points = Array.from({ length: 240 }, (_, at) => ({ atSeconds: at / 4 }));
  expect(growthOf(points, ({ atSeconds }) => mib(atSeconds) * MIB)?.leaking).toBe(leaking);
});

test.for<[string, number, (t: number) => number, boolean]>([
  ["slow imports, which map libraries as they go, are no leak", 30, (t) => 10 * t, false],
  ["a rise after the imports is a leak", 30, (t) => 100 * Math.min(t, 3), true],
  ["so is one beside a mapped dataset that is read for ever", 600, (t) => 300 + 10 * t, true],
])("%s", ([, length, mappedMib, leaking]) => {
  const tree = Array.from({ length }, (_, atSeconds) => ({
    atSeconds,
    anonymousBytes: 20 * atSeconds * MIB,
    memoryBytes: (20 * atSeconds + mappedMib(atSeconds)) * MIB,
  }));
  expect(hostGrowth(tree as Samples["tree"])?.leaking ?? false).toBe(leaking);
});

test("a run of days keeps a bounded number of evenly spaced readings", () => {
  const points: number[] = [];
  const keep = downsampling(points);
  for (let at = 0; at < 1e6; at++) keep(at);
  expect(points).toEqual(Array.from({ length: 3907 }, (_, at) => at * 256));
});

describe("without /proc", () => {
  test("ps is read as macOS and procps print it", () => {
    const table = parsePs(
      "  501     1   501  2048  61:02.50 S+   /Applications/My App/python3\n7 501 501 4 1-01:00:01 R sh\n",
    );
    expect(table.row(501)).toMatchObject({ parentPid: 1, cpuSeconds: 3662.5, state: "S" });
    expect(table.detail(501)).toMatchObject({ program: "python3", residentBytes: 2 * MIB, readBytes: null });
    expect(table.row(7)?.cpuSeconds).toBe(90_001);
  });

  test("a real tree is followed through ps, and an ended process keeps its time", async () => {
    const script = `"${process.execPath}" -e '${SPIN(1.1)} process.stdin.resume()'; exec sleep 60`;
    const root = spawn("sh", ["-c", script]);
    onTestFinished(() => void root.kill("SIGKILL"));
    const read = followTree(root.pid!, psTable);
    await until("a second of CPU time", () => read().point.cpuSeconds >= 1);
    expect(read().point.memoryBytes).toBeGreaterThan(10 * MIB);
    root.stdin.end();
    await until("its end", () => read().alive.length === 0);
    expect(read().point.cpuSeconds).toBeGreaterThanOrEqual(1);
  });
});
