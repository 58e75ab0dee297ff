// Logs that a script, a spreadsheet or a cluster's tools have been at.
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Snapshot } from "../../src/core/reading.ts";
import { replayed } from "./replayed.ts";
import { LOGS, SMI_CSV } from "./samples.ts";

const [MIB, GIB] = [2 ** 20, 2 ** 30];
const HEADER = "timestamp, index, utilization.gpu [%]";
const row = (second: number, card: number) =>
  `2026/03/04 10:00:${10 + second}.90${card}, ${card}, ${10 * second + card} %`;
const ROWS = [0, 1, 2, 3].flatMap((second) => [0, 1, 2].map((card) => row(second, card)));
const BUSY = [0, 10, 20, 30].map((base) => [base, base + 1, base + 2]);
const file = (...lines: string[]) => `${lines.join("\n")}\n`;
const busy = (readings: Snapshot[]) => readings.map(({ gpus }) => gpus.map((gpu) => gpu.utilizationPercent));

test.for([
  ["memory.used [GiB]", "39.5", { memoryUsedBytes: 39.5 * GIB }],
  ["memory.used (GB)", '"1,250"', { memoryUsedBytes: 1.25e9 }],
  ["memory.used [MiB]", "1.125 GiB", { memoryUsedBytes: 1.125 * GIB }],
  ["memory.used [MiB]", '"1,250"', { memoryUsedBytes: 1250 * MIB }],
  ["memory.total [B]", "1000001", { memoryTotalBytes: 1_000_001 }],
  ["power.draw [mW]", "356380", { powerWatts: 356.38 }],
  ["clocks.current.sm [GHz]", "1.41", { clockMhz: 1410 }],
  ["temperature.gpu [°F]", "140", { temperatureCelsius: 60 }],
  ["power.draw [hp]", "1", { powerWatts: null }],
] as const)("%s of %s", async ([column, cell, expected]) => {
  const [reading] = await replayed(file(`index, ${column}`, `0, ${cell}`));
  expect(reading!.gpus).toMatchObject([expected]);
  expect(reading!.notices).toHaveLength(column.includes("hp") ? 1 : 0);
});

test("rows in any order give the same readings", async () => {
  const shuffled = fc.shuffledSubarray(ROWS, { minLength: ROWS.length });
  const same = fc.asyncProperty(shuffled, async (rows) => {
    const readings = await replayed(file(HEADER, ...rows));
    expect([busy(readings), readings.at(-1)!.notices]).toEqual([BUSY, []]);
  });
  await fc.assert(same, { seed: 3, numRuns: 40, examples: [[ROWS.toReversed()]] });
});

test("sorted by GPU, with whole seconds or no times at all", async () => {
  const sorted = ROWS.toSorted((a, b) => a.split(",")[1]!.localeCompare(b.split(",")[1]!));
  for (const cut of [/\.\d+/, /^[^,]*, /]) {
    const lines = [HEADER, ...sorted].map((line) => line.replace(cut, ""));
    expect(busy(await replayed(file(...lines)))).toEqual(BUSY);
  }
});

test("rows are not joined across a gap, and two copies of a stretch count once", async () => {
  expect(busy(await replayed(file(HEADER, ...ROWS.toSpliced(4, 3))))).toEqual([BUSY[0], [10], [21, 22], BUSY[3]]);
  expect(busy(await replayed(file(HEADER, ...ROWS.slice(0, 9), HEADER, ...ROWS.slice(3))))).toEqual(BUSY);
});

test("the hour that repeats when summer time ends stays in the file's order", async () => {
  const rows = ["02:59:58", "02:59:59", "02:00:00", "02:00:01"].map((time, at) => `2026/10/25 ${time}.000, 0, ${at} %`);
  expect(busy(await replayed(file(HEADER, ...rows))).flat()).toEqual([0, 1, 2, 3]);
});

test("whole readings are put in order of time", async () => {
  const lines = (await replayed(SMI_CSV)).map((reading) => JSON.stringify(reading));
  expect(busy(await replayed(file(...lines.toReversed())))).toEqual(busy(await replayed(SMI_CSV)));
});

test.for(["node1: ", "10.0.0.7: ", " 0: ", "[1,0]<stdout>:"])(
  "%j before each line changes no reading",
  async (prefix) => {
    for (const log of Object.values(LOGS)) {
      const [plain, marked] = [await replayed(log), await replayed(log.replace(/^(?=.)/gm, prefix))];
      expect(marked.map(({ time, gpus }) => [time, gpus])).toEqual(plain.map(({ time, gpus }) => [time, gpus]));
    }
  },
);

test("one host is named", async () => {
  const logs = [
    file(...[HEADER, ...ROWS].map((line) => `n1: ${line}`)),
    file(`host, ${HEADER}`, ...ROWS.map((line) => `n1, ${line}`)),
  ];
  for (const log of logs) expect((await replayed(log))[0]!.host.name).toBe("n1");
});

const stream = (more: (host: string) => object) =>
  file(
    ...["a", "b", "a"].map((host, at) =>
      JSON.stringify({ schema: 1, time: `2026-03-04T1${at}:00:00.000Z`, gpus: [], ...more(host) }),
    ),
  );

test.for([
  ["a column", file(`Hostname, ${HEADER}`, `a, ${ROWS[0]}`, `b, ${ROWS[0]}`)],
  ["pdsh", file(`a: ${HEADER}`, `b: ${HEADER}`, `a: ${ROWS[0]}`, `b: ${ROWS[0]}`)],
  ["UUIDs", file(`${HEADER}, uuid`, `${ROWS[0]}, GPU-a`, `${ROWS[3]}, GPU-b`)],
  ["one log after another", file(HEADER, ...ROWS, HEADER, ...ROWS.map((line) => line.replace(".90", ".50")))],
  ["stream --host", stream((via) => ({ via }))],
  ["streams", stream((name) => ({ host: { name } }))],
])("several machines are refused: %s", async ([, log]) => {
  await expect(replayed(log!)).rejects.toThrow("several machines");
});

test("dmon, with its header repeated anywhere, and with -o DT or --format csv", async () => {
  const head = [
    "# gpu    pwr  gtemp  mtemp     sm    mem   pclk     fb ",
    "# Idx      W      C      C      %      %    MHz     MB ",
  ];
  const rows = [0, 1, 0, 1].map((card, at) => `    ${card}    300     61      -     9${at}     40   1410   2048 `);
  const lines = [...head, ...rows.slice(0, 3), ...head, rows[3]!];
  const stamps = (line: string) =>
    line[0] === "#" ? line.replace("# gpu", "#Date Time gpu") : ` 20260304 10:00:0${rows.indexOf(line) >> 1}${line}`;
  for (const log of [lines, lines.map(stamps), lines.map((line) => line.trim().replace(/(?<=[^#\s]) +/g, ", "))]) {
    const readings = await replayed(file(...log));
    expect(busy(readings)).toEqual([
      [90, 91],
      [92, 93],
    ]);
    expect(readings[1]).toMatchObject({
      time: log[0]!.includes("Date") ? new Date(2026, 2, 4, 10, 0, 1).toISOString() : null,
      gpus: [
        {
          powerWatts: 300,
          temperatureCelsius: 61,
          memoryTemperatureCelsius: null,
          clockMhz: 1410,
          memoryUsedBytes: 2 * GIB,
        },
        {},
      ],
      notices: [],
    });
  }
});
