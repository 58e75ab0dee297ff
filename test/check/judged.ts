// The check's rules on made-up results, with figures like a real machine's.
import { judge } from "../../src/check/judge.ts";
import { type OpenCheck, openCheckSchema } from "../../src/check/open-check.ts";
import { gpuDevice } from "../../src/core/device.ts";
import { type Gpu, snapshotSchema } from "../../src/core/reading.ts";
import { resultSchema } from "../../src/core/result.ts";
import { unknownGpu } from "../../src/core/unknown.ts";

const START = "2026-01-01T00:00:00Z";
export const LATER = "2026-01-01T00:00:30Z";
export const LINK = { generation: 5, maxGeneration: 5, width: 16, maxWidth: 16 };
const IDLE_LINK = { ...LINK, generation: 1, txBytesPerSecond: null, rxBytesPerSecond: null, replays: null };
export const ECC = {
  enabled: true,
  correctedVolatile: 0,
  uncorrectedVolatile: 0,
  correctedLifetime: 0,
  uncorrectedLifetime: 0,
};
export const ROWS = { correctable: 0, uncorrectable: 0, pending: false, failed: false };

/** How a card differs from a healthy H100. */
export interface Card {
  gpu?: Partial<Gpu>;
  compute?: object;
  telemetry?: object;
  memory?: object;
  transfer?: object;
}

export function gpuOf({ gpu }: Card, index: number): Gpu {
  const known = {
    name: "NVIDIA H100 80GB HBM3",
    pcie: IDLE_LINK,
    ecc: ECC,
    remappedRows: ROWS,
    xids: [],
    maxClockMhz: 1980,
    source: "nvml",
  };
  const power = { powerLimitWatts: 700, powerDefaultLimitWatts: 700, nvlink: { links: 18, activeLinks: 18 } };
  return { ...unknownGpu({ id: `GPU-${index}`, index, vendor: "nvidia" }), ...known, ...power, ...gpu };
}

export const resultOf = (id: string, gpu: Gpu, fields: object) =>
  resultSchema.parse({
    ...{
      id,
      params: {},
      device: gpuDevice(gpu),
      engine: "cuda",
      queuedAt: START,
      finishedAt: LATER,
      status: "ok",
      headline: "bytes",
    },
    correctness: { passed: true, against: "float64", failRatio: 0, checkedValues: 100, tolerance: 0.03 },
    ...fields,
  });

export function judged(cards: Card[], more: Partial<OpenCheck> = {}, links?: object[], allReduce?: object) {
  const gpus = cards.map(gpuOf);
  const staged = cards.flatMap((card, index) => {
    const telemetry = {
      readings: 60,
      throttleReasons: ["power-cap"],
      maxTemperatureCelsius: 70,
      meanClockMhz: 1500,
      pcie: LINK,
      ...card.telemetry,
    };
    const stages = {
      compute: {
        workload: "burn",
        params: { dtype: "bf16" },
        headline: "flops",
        flopsPerSecond: 700e12,
        telemetry,
        ...card.compute,
      },
      memory: { workload: "bandwidth", bytesPerSecond: 3e12, ...card.memory },
      "to-device": { workload: "transfer", params: { memory: "pinned" }, bytesPerSecond: 50e9, ...card.transfer },
    };
    return Object.entries(stages).map(([stage, fields], at) => ({
      stage,
      result: resultOf(`j${index}x${at}`, gpus[index]!, fields),
    }));
  });
  if (links)
    staged.push({
      stage: "pairs",
      result: resultOf("pairs", gpus[0]!, { workload: "peer-copy", bytesPerSecond: 1, links }),
    });
  if (allReduce)
    staged.push({
      stage: "all-reduce",
      result: resultOf("sums", gpus[0]!, { workload: "all-reduce", engine: "torch", bytesPerSecond: 1, ...allReduce }),
    });
  const snapshot = snapshotSchema.parse({ schema: 1, gpus });
  const plan = openCheckSchema.parse({
    ...{
      id: "c",
      startedAt: START,
      quick: false,
      force: false,
      saveBaseline: false,
      rules: {},
      baseline: {},
      inUse: {},
      hiddenIds: [],
    },
    before: snapshot,
    gpuIds: gpus.map(({ id }) => id),
    jobs: staged.map(({ stage, result }) => ({ id: result.id, stage, seconds: 1 })),
    ...more,
  });
  const record = { log: [], logProblem: null, pcieErrors: {}, ports: [], bus: null, saved: false };
  const results = staged.map(({ result }) => result);
  const { report, toSave } = judge(plan, results, { after: snapshot, record });
  return {
    ...report,
    toSave,
    without: (id: string) =>
      judge(plan, results, { after: { ...snapshot, gpus: gpus.filter((gpu) => gpu.id !== id) }, record }).report,
  };
}
