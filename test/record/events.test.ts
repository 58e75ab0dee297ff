import { expect, test } from "vitest";
import type { Gpu } from "../../src/core/reading.ts";
import { GIB } from "../../src/core/units.ts";
import { EventWatch } from "../../src/text/events.ts";
import { MINUTE, madeUpProcess, madeUpReading } from "../support/recorded.ts";

const START = Date.UTC(2026, 0, 1);
const EMPTY = { utilizationPercent: 0, memoryUsedBytes: 0, memoryTotalBytes: 80 * GIB, processes: [] };
const holding = (gib: number, utilizationPercent: number, command = "python train.py") => ({
  ...EMPTY,
  utilizationPercent,
  memoryUsedBytes: gib * GIB,
  processes: [madeUpProcess(7, { user: "ml-1", command, memoryBytes: gib * GIB })],
});

/** Each stretch lasts so many seconds. An event is given with the second that it is dated by. */
function eventsOf(...stretches: [seconds: number, gpu: Partial<Gpu>][]) {
  const watch = new EventWatch(1000);
  return stretches
    .flatMap(([seconds, gpu]) => new Array<Partial<Gpu>>(seconds).fill(gpu))
    .flatMap((gpu, second) => watch.next(madeUpReading(START + 1000 * second, [gpu])))
    .map(({ time, kind, severity, message }) => [(Date.parse(time!) - START) / 1000, kind, severity, message]);
}

test("a large job that vanishes is told of at once, and its GPU as free from then, once it has stayed so", () => {
  expect(eventsOf([5, holding(60, 90)], [20, EMPTY])).toEqual([
    [5, "process-vanished", "warning", "train.py (PID 7, ml-1) is gone from GPU 0; it held 60.0 GiB"],
    [5, "gpu-free", "info", "GPU 0 is free"],
  ]);
});

test("a queued job's process has no such event, though the driver lists it for a moment after its end", () => {
  const listed = (more: object) => ({
    ...holding(60, 90),
    processes: [madeUpProcess(7, { memoryBytes: 60 * GIB, ...more })],
  });
  const events = eventsOf([5, listed({ command: "python train.py", queuedJob: "abc" })], [1, listed({})], [20, EMPTY]);
  expect(events.map(([, kind]) => kind)).toEqual(["gpu-free"]);
});

test.for([
  ["a card that was always empty", [[30, EMPTY]]],
  [
    "a pause between two small jobs",
    [
      [5, holding(2, 90)],
      [5, EMPTY],
      [20, holding(2, 90)],
    ],
  ],
  [
    "a list of processes that cannot be read",
    [
      [5, holding(60, 90)],
      [20, { ...holding(60, 90), processes: null }],
    ],
  ],
  [
    "a card that says nothing of its use",
    [
      [5, holding(2, 90)],
      [20, {}],
    ],
  ],
] as [string, [number, Partial<Gpu>][]][])("%s is no event", ([, stretches]) => {
  expect(eventsOf(...stretches)).toEqual([]);
});

test("a card that is held idle is told of once, after half an hour", () => {
  const notebook = holding(61, 0, "/opt/conda/bin/python -m ipykernel_launcher -f k.json");
  expect(eventsOf([(70 * MINUTE) / 1000, notebook])).toEqual([
    [
      1800,
      "gpu-held-idle",
      "warning",
      "GPU 0 has been idle for 30 minutes, with 61.0 GiB held by jupyter kernel of ml-1",
    ],
  ]);
});

test("a dropped NVLink and new ECC errors are found across a reading that lacks them", () => {
  const card = (activeLinks: number, uncorrectedVolatile: number, correctedVolatile: number) =>
    ({ nvlink: { links: 18, activeLinks }, ecc: { uncorrectedVolatile, correctedVolatile } }) as Partial<Gpu>;
  expect(eventsOf([2, card(18, 0, 4)], [1, {}], [2, card(16, 1, 6)], [2, card(16, 1, 9)])).toEqual([
    [3, "nvlink-dropped", "serious", "GPU 0: 2 NVLinks dropped, and 16 of 18 are active"],
    [3, "ecc-errors", "serious", "GPU 0: 1 new uncorrected ECC error"],
    [3, "ecc-errors", "warning", "GPU 0: 2 new corrected ECC errors"],
  ]);
});

test("a hung driver is one event, and nothing is taken to have vanished meanwhile", () => {
  const events = eventsOf([2, holding(60, 90)], [5, { status: "stale" }], [2, holding(60, 90)]);
  expect(events.map((event) => event.slice(0, 3))).toEqual([
    [2, "driver-hung", "serious"],
    [7, "driver-back", "good"],
  ]);
});

test("heat is serious and a power cap is not, and an end is dated by when it came", () => {
  const events = eventsOf(
    [3, { throttleReasons: ["sw-thermal", "hw-thermal", "power-cap"] }],
    [40, { throttleReasons: [] }],
  );
  expect(events.map((event) => event.slice(0, 3))).toEqual([
    [0, "throttling-started", "serious"],
    [0, "throttling-started", "info"],
    [3, "throttling-ended", "good"],
    [3, "throttling-ended", "good"],
  ]);
});

test("a GPU that gives its place to another is said to be gone", () => {
  expect(eventsOf([1, { id: "a" }], [1, { id: "b" }])).toEqual([
    [1, "gpu-lost", "serious", "GPU 0 is no longer listed"],
  ]);
});
