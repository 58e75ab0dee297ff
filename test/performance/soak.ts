// Thirty days on a fast clock, through all that keeps anything from one reading to the next.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Snapshot } from "../../src/core/reading.ts";
import { unknownGpu, unknownHost, unknownProcess } from "../../src/core/unknown.ts";
import { openProcessTable } from "../../src/telemetry/processes/describe.ts";
import { paintCharts } from "../../src/ui/charts/pane.ts";
import { paintDevices } from "../../src/ui/devices/pane.ts";
import { paintEvents } from "../../src/ui/pages/events.ts";
import { paintProcesses } from "../../src/ui/processes/pane.ts";
import { Grid, Surface } from "../../src/ui/screen/grid.ts";
import { ScreenWriter } from "../../src/ui/screen/writer.ts";
import { Readings } from "../../src/ui/state/readings.ts";
import { initialState } from "../../src/ui/state/state.ts";
import type { Figure } from "./figure.ts";

const INTERVAL_MS = 30_000;
const TICKS_A_DAY = 86_400_000 / INTERVAL_MS;

/** Every reading has a process that was never seen before, and throttling and Xid errors come and go. */
function snapshotAt(tick: number): Snapshot {
  const time = new Date(tick * INTERVAL_MS).toISOString();
  const gpus = Array.from({ length: 8 }, (_, index) => ({
    ...unknownGpu({ id: `GPU-${index}`, index, vendor: "nvidia" }),
    utilizationPercent: (tick + index) % 101,
    throttleReasons: tick % 100 === index ? ["power-cap"] : [],
    xids: tick % 50 === index ? [{ time, code: 31 }] : [],
    processes: index === tick % 8 ? [{ ...unknownProcess(100_000 + tick), name: `job ${tick}` }] : [],
  }));
  return { schema: 1, time, stale: false, host: unknownHost(), gpus, notices: [] };
}

export async function benchSoak(): Promise<Figure[]> {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const table = openProcessTable({ intervalMs: INTERVAL_MS, sysroot: "/", diskPath: "/" });
  const readings = new Readings(INTERVAL_MS);
  const writer = new ScreenWriter({ unicode: true, color: true });
  const start = initialState({ columns: 160, rows: 48, unicode: true, readonly: false, mouse: false }, INTERVAL_MS);
  const held: number[] = [];
  for (let tick = 1; tick <= 30 * TICKS_A_DAY; tick++) {
    const snapshot = snapshotAt(tick);
    table.describe(snapshot.gpus);
    const state = { ...start, ...readings.add(snapshot, tick * INTERVAL_MS) };
    if (tick % 20 === 0) {
      const grid = new Grid(160, 48);
      const part = (row: number) => new Surface(grid, 0, 12 * row, 160, 12);
      paintDevices(part(0), state, 0);
      paintCharts(part(1), state);
      paintProcesses(part(2), state);
      paintEvents(part(3), state);
      writer.update(grid);
    }
    if (tick % TICKS_A_DAY !== 0) continue;
    collect();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    held.push((heapUsed + arrayBuffers) / 1e6);
  }
  const detail = `${30 * TICKS_A_DAY} readings 30 s apart, each with a new process`;
  return [
    {
      name: "Growth of the heap from day 3 to day 30",
      value: held[29]! - held[2]!,
      unit: "MB",
      target: { atMost: 1 },
      detail,
    },
  ];
}
