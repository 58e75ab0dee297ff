import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GIB } from "../../src/core/units.ts";
import { RecordStore } from "../../src/record/store.ts";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { HOUR, madeUpProcess, madeUpReading, recordPast } from "../support/recorded.ts";
import { until } from "../support/until.ts";

const linesOf = (path: string) =>
  existsSync(path)
    ? readFileSync(path, "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line))
    : [];

function settings(text: string) {
  const home = scratch();
  mkdirSync(join(home, "gpubench-tui"));
  writeFileSync(join(home, "gpubench-tui/settings.toml"), text);
  return { XDG_CONFIG_HOME: home };
}

test("record start records and runs the hook until record stop, and a second start changes nothing", async (context) => {
  const machine = gpuBox(context, { count: 2 });
  const heard = join(scratch(), "heard");
  expect(await machine.json("record", "status")).toMatchObject({ recording: false, exit: 0 });
  const { pid } = await machine.json("record", "start", "--interval", "100ms", "--on-event", `cat >> '${heard}'`);
  expect(await machine.json("record", "start")).toMatchObject({ recording: true, pid });
  machine.nvml.set({ "gpu1.throttle": 0x40 });
  await until("the hook", () => linesOf(heard).length > 0);
  await machine.cli("run", "add", "--quick", "--device", "cpu");
  await until("the job's end", () => linesOf(heard).length > 1);
  expect(await machine.json("record", "stop")).toMatchObject({ background: false });
  await machine.untilNothingRuns();
  const expected = [
    { kind: "throttling-started", gpuIndex: 1, severity: "serious", subject: "thermal" },
    { kind: "job-ended", severity: "good" },
  ];
  expect(linesOf(heard)).toMatchObject(expected);
  expect((await machine.json("events")).events).toMatchObject(expected);
  const { coveredSeconds, gpus } = await machine.json("usage");
  expect(coveredSeconds).toBeGreaterThan(0);
  expect(gpus).toMatchObject([{ meanUtilizationPercent: 10, throttledSeconds: 0 }, { meanUtilizationPercent: 11 }]);
});

test("a hook that is set while an older process records is run, once", async () => {
  const [config, heard] = [settings(""), join(scratch(), "heard")];
  const machine = box(config);
  await machine.json("record", "start");
  writeFileSync(join(config.XDG_CONFIG_HOME, "gpubench-tui/settings.toml"), `on-event = "cat >> '${heard}'"`);
  await machine.cli("queue", "add", "--", "true");
  await until("the hook", () => linesOf(heard).length > 0);
  await machine.json("record", "stop");
  await machine.untilNothingRuns();
  expect(linesOf(heard)).toMatchObject([{ kind: "job-ended" }]);
});

test("a program's GPU time and its times are the same once its hour is thinned", async () => {
  const { stateDir, json } = box();
  const startMs = Math.floor(Date.now() / HOUR) * HOUR - 5 * 24 * HOUR;
  const gpusAt = (seconds: number) => (seconds <= 100 || seconds > 338 ? 0 : seconds <= 296 ? 1 : 8);
  const processes = [madeUpProcess(7, { command: "python train.py", memoryBytes: GIB })];
  recordPast(stateDir, startMs, startMs + 590_000, 1000, (ms) =>
    madeUpReading(
      ms,
      Array.from({ length: 8 }, (_, gpu) => ({ processes: gpu < gpusAt((ms - startMs) / 1000) ? processes : [] })),
    ),
  );
  new RecordStore(stateDir).tidy();
  expect(readdirSync(join(stateDir, "record")).filter((name) => name.endsWith(".thin.jsonl"))).toHaveLength(1);
  expect((await json("usage", "--since", "6d")).programs).toMatchObject([
    {
      gpuSeconds: 196 + 8 * 42,
      gpuIndexes: [0, 1, 2, 3, 4, 5, 6, 7],
      firstSeen: new Date(startMs + 100_000).toISOString(),
      lastSeen: new Date(startMs + 338_000).toISOString(),
      roundedSeconds: 0,
    },
  ]);
});

test("a hook from the settings that fails is reported with its last words", async () => {
  const machine = box(settings('on-event = "echo no route >&2; exit 7"'));
  expect((await machine.cli("run", "add", "--quick", "--device", "cpu")).status).toBe(0);
  await machine.untilNothingRuns();
  expect((await machine.json("events")).events).toMatchObject([
    { kind: "job-ended" },
    { kind: "hook-failed", message: "The --on-event command failed with exit status 7: no route" },
  ]);
});

test("with the setting off nothing is recorded, and commands that only read start nothing", async () => {
  const heard = join(scratch(), "heard");
  const off = box(settings(`record = false\non-event = "cat >> '${heard}'"`));
  await off.cli("run", "add", "--quick", "--device", "cpu");
  await off.untilNothingRuns();
  expect(await off.cli("record", "start")).toMatchObject({ status: 2, stderr: expect.stringContaining("turned off") });
  expect(existsSync(join(off.stateDir, "record"))).toBe(false);
  expect(linesOf(heard)).toMatchObject([{ kind: "job-ended" }]);

  const machine = box();
  expect((await machine.cli("usage")).stdout).toContain("nothing was recorded");
  for (const args of [["snapshot"], ["events"], ["record", "stop"]])
    expect((await machine.cli(...args)).status).toBe(0);
  expect((await machine.cli("record", "start", "--readonly")).status).toBe(2);
  expect(existsSync(machine.stateDir)).toBe(false);
});

const night = (startMs: number) => (ms: number) =>
  madeUpReading(ms, [
    {
      utilizationPercent: 80,
      powerWatts: 250,
      throttleReasons: ms > startMs + HOUR && ms <= startMs + 1.5 * HOUR ? ["hw-thermal"] : [],
      processes: [madeUpProcess(9, { user: "ml-1", command: "python train.py", memoryBytes: GIB })],
    },
  ]);

test("usage says how much of the period was covered, and refuses one that is none", async () => {
  const machine = box();
  const startMs = Date.now() - 5 * HOUR;
  recordPast(machine.stateDir, startMs, startMs + 3 * HOUR, 10_000, night(startMs));
  const { stdout } = await machine.cli("usage", "--since", "12h");
  expect(stdout).toContain("3h00m of 12h00m is covered (25%)");
  expect(stdout).toMatch(/0 .* 80% +750 Wh +30m00s/);
  expect(stdout).toMatch(/train.py +ml-1 +0 +3.00/);
  for (const since of ["soon", "2999-01-01"]) expect((await machine.cli("usage", "--since", since)).status).toBe(2);
});

test("usage and events read all of a replayed file, and date events by the file", async () => {
  const [machine, path, startMs] = [box(), join(scratch(), "night.jsonl"), Date.UTC(2025, 5, 1)];
  const readings = Array.from({ length: 721 }, (_, at) => night(startMs)(startMs + at * 10_000));
  writeFileSync(path, readings.map((reading) => `${JSON.stringify(reading)}\n`).join(""));
  expect(await machine.json("usage", "--replay", path)).toMatchObject({
    coveredSeconds: 7200,
    gpus: [{ index: 0, meanUtilizationPercent: 80, throttledSeconds: 1800, energyJoules: 250 * 7200 }],
    users: [{ user: "ml-1", gpuSeconds: 7200 }],
  });
  expect((await machine.json("events", "--replay", path)).events).toMatchObject([
    { time: "2025-06-01T01:00:10.000Z", kind: "throttling-started", gpuIndex: 0 },
    { time: "2025-06-01T01:30:10.000Z", kind: "throttling-ended" },
  ]);
  expect(existsSync(machine.stateDir)).toBe(false);
});
