// The verdict rules, on figures like a real machine's.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readRules } from "../../src/check/rules/settings-file.ts";
import { anyUse } from "../../src/core/in-use.ts";
import { type Gpu, snapshotSchema } from "../../src/core/reading.ts";
import { referenceFor } from "../../src/results/cards.ts";
import { scratch } from "../support/cli.ts";
import { type Card, ECC, gpuOf, judged, LATER, LINK, ROWS, resultOf } from "./judged.ts";
import { said, verdicts } from "./machine.ts";

const tflops = (value: number): Card => ({ compute: { flopsPerSecond: value * 1e12 } });
const xid = (code: number, time = LATER): Card => ({ gpu: { xids: [{ code, time }] } });

const named = (name: string, teraflops: number, gbs: number, dtype = "bf16"): Card => ({
  gpu: { name },
  compute: { flopsPerSecond: teraflops * 1e12, params: { dtype } },
  memory: { bytesPerSecond: gbs * 1e9 },
});
const T4: Card = {
  ...named("Tesla T4", 25, 235, "f16"),
  gpu: { name: "Tesla T4", maxClockMhz: 1590 },
  telemetry: { meanClockMhz: 705 },
};
/** Of a burn's sixty readings. */
function throttledFor(readings: number): Card {
  const timeline = Array.from({ length: 60 }, (_, at) => ({
    atSeconds: at / 2,
    throttleReasons: at < readings ? ["hw-thermal"] : [],
  }));
  return { compute: { detail: { timeline, measuredFromSeconds: 0, measuredToSeconds: 30 } } };
}
const link = (from: number, to: number, gbs: number, direct = true) => ({
  from: `GPU-${from}`,
  to: `GPU-${to}`,
  bytesPerSecond: gbs * 1e9,
  direct,
});
const everyPair = (count: number, make: (from: number, to: number) => object) =>
  Array.from({ length: count ** 2 }, (_, at) => [Math.floor(at / count), at % count] as const).flatMap(([from, to]) =>
    from === to ? [] : make(from, to),
  );
