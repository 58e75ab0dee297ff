import xterm from "@xterm/headless";
import fc from "fast-check";
import { expect, test } from "vitest";
import { snapshotSchema } from "../../src/core/reading.ts";
import { EventWatch } from "../../src/text/events.ts";
import { gpuConditions } from "../../src/text/gpu-state.ts";
import { paintAxis } from "../../src/ui/charts/axis.ts";
import { paintArea, sparkline } from "../../src/ui/charts/sparkline.ts";
import { paintDevices } from "../../src/ui/devices/pane.ts";
import { resultLine } from "../../src/ui/jobs/pane.ts";
import { eventsPage } from "../../src/ui/pages/events.ts";
import { bar } from "../../src/ui/paint/bar.ts";
import { plot } from "../../src/ui/paint/plot.ts";
import { clip, widthOf, wrap } from "../../src/ui/screen/cells.ts";
import { characterOf, Grid, Surface, styleOf } from "../../src/ui/screen/grid.ts";
import { BOLD, INVERSE } from "../../src/ui/screen/style.ts";
import { ScreenWriter } from "../../src/ui/screen/writer.ts";
import { History } from "../../src/ui/state/history.ts";
import { Readings } from "../../src/ui/state/readings.ts";
import { initialState } from "../../src/ui/state/state.ts";
import { Store } from "../../src/ui/state/store.ts";
import { madeUp } from "../support/stored.ts";

const text = fc.string({ unit: fc.constantFrom("a", "b", " ", " ", "█", "显", "\x1b", "\n", "\u0301"), maxLength: 12 });
const reading = (gpu: object, more = {}) =>
  snapshotSchema.parse({ schema: 1, gpus: [{ id: "a", index: 0, vendor: "nvidia", ...gpu }], ...more });
const start = initialState({ columns: 80, rows: 24, unicode: true, readonly: false, mouse: false }, 1000);
const flat = (lines) => lines.map((line) => line.map((span) => span.text).join(""));

