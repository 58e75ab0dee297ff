// The verdict rules, on figures like a real machine's.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { judge } from "../../src/check/judge.ts";
import { type OpenCheck, openCheckSchema } from "../../src/check/open-check.ts";
import { readRules } from "../../src/check/rules/settings-file.ts";
import { gpuDevice } from "../../src/core/device.ts";
import { anyUse } from "../../src/core/in-use.ts";
import { type Gpu, snapshotSchema } from "../../src/core/reading.ts";
import { resultSchema } from "../../src/core/result.ts";
import { unknownGpu } from "../../src/core/unknown.ts";
import { referenceFor } from "../../src/results/cards.ts";
import { scratch } from "../support/cli.ts";
import { said, verdicts } from "./machine.ts";

const START = "2026-01-01T00:00:00Z";
const LATER = "2026-01-01T00:00:30Z";
const LINK = { generation: 5, maxGeneration: 5, width: 16, maxWidth: 16 };
const IDLE_LINK = { ...LINK, generation: 1, txBytesPerSecond: null, rxBytesPerSecond: null, replays: null };
const ECC = {
  enabled: true,
  correctedVolatile: 0,
  uncorrectedVolatile: 0,
  correctedLifetime: 0,
  uncorrectedLifetime: 0,
};
const ROWS = { correctable: 0, uncorrectable: 0, pending: false, failed: false };

/** How a card differs from a healthy H100. */
interface Card {
  gpu?: Partial<Gpu>;
  compute?: object;
  telemetry?: object;
  memory?: object;
  transfer?: object;
}

function gpuOf({ gpu }: Card, index: number): Gpu {
  const known = { name: "NVIDIA H100 80GB HBM3", pcie: IDLE_LINK, ecc: ECC, remappedRows: ROWS, xids: [] };
  const power = { powerLimitWatts: 700, powerDefaultLimitWatts: 700, nvlink: { links: 18, activeLinks: 18 } };
  return { ...unknownGpu({ id: `GPU-${index}`, index, vendor: "nvidia" }), ...known, ...power, ...gpu };
}

const resultOf = (id: string, gpu: Gpu, fields: object) =>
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