const several = (count: number, card: Card = {}): Card[] => Array(count).fill(card);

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
    [
      "on half its lanes",
      "pass",
      "pcie-link",
      { telemetry: { pcie: { ...LINK, width: 8 } }, transfer: { bytesPerSecond: 26e9 } },
    ],
    [
      "on four lanes",
      "warn",
      "pcie-link",
      { telemetry: { pcie: { ...LINK, width: 4 } }, transfer: { bytesPerSecond: 13e9 } },
    ],
    ["whose clock has collapsed", "fail", "clock", { telemetry: { meanClockMhz: 345, throttleReasons: [] } }],
    ["that is a T4 at its power cap", "pass", "clock", T4],
    ["that is an RTX 4090 at 4% of its speed", "fail", "compute-speed", named("NVIDIA GeForce RTX 4090", 6.6, 912)],
    ["that is an L40S at 30%", "fail", "compute-speed", named("NVIDIA L40S", 0.3 * 269, 657)],
    ["that shows a thermal bit for a second", "pass", "throttling", throttledFor(2)],
    ["that shows it for ten", "fail", "throttling", throttledFor(20)],
    [
      "at 91°C, which it is rated for",
      "pass",
      "temperature",
      { gpu: { slowdownTemperatureCelsius: 95 }, telemetry: { maxTemperatureCelsius: 91 } },
    ],
    [
      "at 82°C, where it slows down",
      "fail",
      "temperature",
      { gpu: { slowdownTemperatureCelsius: 82 }, telemetry: { maxTemperatureCelsius: 82 } },
    ],
    [
      "whose job was killed from outside",
      "not-judged",
      "compute",
      { compute: { status: "failed", problem: "killed" } },
    ],
    ["with slow transfers", "warn", "to-device-speed", { transfer: { bytesPerSecond: 6e9 } }],
    ["with a new ECC error", "fail", "ecc", { gpu: { ecc: { ...ECC, uncorrectedVolatile: 1 } } }],
    ["with an old ECC error", "warn", "ecc", { gpu: { ecc: { ...ECC, uncorrectedLifetime: 1 } } }],
    ["with a pending remap", "warn", "row-remap", { gpu: { remappedRows: { ...ROWS, pending: true } } }],
    ["with a failed remap", "fail", "row-remap", { gpu: { remappedRows: { ...ROWS, failed: true } } }],
    ["with Xid 48", "fail", "xid", xid(48)],
    ["with a program's Xid", "pass", "xid", xid(31)],
    ["with an Xid from before the check", "pass", "xid", xid(31, "2025-12-31T00:00:00Z")],
    ["alone in its machine, with no NVLink up", "pass", "nvlink", { gpu: { nvlink: { links: 18, activeLinks: 0 } } }],
    ["outside its fabric", "fail", "fabric", { gpu: { fabric: { state: "in-progress", error: null } } }],
    ["that another process joined", "warn", "in-use", { ...tflops(300), telemetry: { otherProcesses: 1 } }],
  ])("%s: %s, by %s", ([, verdict, rule, card]) => {
    const report = judged([card]);
    expect(report.verdict).toBe(verdict);
    expect(report.devices[0]!.findings).toContainEqual(expect.objectContaining({ rule, verdict }));
  });

  test.for<[string, string, Card]>([
    ["neither a known name nor a count of SMs", "compute-speed", named("NVIDIA X1", 1, 100)],
    ["a vGPU's share", "compute-speed", named("NVIDIA A10-4Q", 1, 85)],
    [
      "an engine that misses the tensor cores",
      "compute-speed",
      { compute: { flopsPerSecond: 9e12, engine: "ort-webgpu" } },
    ],
    ["MIG", "compute-speed", { ...tflops(100), gpu: { migInstances: [] } }],
    ["no readings under load", "throttling", { compute: { telemetry: null } }],
    ["no thermometer", "temperature", { telemetry: { maxTemperatureCelsius: null } }],
    ["no ECC", "ecc", { gpu: { ecc: null } }],
  ])("with %s, %s is not judged, and the rest still is", ([, rule, card]) => {
    const report = judged([card]);
    expect(report.verdict).toBe("pass");
    expect(said(report.devices[0]!, "not-judged")).toContain(`${rule}: `);
  });

  test("that is not yet made is held to its ceiling", () => {
    // 200 SMs at 1980 MHz on HBM are at least 1622 TFLOP/s, and 8192 bits at 4000 MHz are 8192 GB/s.
    const details = { maxMemoryClockMhz: 4000 } as Gpu["details"];
    const future = (teraflops: number, gbs: number) =>
      judged([{ ...named("", teraflops, gbs), gpu: { name: "NVIDIA R300", computeCapability: "13.0", details } }], {
        cuda: { "GPU-0": { smCount: 200, memoryBusBits: 8192, lacks: null } },
      });
    expect(said(future(600, 6000).devices[0]!, "pass")).toMatch(/36% of the 1\.62 PFLOP.*73% of the 8\.19 TB/s);
    expect([future(600, 6000), future(160, 6000), future(600, 800)].map(({ verdict }) => verdict)).toEqual([
      "pass",
      "warn",
      "fail",
    ]);
  });

  test("that was too hot is never also said to have no temperature", () => {
    const [device] = judged([
      { compute: { status: "failed", problem: "too-hot", reason: "It reached 91°C.", telemetry: null } },
    ]).devices;
    expect(said(device!, "fail")).toMatch(/91°C/);
    expect(said(device!, "not-judged")).not.toMatch(/temperature/);
  });

  test("that shares the host's memory has no PCIe findings", () => {
    const report = judged([{ gpu: { memoryShared: true }, telemetry: { pcie: { ...LINK, width: 1 } } }]);
    expect(report.devices[0]!.findings.map(({ rule }) => rule).join()).not.toMatch(/pcie|to-device/);
  });
});

