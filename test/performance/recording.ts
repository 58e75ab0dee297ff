// A month's recording of eight busy GPUs: its size, and what it costs `usage` and an opening screen.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Snapshot } from "../../src/core/reading.ts";
import { GPU_SERIES } from "../../src/core/series.ts";
import { GIB } from "../../src/core/units.ts";
import { DAY, MINUTE, madeUpProcess, madeUpReading, recordPast } from "../support/recorded.ts";
import { type Figure, median } from "./figure.ts";
import { startDelay } from "./response.ts";
import { movingGpus, rig } from "./rig.ts";

const DAYS = 30;
const TYPICAL: Record<string, number> = { B: 60 * GIB, "B/s": 4e10, W: 500, MHz: 1900 };

/** Every reading moves, so that each has a mean and a peak of its own, and each card has two processes. */
function reading(ms: number): Snapshot {
  const near = (usual: number) => usual * (0.5 + Math.random() / 2);
  const gpus = Array.from({ length: 8 }, (_, gpu) => ({
    ...Object.fromEntries(GPU_SERIES.map(({ name, unit }) => [name, near(TYPICAL[unit] ?? 100)])),
    name: "NVIDIA H100 80GB HBM3",
    throttleReasons: (ms / MINUTE) % 60 < 5 ? ["power-cap"] : [],
    processes: [0, 8].map((more) =>
      madeUpProcess(40_000 + gpu + more, {
        user: `ml-${gpu}`,
        command: "python finetune.py",
        memoryBytes: near(30 * GIB),
        utilizationPercent: near(100),
        cpuPercent: near(400),
        hostMemoryBytes: near(8 * GIB),
      }),
    ),
  }));
  return madeUpReading(ms, gpus);
}

export async function benchRecording(): Promise<Figure[]> {
  const { env } = movingGpus();
  const [month, none] = [rig(env), rig({ ...env, GPUBENCH_TUI_NO_RECORD: "1" })];
  const [nowMs, detailedMs] = [Date.now(), Date.now() - 1.1 * DAY];
  // What is thinned anyway needs few readings.
  recordPast(month.stateDir, nowMs - DAYS * DAY, detailedMs, 5 * MINUTE, reading);
  const { folder } = recordPast(month.stateDir, detailedMs, nowMs, 5000, reading);
  const bytes = readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  const answers: number[] = [];
  for (let round = 0; round < 7; round++) {
    const start = performance.now();
    const { coveredSeconds } = await month.json("usage", "--since", `${DAYS}d`);
    answers.push(performance.now() - start);
    if (coveredSeconds < (0.99 * DAYS * DAY) / 1000) throw new Error(`Only ${coveredSeconds} s are covered.`);
  }
  return [
    { name: "The recording of eight GPUs for 30 days", value: bytes / 1e6, unit: "MB", target: { atMost: 100 } },
    { name: "`usage` over those", value: median(answers), unit: "ms", target: { atMost: 1000 } },
    {
      name: "The screen's first reading with those, against none",
      ...(await startDelay(month.env, none.env, "H100")),
    },
  ];
}
