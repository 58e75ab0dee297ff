import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GIB } from "../../src/core/units.ts";
import { checkBox } from "../check/machine.ts";
import { standinCuda } from "../standins/cuda.ts";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { HOUR, MINUTE, madeUpProcess, madeUpReading, recordPast } from "../support/recorded.ts";
import { screen } from "../support/screen.ts";
import { sharedSysroot } from "../support/shared-box.ts";
import { GPU, madeUp, stock } from "../support/stored.ts";
import { KEY } from "../support/terminal.ts";
import { until } from "../support/until.ts";

const FAST = ["--interval", "100ms"];

test("each row says who has the card, and a job on several GPUs is one process, with its place and children", async (context) => {
  const ranks = [0, 1, 2, 3].map((gpu) => [`gpu${gpu}.processes`, `${41877 + gpu}:70000:C:90`]);
  const machine = gpuBox(context, {
    ...Object.fromEntries(ranks),
    "gpu4.processes": "39020:62000",
    "gpu4.usedMib": 62000,
    "gpu4.util": 0,
    "gpu7.usedMib": 0,
    "gpu7.util": 0,
  });
  // It has been idle since before this screen opened.
  const notebook = { utilizationPercent: 0, memoryUsedBytes: 60 * GIB };
  recordPast(machine.stateDir, Date.now() - 2.5 * HOUR, Date.now(), 5000, (ms) =>
    madeUpReading(ms, [{}, {}, {}, {}, notebook]),
  );
  const tui = screen({ env: machine.env, args: [...FAST, "--sysroot", sharedSysroot()], columns: 140, rows: 40 });
  await tui.see(/3 +H100.*ml-1 finetune.py +busy/);
  await tui.see(/4 +H100.*ml-2 jupyter kernel +held, idle 2h/);
  await tui.see(/7 +H100.* free/);
  await tui.see(/41877\+ +ml-1 +0-3 .* finetune.py --lr 2e-5 --bf16 · Slurm job 48213/);
  expect(tui.text()).toContain("jupyter kernel · container 3fa9c1");
  expect(tui.text()).not.toMatch(/41878|\/opt\/conda/);
  tui.press(`\t\t${KEY.enter}`);
  await tui.see(/GPU use.*Children: 2.*41901.*4 ranks/s);
});

test("a check is one row, and a card's failure outlives the screen until the card passes", async (context) => {
  const machine = checkBox(context, { "gpu1.fault": 1 }, { burnSeconds: 0.5, settleSeconds: 0.1 });
  await machine.check("--quick");
  await machine.check("--passive");
  const tui = screen({ env: machine.env, args: FAST });
  await tui.see(/1 +Stand-in.*failed check/);
  await tui.see(/✗ +check .*GPU 1 failed/);
  expect(tui.text()).toMatch(/0 +Stand-in.* free/);
  tui.press("h");
  await tui.see("History");
  expect(tui.text().match(/[✓✗]/g)).toHaveLength(1);
  expect((await machine.json("history", "--all")).results.length).toBeGreaterThan(2);
  tui.press("h");
  machine.cuda.set({ "gpu1.fault": 0 });
  await machine.check("--quick", "--device", "1");
  await tui.see(/1 +Stand-in.* free/);
});

test("r asks before it loads a GPU that is in use: n queues nothing, and w waits for it", async (context) => {
  const cuda = standinCuda(context, { "gpu0.processes": `${process.pid}:9000`, "gpu0.usedMib": 9000 });
  const machine = box(cuda.env);
  const tui = screen({ env: machine.env, args: FAST });
  await tui.see("H100");
  tui.press("r");
  await tui.see(/GPU 0 is in use.*wait until it is free/s);
  tui.press("n");
  await tui.lose("is in use");
  expect((await machine.json("queue")).jobs).toEqual([]);
  tui.press("r");
  await tui.see("is in use");
  tui.press("w");
  await until("it to be held", async () => (await machine.json("queue")).jobs[0]?.heldBy);
  cuda.set({ "gpu0.processes": "none", "gpu0.usedMib": 0 });
  await until("it to start", async () => (await machine.json("queue")).jobs[0]?.status === "running");
});