test("after any run of frames, a real emulator shows exactly the last one", async () => {
  const stroke = fc.record({
    x: fc.integer({ min: -3, max: 12 }),
    y: fc.nat(2),
    text,
    style: fc.nat(63).filter((style) => (style & 7) !== 7),
  });
  const property = fc.asyncProperty(
    fc.array(fc.array(stroke, { maxLength: 6 }), { minLength: 1, maxLength: 5 }),
    async (frames) => {
      const emulator = new xterm.Terminal({ cols: 12, rows: 3, allowProposedApi: true });
      const writer = new ScreenWriter({ unicode: true, color: true });
      let grid = new Grid(12, 3);
      let output = "\x1b[?7l";
      for (const strokes of frames) {
        grid = new Grid(12, 3);
        for (const { x, y, text, style } of strokes) new Surface(grid).text(x, y, text, style);
        output += writer.update(grid);
      }
      expect(writer.update(grid)).toBe("");
      await new Promise<void>((resolve) => emulator.write(output, resolve));
      grid.cells.forEach((drawn, at) => {
        const cell = emulator.buffer.active.getLine(Math.floor(at / 12))!.getCell(at % 12)!;
        const [character, style] = [characterOf(drawn), styleOf(drawn)];
        expect(cell.getChars().trim()).toBe(character.trim());
        if (character === "") return;
        expect(Boolean(cell.isInverse())).toBe(Boolean(style & INVERSE));
        if (character !== " ")
          expect([Boolean(cell.isBold()), Math.max(0, cell.getFgColor())]).toEqual([Boolean(style & BOLD), style & 7]);
      });
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("clipped and wrapped text fits its width in cells, and wrapping loses nothing", () => {
  const property = fc.property(text, fc.integer({ min: 2, max: 10 }), (value, width) => {
    expect(widthOf(clip(value, width))).toBeLessThanOrEqual(width);
    const lines = wrap(value, width);
    expect(Math.max(...lines.map(widthOf))).toBeLessThanOrEqual(width);
    expect(lines.join("").replaceAll(" ", "")).toBe(wrap(value, 99).join("").replaceAll(" ", ""));
  });
  fc.assert(property, { seed: 2 });
});

test("unknown is drawn differently from 0", () => {
  const grid = new Grid(3, 1);
  const means = [0, 0, Number.NaN, Number.NaN, 100, 50];
  paintArea(new Surface(grid), { means, peaks: means }, 100, 0, true);
  expect(sparkline(means, true)).toBe("▁▁  ▇▄");
  expect(grid.textOf(0)).toBe("⣀ ⣧");
  expect(flat([bar(null, 4, 0, true), bar(0, 4, 0, true), bar(62.5, 4, 0, true), bar(900, 4, 0, false)])).toEqual([
    "",
    "····",
    "██▌·",
    "####",
  ]);
});

test("a missed or stale reading is a gap in the history, and a longer view keeps the peaks", () => {
  const history = new History(1000);
  const values = (fromMs: number, toMs: number, count: number) =>
    history.values("a", "utilizationPercent", { fromMs, toMs }, count);
  history.add(reading({ utilizationPercent: 10 }), 1000);
  history.add(reading({ utilizationPercent: 20 }), 2000);
  history.add(reading({ utilizationPercent: 40 }), 4000);
  history.add(reading({ utilizationPercent: 40, status: "stale" }, { stale: true }), 5000);
  expect(values(0, 5000, 5).means).toEqual([10, 20, Number.NaN, 40, Number.NaN]);
  for (let second = 6; second <= 7200; second++)
    history.add(reading({ utilizationPercent: second === 4000 ? 100 : 0 }), second * 1000);
  expect(values(3_600_000, 7_200_000, 2).peaks).toEqual([100, 0]);
  expect(values(3_600_000, 7_200_000, 2).means[0]).toBeCloseTo(100 / 1800);
});

test("a plot's labels are true to its line, and awkward series do not break it", () => {
  const lines = flat(plot([10, 10, 30, 30], 30, 2, String));
  expect(lines.map((line) => line.trim().replace(/─+/g, "─").replace(/ +/g, " "))).toEqual([
    "30 ┤ ╭─",
    "20 ┤ │",
    "10 ┤─╯",
  ]);
  expect(flat(plot([100, 100], 30, 2, String, 100))[0]).toMatch(/^ *100 ┤─/);
  for (const series of [[], [1], [null, Number.NaN]]) expect(plot(series, 30, 4, String)).toEqual([]);
  for (const series of [
    [0, 0],
    [5, 5, null, 5],
  ])
    expect(plot(series, 30, 4, (value) => value.toFixed(1))).toHaveLength(5);
});

test("throttling that comes and goes is one event, and its end another", () => {
  const watch = new EventWatch();
  const reasons = Array.from({ length: 100 }, (_, at) => (at > 0 && at < 40 && at % 2 ? ["power-cap"] : []));
  const events = reasons.flatMap((throttleReasons) => watch.next(reading({ throttleReasons })));
  expect(events.map((event) => event.message)).toEqual(["GPU 0: power cap", 'GPU 0: "power cap" has ended']);
});

test("a lowered power limit comes with nvidia-smi's command only on an NVIDIA card", () => {
  const capped = { throttleReasons: ["power-cap"], powerLimitWatts: 150, powerDefaultLimitWatts: 190 };
  const advice = (vendor: string) => gpuConditions(reading({ ...capped, vendor }).gpus[0]!)[0].advice;
  expect(advice("nvidia")).toContain("nvidia-smi -i 0 -pl 190");
  expect(advice("intel")).toContain("back to 190 W");
  expect(advice("intel")).not.toContain("nvidia-smi");
});

test("the panes that show no figures are painted again for a new event, notice or device, and not for a new figure", () => {
  const store = new Store(start);
  const readings = new Readings(1000);
  const repaints = (snapshot) => {
    const before = store.revision;
    store.setReading(readings.add(snapshot));
    return store.revision > before;
  };
  const notices = [{ message: "Look" }];
  const second = { id: "b", index: 1, vendor: "amd" };
  expect(repaints(reading({ utilizationPercent: 1 }))).toBe(true);
  expect(repaints(reading({ utilizationPercent: 2 }))).toBe(false);
  expect(repaints(reading({ throttleReasons: ["power-cap"] }))).toBe(true);
  expect(repaints(reading({}, { notices }))).toBe(true);
  expect(repaints(reading({}, { notices }))).toBe(false);
  expect(repaints(reading({}, { notices, gpus: [...reading({}).gpus, second] }))).toBe(true);
});

test("the Xid error with which a GPU is lost is an event too, once", () => {
  const watch = new EventWatch();
  const lost = reading({ status: "lost", statusReason: "GPU is lost", xids: [{ time: "now", code: 79 }] });
  const events = [reading({ xids: [] }), lost, lost].flatMap((snapshot) => watch.next(snapshot));
  expect(events.map((event) => event.message)).toEqual(["GPU 0: Xid 79: fell off the bus", "GPU 0 is lost"]);
});

test("the page of events counts those that it leaves out", () => {
  const event = { time: null, kind: "xid", severity: "warning", gpuIndex: 0, message: "Xid" } as const;
  const flood = (length: number) => Array.from({ length }, (_, at) => ({ ...event, subject: String(at) }));
  const top = (state: object) => flat(eventsPage({ ...start, ...state }, 200, 10).lines)[0];
  const readings = new Readings(1000);
  expect(top(readings.note(flood(500)))).not.toContain("Left out");
  expect(top(readings.note(flood(7)))).toContain("Left out: 7 older events that this screen saw.");
  expect(top({ pastEvents: flood(2001) })).toContain("Left out: 1 older event of the recording.");
});

test("a result's warning mark shows however narrow its column is", () => {
  const result = madeUp(0.5, { warnings: ["It is noisy."] });
  for (let width = 2; width < 30; width++) {
    const [line] = flat([resultLine(result, width)]);
    expect(line).toMatch(/ !$/);
    expect(widthOf(line)).toBeLessThanOrEqual(width);
  }
});

test("after a long break the history asks for what was recorded meanwhile, and for no more", () => {
  const history = new History(1000);
  const snapshot = reading({ utilizationPercent: 10 });
  history.add(snapshot, 600_000);
  history.fill(60_000, [], snapshot);
  history.add(snapshot, 612_000);
  // The last seconds before it began may have been written since.
  expect(history.lacks(60_000)?.period.toMs).toBe(599_000);
  history.fill(60_000, [], snapshot);
  expect(history.lacks(60_000)).toBeNull();
  history.add(snapshot, 700_000);
  expect(history.lacks(60_000)?.period).toEqual({ fromMs: 612_000, toMs: 699_000 });
});

test("runs that crowd a chart's axis become one mark", () => {
  const history = new History(1000);
  history.add(reading({}), 600_000);
  const run = (from: number, to: number) =>
    madeUp(1, { startedAt: new Date(from * 1000).toISOString(), finishedAt: new Date(to * 1000).toISOString() });
  const results = [run(20, 150), ...Array.from({ length: 30 }, (_, at) => run(300 + 5 * at, 304 + 5 * at))];
  const grid = new Grid(65, 1);
  paintAxis(new Surface(grid), 5, { ...start, history, results }, "cpu", { fromMs: 0, toMs: 600_000 });
  expect(grid.textOf(0)).toMatch(/^-10m +├matmul─+┤ +├30 runs─+┤ +now$/);
});

test("the host's rates take only room that its row has free, at any width", () => {
  const host = { diskReadBytesPerSecond: 2e6, networkRxBytesPerSecond: 3e3, cpu: { utilizationPercent: 5 } };
  for (const gpus of [[], reading({}).gpus]) {
    const seen = new Readings(1000).add({ ...reading({}, { host }), gpus });
    for (let columns = 40; columns <= 200; columns++) {
      const grid = new Grid(columns, 4 + gpus.length);
      paintDevices(new Surface(grid), { ...start, ...seen, columns }, 0);
      const rates = columns >= 120 ? "disk 2.00 MB/s  net 3.00 kB/s" : "(disk 2.00 MB/s(  net 3.00 kB/s)?)?";
      expect(grid.textOf(2 + gpus.length)).toMatch(new RegExp(`^│.CPU .* 5%( +n/a)+ *${rates} *│$`));
    }
  }
});

test("one reading tells a free card from one whose memory is in use, and from one that it cannot tell of", () => {
  const state = (gpu: object) => gpuConditions(reading({ utilizationPercent: 0, ...gpu }).gpus[0]!)[0].words;
  expect([{ memoryUsedBytes: 0 }, { memoryUsedBytes: 61 * 2 ** 30 }, { utilizationPercent: 3 }, {}].map(state)).toEqual(
    ["free", "idle, in use", "light use", "idle"],
  );
});