function judged(cards: Card[], more: Partial<OpenCheck> = {}, links?: object[]) {
  const gpus = cards.map(gpuOf);
  const staged = cards.flatMap((card, index) => {
    const telemetry = {
      readings: 60,
      throttleReasons: ["power-cap"],
      maxTemperatureCelsius: 70,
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
  const results = staged.map(({ result }) => result);
  const { report, toSave } = judge(plan, results, snapshot);
  return {
    ...report,
    toSave,
    without: (id: string) => judge(plan, results, { ...snapshot, gpus: gpus.filter((gpu) => gpu.id !== id) }).report,
  };
}

const tflops = (value: number): Card => ({ compute: { flopsPerSecond: value * 1e12 } });
const xid = (code: number, time = LATER): Card => ({ gpu: { xids: [{ code, time }] } });

describe("one card", () => {
  test.for<[string, string, string, Card]>([
    ["whose idle link is slow", "pass", "pcie-link", {}],
    ["at 85% of its reference", "pass", "compute-speed", tflops(621)],
    ["just under that", "warn", "compute-speed", tflops(620)],
    ["under 70%", "fail", "compute-speed", tflops(510)],
    ["with slow memory", "fail", "memory-speed", { memory: { bytesPerSecond: 1.5e12 } }],
    ["with no throughput", "fail", "compute", tflops(0)],
    ["with no samples", "fail", "compute", { compute: { flopsPerSecond: null } }],
    ["whose work was never verified", "fail", "compute", { compute: { correctness: null } }],
    [
      "whose work ran on the CPU",
      "fail",
      "compute",
      { compute: { device: { id: "GPU-0", name: "", kind: "software" } } },
    ],
    ["whose work was skipped", "not-judged", "compute", { compute: { status: "skipped", reason: "No engine." } }],
    ["that was stopped late", "not-judged", "to-device", { transfer: { status: "stopped" } }],
    ["in software thermal slowdown", "warn", "throttling", { telemetry: { throttleReasons: ["sw-thermal"] } }],
    ["under a power brake", "fail", "throttling", { telemetry: { throttleReasons: ["power-brake"] } }],
    ["in hardware slowdown", "fail", "throttling", { telemetry: { throttleReasons: ["hw-slowdown"] } }],
    ["with a lowered power limit", "warn", "power", { gpu: { powerLimitWatts: 500 } }],
    ["at the temperature limit", "fail", "temperature", { telemetry: { maxTemperatureCelsius: 90 } }],
    ["on half its lanes", "warn", "pcie-link", { telemetry: { pcie: { ...LINK, width: 8 } } }],
    ["with slow transfers", "warn", "to-device-speed", { transfer: { bytesPerSecond: 6e9 } }],
    ["with a new ECC error", "fail", "ecc", { gpu: { ecc: { ...ECC, uncorrectedVolatile: 1 } } }],
    ["with an old ECC error", "warn", "ecc", { gpu: { ecc: { ...ECC, uncorrectedLifetime: 1 } } }],
    ["with a pending remap", "warn", "row-remap", { gpu: { remappedRows: { ...ROWS, pending: true } } }],
    ["with a failed remap", "fail", "row-remap", { gpu: { remappedRows: { ...ROWS, failed: true } } }],
    ["with Xid 48", "fail", "xid", xid(48)],
    ["with a program's Xid", "warn", "xid", xid(31)],
    ["with an Xid from before the check", "pass", "xid", xid(31, "2025-12-31T00:00:00Z")],
    ["with an NVLink down", "warn", "nvlink", { gpu: { nvlink: { links: 18, activeLinks: 17 } } }],
    ["outside its fabric", "fail", "fabric", { gpu: { fabric: { state: "in-progress", error: null } } }],
    ["that another process joined", "warn", "in-use", { ...tflops(300), telemetry: { otherProcesses: 1 } }],
  ])("%s: %s, by %s", ([, verdict, rule, card]) => {
    const report = judged([card]);
    expect(report.verdict).toBe(verdict);
    expect(report.devices[0]!.findings).toContainEqual(expect.objectContaining({ rule, verdict }));
  });

  test.for<[string, string, Card]>([
    ["only a datasheet", "compute-speed", { ...tflops(100), gpu: { name: "NVIDIA L40S" } }],
    ["no figure at all", "compute-speed", { ...tflops(1), gpu: { name: "NVIDIA A10G" } }],
    [
      "an engine that misses the tensor cores",
      "compute-speed",
      { compute: { flopsPerSecond: 9e12, engine: "ort-webgpu" } },
    ],
    ["MIG", "compute-speed", { ...tflops(100), gpu: { migInstances: [] } }],
    ["no readings under load", "throttling", { compute: { telemetry: null } }],
    ["no thermometer", "temperature", { telemetry: { maxTemperatureCelsius: null } }],
    ["no ECC", "ecc", { gpu: { ecc: null } }],
    ["no NVLink bridge", "nvlink", { gpu: { nvlink: { links: 4, activeLinks: 0 } } }],
  ])("with %s, %s is not judged, and the rest still is", ([, rule, card]) => {
    const report = judged([card]);
    expect(report.verdict).toBe("pass");
    expect(said(report.devices[0]!, "not-judged")).toContain(`${rule}: `);
  });

  test("that shares the host's memory has no PCIe findings", () => {
    const report = judged([{ gpu: { memoryShared: true }, telemetry: { pcie: { ...LINK, width: 1 } } }]);
    expect(report.devices[0]!.findings.map(({ rule }) => rule).join()).not.toMatch(/pcie|to-device/);
  });
});

describe("several cards", () => {
  const a100 = (value: number): Card => ({
    gpu: { name: "NVIDIA A100-SXM4-40GB" },
    compute: { params: { dtype: "f32" }, flopsPerSecond: value * 1e12 },
  });

  test("one at a third of its speed fails against its model and against its siblings", () => {
    const report = judged([a100(6.7), ...Array.from({ length: 7 }, () => a100(19.2))]);
    expect(verdicts(report)).toEqual(["fail", ...Array(7).fill("pass")]);
    expect(said(report.devices[0]!, "fail")).toMatch(/compute-speed.*\ncompute-siblings/);
  });

  test("all equally slow still fail", () => expect(verdicts(judged([a100(6.7), a100(6.7)]))).toEqual(["fail", "fail"]));

  test("only identical cards are siblings, even when there are two", () => {
    expect(verdicts(judged([tflops(730), tflops(680)]))).toEqual(["pass", "warn"]);
    expect(verdicts(judged([tflops(730), tflops(650), a100(19.2)]))).toEqual(["pass", "fail", "pass"]);
  });

  test("one that was not judged keeps the machine from passing", () => {
    expect(judged([{}, { compute: { status: "skipped" } }]).verdict).toBe("not-judged");
  });

  test("one that is no longer listed is lost", () =>
    expect(verdicts(judged([{}, {}]).without("GPU-1"))).toEqual(["pass", "fail"]));

  test("a slow pair is named, and one through the host is not held to the direct ones", () => {
    const link = (from: number, to: number, gbs: number, direct = true) => ({
      from: `GPU-${from}`,
      to: `GPU-${to}`,
      bytesPerSecond: gbs * 1e9,
      direct,
    });
    const report = judged([{}, {}, {}], {}, [
      link(0, 1, 370),
      link(0, 2, 90),
      link(1, 0, 370),
      link(1, 2, 370),
      link(2, 0, 20, false),
    ]);
    expect(verdicts(report)).toEqual(["warn", "pass", "pass"]);
    expect(said(report.devices[0]!, "warn")).toMatch(/^pairs: To GPU 2 90\.0 GB\/s; /);
  });

  test("a baseline is saved only from cards that did not fail", () => {
    const { toSave } = judged([{}, tflops(400)], { saveBaseline: true });
    expect(Object.keys(toSave).map((key) => key.split(" ")[0])).toEqual(["GPU-0", "GPU-0", "GPU-0"]);
    expect(said(judged([{ transfer: { bytesPerSecond: 40e9 } }], { baseline: toSave }).devices[0]!, "warn")).toMatch(
      /^to-device-baseline: 80%/,
    );
  });
});

test.for([
  ["Tesla V100-SXM2-32GB", "f16", 125],
  ["NVIDIA GeForce RTX 4090", "bf16", 165.2],
  ["NVIDIA GeForce RTX 4090 Laptop GPU", "bf16", undefined],
  ["NVIDIA H200 NVL", "bf16", undefined],
] as const)("the reference of %s in %s is %s", ([name, dtype, expected]) => {
  const result = resultOf("a", gpuOf({ gpu: { name } }, 0), {
    workload: "matmul",
    params: { dtype },
    flopsPerSecond: 1,
  });
  expect(referenceFor(result)?.perSecond).toBe(expected && expected * 1e12);
});

test("a desktop does not make a GPU in use", () => {
  const [desktop] = snapshotSchema.parse({
    schema: 1,
    gpus: [
      {
        ...gpuOf({}, 0),
        utilizationPercent: 4,
        memoryUsedBytes: 3e9,
        memoryTotalBytes: 8e9,
        processes: [{ pid: 9, kind: "graphics" }],
      },
    ],
  }).gpus;
  expect(anyUse(desktop!, readRules(undefined).limits)).toBeNull();
});

describe("a rules file", () => {
  const read = (content: string | Buffer) => {
    const path = join(scratch(), "rules.toml");
    writeFileSync(path, content);
    return readRules(path);
  };

  test.for(["utf8", "utf16le"] as const)("in %s with a byte order mark overrides only what it names", (encoding) => {
    const rules = read(
      Buffer.from('\uFEFF[limits]\r\nspeedWarnPercent = 95\r\n[cards."H100 80GB HBM3"]\r\nbf16 = 750\r\n', encoding),
    );
    expect(rules.limits).toMatchObject({ speedWarnPercent: 95, speedFailPercent: 70 });
    expect(said(judged([{}], { rules }).devices[0]!, "warn")).toMatch(/93% of the 750 TFLOP/);
  });

  test.for([
    ["[limits]\nspeedWarnPercnt = 9", /"limits.speedWarnPercnt"\. Did you mean "speedWarnPercent"/],
    ["[quick]\nburnSeconds = -1", /quick.burnSeconds: .*0\.1/],
    ["\n[limits", /line 2: /],
  ] as const)("says what is wrong with %j", ([text, words]) => expect(() => read(text)).toThrow(words));
});