test("it opens with the recorded past, zooms out to it, and goes from an event to its time", async (context) => {
  const machine = gpuBox(context, { count: 2, "all.util": 0 });
  const nowMs = Date.now();
  const reading = (ms: number) => {
    const hot = Math.abs(nowMs - 3 * HOUR - ms) < MINUTE;
    const processes = [madeUpProcess(9, { user: "ml-1", command: "python train.py", memoryBytes: GIB })];
    return madeUpReading(ms, [
      { utilizationPercent: 100, processes },
      { utilizationPercent: 50, throttleReasons: hot ? ["hw-thermal"] : [] },
    ]);
  };
  recordPast(machine.stateDir, nowMs - 4 * HOUR, nowMs - 2 * HOUR, 5000, reading);
  recordPast(machine.stateDir, nowMs - 9 * MINUTE, nowMs - 4 * MINUTE, 5000, reading);
  const tui = screen({ env: machine.env, args: FAST, columns: 120, rows: 35 });
  await tui.see(/Last 10m.*\n.*0 +H100 +▇{5,} {3,}▁ +0%.*\n.*1 +H100 +▄{5,} {3,}▁ +0%/);
  tui.press("zz");
  await tui.see(/Last 6h.*\n.*0 +H100 +▇{4,} {3,}\S+ +0%/);
  tui.press("zzz");
  await tui.see("Last 7d");
  tui.press("u");
  await tui.see(/2h05m of 1d00h is covered.*ml-1 +2.08/s);
  tui.press("e");
  await tui.see(/has ended.*\n.*GPU 1: too hot/);
  tui.press(`j${KEY.enter}`);
  await tui.see(/Every GPU: busy, 10m up to .*GPU 1: too hot.*⣿{20}.*╰-10m .*!/s);
  tui.press("n");
  await tui.see(/GPU 1 memory.*not recorded/s);
});

test("two screens record once, the second goes on when the first is killed, and a fault rings both", async (context) => {
  const machine = gpuBox(context, { count: 1 });
  const heard = join(scratch(), "heard");
  const first = screen({ env: machine.env, args: FAST });
  await until("a recorder", async () => (await machine.json("record", "status")).recording);
  const second = screen({ env: machine.env, args: [...FAST, "--on-event", `cat >> '${heard}'; sleep 60`] });
  await until("another", async () => (await machine.json("record", "status")).recorders.length === 2);
  expect(first.raw() + second.raw()).not.toContain("\x07");
  machine.nvml.set({ "gpu0.xid": 48 });
  await until("the bells", () => [first, second].every((tui) => tui.raw().includes("\x07")));
  first.pty.kill("SIGKILL");
  await first.exit();
  machine.nvml.set({ "gpu0.lost": 15 });
  await until(
    "the hook, though the last hangs",
    () => existsSync(heard) && /gpu-lost/.test(readFileSync(heard, "utf8")),
  );
  second.press("q");
  await second.exit();
  await machine.untilNothingRuns();
  const { events, coveredSeconds } = await machine.json("events");
  expect(events.map(({ kind }) => kind)).toEqual(["xid", "gpu-lost"]);
  expect(coveredSeconds).toBeGreaterThan(0);
});

test("tags are compared with all their repeats, and results are exported without harm to a file that is there", async () => {
  const machine = box();
  const runs = (tag: string, ...medians: number[]) => medians.map((median) => madeUp(median, { tag, device: GPU }));
  stock(machine.stateDir, [...runs("before", 2, 2.01, 1.99, 2, 2.02), ...runs("after", 1, 1.01, 0.99, 1, 1.01)]);
  const tui = screen({ env: machine.env, rows: 40 });
  await tui.see("matmul 512");
  tui.press("hV");
  await tui.see("Compare the tags: before, after");
  tui.press(`x${KEY.enter}`);
  await tui.see('No result has the tag "afterx"');
  tui.press("\x7f");
  await tui.see("before, after_");
  tui.press(KEY.enter);
  await tui.see(/B is faster, by 2.00×.*5 runs.*5 runs/s);
  const path = join(scratch(), "out.md");
  tui.press(`w\x15${path}${KEY.enter}`);
  await tui.see("Wrote");
  expect(readFileSync(path, "utf8")).toContain("after (B) against before (A): 1 faster");
  tui.press(`w\x15${path}${KEY.enter}`);
  await tui.see("is already there");
});

test("the picker is searched, and shows the defaults before it has found an engine", async () => {
  const tui = screen({ env: box().env });
  await tui.see(/CPU \d+%/);
  tui.press("a");
  await tui.see("How fast are models?");
  expect(tui.text()).toMatch(/size +2048/);
  tui.press("/resnet");
  await tui.see("›resnet50");
  expect(tui.text()).not.toContain("matmul");
});