describe("several cards", () => {
  const a100 = (value: number): Card => ({
    gpu: { name: "NVIDIA A100-SXM4-40GB", nvlink: { links: 12, activeLinks: 12 } },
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

  test.for<[string, Partial<Gpu>]>([
    ["ECC mode", { ecc: { ...ECC, enabled: false } }],
    ["power limit", { powerLimitWatts: 800 }],
  ])("cards with another %s are no siblings", ([, gpu]) => {
    expect(verdicts(judged([{ ...tflops(800), gpu }, tflops(680)]))).toEqual(["pass", "pass"]);
  });

  test("one with fewer lanes than its like warns", () => {
    const narrow = { telemetry: { pcie: { ...LINK, width: 8 } }, transfer: { bytesPerSecond: 26e9 } };
    expect(verdicts(judged([{}, narrow]))).toEqual(["pass", "warn"]);
    expect(verdicts(judged([narrow, narrow]))).toEqual(["pass", "pass"]);
  });

  test("a board fails with its NVLinks down, and PCIe cards with no bridge do not", () => {
    const nvlink = { links: 18, activeLinks: 0 };
    expect(verdicts(judged(several(8, { gpu: { nvlink } })))).toEqual(Array(8).fill("fail"));
    expect(verdicts(judged([{}, { gpu: { nvlink: { links: 18, activeLinks: 17 } } }]))).toEqual(["pass", "fail"]);
    const unbridged = several(2, { gpu: { name: "NVIDIA H100 PCIe", nvlink } });
    expect(
      judged(
        unbridged,
        {},
        everyPair(2, (from, to) => link(from, to, 20, false)),
      ).verdict,
    ).toBe("pass");
    expect(judged(several(2, { gpu: { nvlink, migInstances: [] } })).verdict).toBe("pass");
  });

  test("pairs behind a switch have a floor, and one bad card does not spoil the others", () => {
    const board = (gbs: (from: number, to: number) => number) =>
      verdicts(
        judged(
          several(8),
          {},
          everyPair(8, (from, to) => link(from, to, gbs(from, to))),
        ),
      );
    expect(board(() => 388)).toEqual(Array(8).fill("pass"));
    expect(board(() => 50)).toEqual(Array(8).fill("fail"));
    expect(board((from, to) => (from === 0 || to === 0 ? 50 : 388))).toEqual(["fail", ...Array(7).fill("pass")]);
  });

  test("each of eight V100s has to reach four others, and no more", () => {
    const v100 = {
      ...named("", 90, 823, "f16"),
      gpu: { name: "Tesla V100-SXM2-16GB", nvlink: { links: 6, activeLinks: 6 } },
      transfer: { bytesPerSecond: 25e9 },
    };
    const mesh = (cut: (from: number, to: number) => boolean) =>
      verdicts(
        judged(
          several(8, v100),
          {},
          everyPair(8, (from, to) =>
            (from < 4 === to < 4 || Math.abs(from - to) === 4) && !cut(from, to)
              ? link(from, to, 24)
              : link(from, to, 9, false),
          ),
        ),
      );
    expect(mesh(() => false)).toEqual(Array(8).fill("pass"));
    expect(mesh((from, to) => from + to === 1)).toEqual(["fail", "fail", ...Array(6).fill("pass")]);
  });

  test("an all-reduce is held to a healthy machine's, and the user's PyTorch only warns", () => {
    const at = (gbs: number) => ({
      collective: {
        ranks: 8,
        nodes: 1,
        backend: "nccl",
        bytes: 2 ** 30,
        algorithmBytesPerSecond: 1,
        busBytesPerSecond: gbs * 1e9,
        healthyBusBytesPerSecond: 466e9,
        transports: null,
        sizes: [],
      },
    });
    const reports = [at(440), at(300), at(20), { status: "failed", problem: "software" }].map((result) =>
      judged(several(8), {}, undefined, result),
    );
    expect(reports.map(({ verdict }) => verdict)).toEqual(["pass", "warn", "fail", "warn"]);
    expect(new Set(reports.flatMap(verdicts))).toEqual(new Set(["pass"]));
  });

  test("a library that fails on every card is the machine's fault, and no card's", () => {
    const report = judged(
      several(2, { compute: { status: "failed", problem: "software", reason: "cuBLAS is too new." } }),
    );
    expect(verdicts(report)).toEqual(["not-judged", "not-judged"]);
    expect(said(report, "fail")).toMatch(/^software: .*cuBLAS is too new/);
    expect(JSON.stringify(report)).not.toMatch(/replace/i);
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
  ["NVIDIA H200 NVL", "bf16", 835.5],
  ["NVIDIA B200", "bf16", 1480],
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

  test("names the nearest card for one that is not here", () => {
    const report = judged([{}], { rules: read('[cards."H100 80G HBM3"]\nbf16 = 9000') });
    expect(report.verdict).toBe("pass");
    expect(said(report, "pass")).toMatch(/Warning: .*"H100 80G HBM3".*nearest is "H100 80GB HBM3"/);
  });

  test.for([
    ["[limits]\nspeedWarnPercnt = 9", /"limits.speedWarnPercnt"\. Did you mean "speedWarnPercent"/],
    ["[quick]\nburnSeconds = -1", /quick.burnSeconds: .*0\.1/],
    ["\n[limits", /line 2: /],
  ] as const)("says what is wrong with %j", ([text, words]) => expect(() => read(text)).toThrow(words));
});
