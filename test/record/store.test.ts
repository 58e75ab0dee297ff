import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { peakOf } from "../../src/core/summary.ts";
import { GIB } from "../../src/core/units.ts";
import { Recorder } from "../../src/record/recorder.ts";
import { RecordStore } from "../../src/record/store.ts";
import { scratch } from "../support/cli.ts";
import { DAY, HOUR, MINUTE, madeUpProcess, madeUpReading, recordPast } from "../support/recorded.ts";

const START = Date.UTC(2026, 0, 1);
const since = (toMs: number) => ({ fromMs: START, toMs: START + toMs });
const owned = (...users: string[]) => users.map((user, pid) => madeUpProcess(pid + 2, { user, memoryBytes: 9 * GIB }));
const steady = (ms: number) => madeUpReading(ms, [{ utilizationPercent: 50, powerWatts: 100 }]);

test("usage adds up use, energy, throttling, time held idle and each user's hours, and unknown stays unknown", async () => {
  const store = recordPast(scratch(), START, START + 2 * HOUR, 5000, (ms) => {
    const first = ms <= START + HOUR;
    return madeUpReading(ms, [
      {
        utilizationPercent: first ? 100 : 0,
        powerWatts: 300,
        memoryUsedBytes: 9 * GIB,
        processes: owned("ml-1"),
        throttleReasons: first ? ["power-cap"] : [],
      },
      {
        utilizationPercent: 40,
        energyJoules: 5e9 + (ms - START) / 10,
        powerWatts: 1,
        processes: owned("ml-1", "ml-2"),
      },
      {},
    ]);
  });
  const usage = await store.usage(since(4 * HOUR));
  expect(usage).toMatchObject({ periodSeconds: 4 * 3600, coveredSeconds: 7200 });
  expect(usage.gpus).toMatchObject([
    {
      meanUtilizationPercent: 50,
      energyJoules: 300 * 7200,
      throttledSeconds: 3600,
      powerCappedSeconds: 3600,
      heldIdleSeconds: 3595,
    },
    { meanUtilizationPercent: 40, energyJoules: 100 * 7200, throttledSeconds: null, heldIdleSeconds: 0 },
    { meanUtilizationPercent: null, energyJoules: null, throttledSeconds: null, heldIdleSeconds: null },
  ]);
  expect(usage.users).toEqual([
    { user: "ml-1", gpuSeconds: 7200 + 3600, heldIdleSeconds: 3595 },
    { user: "ml-2", gpuSeconds: 3600, heldIdleSeconds: 0 },
  ]);
  expect((await store.usage({ fromMs: START + 45 * MINUTE, toMs: START + 105 * MINUTE })).gpus[0]).toMatchObject({
    meanUtilizationPercent: 25,
  });
});

test("old hours are thinned with their peaks and their sums kept", async () => {
  const spike = START + 90 * MINUTE;
  const store = recordPast(scratch(), START, START + 2 * DAY, MINUTE, (ms) =>
    madeUpReading(ms, [{ temperatureCelsius: ms === spike ? 95 : 40, powerWatts: 100 }]),
  );
  const names = readdirSync(store.folder);
  expect(names.filter((name) => /T\d\d\.jsonl$/.test(name))).toHaveLength(25);
  expect(names).not.toContain("2026-01-01T01.jsonl");
  const old = store.summariesIn(since(3 * HOUR));
  expect(old).toHaveLength(18);
  const heat = ({ gpus, names }) => peakOf(gpus[0].figures[names.gpu.indexOf("temperatureCelsius")]);
  expect(old.filter((each) => heat(each) === 95).map(({ toMs }) => toMs)).toEqual([spike]);
  expect((await store.usage(since(2 * DAY))).gpus).toMatchObject([{ energyJoules: 100 * 2 * 86_400 }]);
});

test("hours in full give way when they are large, and their sums stay", async () => {
  const stateDir = scratch();
  const store = recordPast(stateDir, START, START + 12 * HOUR, MINUTE, steady);
  const inFull = () => readdirSync(store.folder).filter((name) => /T\d\d\.jsonl$/.test(name));
  for (const name of inFull()) truncateSync(join(store.folder, name), 4.5e6);
  recordPast(stateDir, START + 12 * HOUR, START + 13 * HOUR, MINUTE, steady);
  expect(inFull().map((name) => Number(name.slice(11, 13)))).toEqual([4, 5, 6, 7, 8, 9, 10, 11, 12]);
  expect((await store.usage(since(DAY))).coveredSeconds).toBe(13 * 3600);
});

test("a torn line, rubbish and a file of zeros cost only themselves, and are named", async () => {
  const stateDir = scratch();
  const { folder } = recordPast(stateDir, START, START + 90 * MINUTE, 5000, steady);
  const path = join(folder, "2026-01-01T01.jsonl");
  writeFileSync(path, `null\n{"schema":1,"fromMs":1}\n${readFileSync(path, "utf8").slice(0, -40)}`);
  writeFileSync(join(folder, "2026-01-01T00.thin.jsonl"), Buffer.alloc(4096));
  appendFileSync(join(folder, "2026-01-01.events.jsonl"), "\xff\xfe\n");
  recordPast(stateDir, START + 90 * MINUTE, START + 100 * MINUTE, 5000, steady);
  const store = new RecordStore(stateDir);
  expect((await store.usage(since(DAY))).coveredSeconds).toBe(100 * 60 - 10);
  expect(await store.events(since(DAY))).toEqual([]);
  expect(store.damaged.size).toBe(3);
});

/** A real recorder, under a clock that the test sets. */
function recording() {
  vi.useFakeTimers({ toFake: ["Date"], now: START });
  const stateDir = scratch();
  const recorder = new Recorder({ stateDir, role: "screen", sampler: { intervalMs: 1000 } });
  const troubles: string[] = [];
  recorder.onTrouble = (message) => troubles.push(message);
  onTestFinished(async () => {
    await recorder.close();
    vi.useRealTimers();
  });
  const watch = (fromMs: number, forMs: number) => {
    for (let ms = START + fromMs; ms <= START + fromMs + forMs; ms += 1000) {
      vi.setSystemTime(ms);
      recorder.add(steady(ms));
    }
  };
  return { recorder, store: new RecordStore(stateDir), troubles, watch };
}

test("a full disk is told of once, and what it refused is written when there is room", async ({ skip }) => {
  skip(process.platform !== "linux", "needs /dev/full");
  const { recorder, store, troubles, watch } = recording();
  watch(0, 1000);
  const path = join(store.folder, "2026-01-01T00.jsonl");
  symlinkSync("/dev/full", path);
  watch(2000, 5 * MINUTE);
  expect(troubles).toEqual([expect.stringMatching(/Cannot record in .*(full|space)/)]);
  rmSync(path);
  watch(5 * MINUTE + 3000, 57_000);
  await recorder.close();
  expect((await store.usage(since(HOUR))).coveredSeconds).toBe(360);
});

test("a clock that jumps ahead or back adds no time, and removes nothing", async () => {
  const { recorder, store, troubles, watch } = recording();
  for (const fromMs of [2 * HOUR, 400 * DAY, 10 * MINUTE, 2 * HOUR + 10 * MINUTE]) watch(fromMs, MINUTE);
  await recorder.close();
  expect(troubles).toEqual([]);
  expect(await store.usage(since(DAY))).toMatchObject({ coveredSeconds: 180, gpus: [{ energyJoules: 18_000 }] });
  expect((await store.usage(since(500 * DAY))).coveredSeconds).toBe(240);
});

test("what is no recorder's file among theirs is cleared away", async () => {
  const { recorder, store, troubles, watch } = recording();
  mkdirSync(join(store.folder, "recorders/5.json"), { recursive: true });
  writeFileSync(join(store.folder, "recorders/6.json"), '{"pid":');
  watch(0, MINUTE);
  await recorder.close();
  expect([troubles, readdirSync(join(store.folder, "recorders"))]).toEqual([[], []]);
  expect((await store.usage(since(HOUR))).coveredSeconds).toBe(60);
});

test("the files are private", async () => {
  const { store, watch } = recording();
  watch(HOUR - MINUTE, 2 * MINUTE);
  const paths = [".", ...(readdirSync(store.folder, { recursive: true }) as string[])];
  expect(paths.length).toBeGreaterThan(5);
  expect(paths.filter((path) => statSync(join(store.folder, path)).mode & 0o077)).toEqual([]);
});
