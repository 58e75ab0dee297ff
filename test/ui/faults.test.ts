import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { box, ENDLESS, gpuBox, isRunning } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { screen } from "../support/screen.ts";
import { KEY } from "../support/terminal.ts";
import { until } from "../support/until.ts";

const FAST = ["--interval", "100ms"];

/** A process for the stand-in to list. */
async function bystander(...args: string[]) {
  const child = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)", "--", ...args]);
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child, "spawn");
  return child;
}

test("the State column says what holds each GPU back, its details say what to do, and changes are events", async (context) => {
  const { env, nvml } = gpuBox(context, { "all.throttle": 0 });
  const tui = screen({ env, args: FAST, columns: 140, rows: 45 });
  await tui.see(/7 +H100/);
  nvml.set({
    "gpu0.throttle": 0x48,
    "gpu1.throttle": 0x4,
    "gpu2.throttle": 0x88,
    "gpu3.lost": 15,
    "gpu4.xid": 48,
    "gpu5.util": -3,
  });
  for (const row of [
    /0 +H100.*too hot/,
    /1 +H100.*power cap/,
    /2 +H100.*power brake/,
    /3 +H100.*n\/a.*LOST/,
    /4 +H100.*Xid 48/,
    /5 +H100 80GB HBM3 [▁-█ ]+n\/a/,
  ])
    await tui.see(row);
  tui.press("\r");
  await tui.see("Stop the load and check fans");
  await tui.see("Full report");
  await tui.lose("Asking nvidia-smi");
  tui.press("e");
  for (const event of ["GPU 0: too hot", "GPU 3 is lost", "GPU 4: Xid 48: double-bit ECC error"]) await tui.see(event);
});

test.for(["hang", "crash"])(
  "when the driver's calls %s, keys answer and `stale` shows until readings are back",
  async (fault, context) => {
    const { env, nvml } = gpuBox(context, { count: 2 });
    const tui = screen({ env, args: FAST });
    await tui.see(/1 +H100/);
    expect(tui.text()).not.toContain("stale");
    nvml.set({ [fault]: "read", "smi.hang": 1 });
    await tui.see(/1 +H100.*stale/);
    tui.press("?");
    await tui.see("Moving about");
    expect(tui.text()).toContain("stale");
    tui.press("e");
    nvml.set({ [fault]: "no", "smi.hang": 0, "gpu1.util": 77 });
    await tui.see("Readings are arriving again");
    await tui.lose("stale");
    tui.press("e");
    await tui.see(/1 +H100.*77%/);
  },
);

test("q quits while the driver hangs, and leaves nothing behind", async (context) => {
  const machine = gpuBox(context, { hang: "init" });
  const tui = screen({ env: machine.env });
  await until("the driver to hang", () => machine.nvml.logged("hang").length > 0);
  await tui.see("Devices");
  tui.press("q");
  expect(await tui.exit()).toMatchObject({ exitCode: 0 });
  await machine.untilNothingRuns();
});

test("a driver that does not start is explained, and the host still shows", async (context) => {
  const tui = screen({
    env: gpuBox(context, { init: 18, "smi.error": "Failed to initialize NVML: Driver/library version mismatch" }).env,
  });
  await tui.see(/version mismatch/i);
  await tui.see(/CPU \d+%/);
});

test("processes are sorted and filtered, and one is signalled only after y", async (context) => {
  const [small, large] = [await bystander("small-one"), await bystander("large-one")];
  const { env } = gpuBox(context, {
    count: 2,
    "gpu0.processes": `${small.pid}:100:C:90`,
    "gpu1.processes": `${large.pid}:9000:C:10`,
  });
  const tui = screen({ env, args: FAST, columns: 120 });
  await tui.see(String(large.pid));
  tui.press("\t\t");
  await tui.see(new RegExp(`› *${large.pid} .*8.79 GiB.*large-one.*\n.*${small.pid} .*small-one`));
  tui.press("s");
  await tui.see(/small-one.*\n.*large-one/);
  tui.press("/small\r");
  await tui.lose("large-one");
  tui.press("kt");
  await tui.see(`Send SIGTERM to PID ${small.pid}`);
  tui.press(KEY.enter);
  await tui.lose("Send SIGTERM");
  expect(isRunning(small.pid!)).toBe(true);
  tui.press(`t${KEY.right}`);
  await tui.see("Send SIGINT");
  const ended = once(small, "exit");
  tui.press("y");
  expect((await ended)[1]).toBe("SIGINT");
  expect(isRunning(large.pid!)).toBe(true);
});

test("our own job is marked among the processes, and --readonly offers no signal", async (context) => {
  const machine = gpuBox(context, { count: 1 });
  await machine.cli("run", ...ENDLESS, "--detach");
  machine.nvml.set({ "gpu0.processes": `${(await machine.running()).pid}:100` });
  const tui = screen({ env: machine.env, args: [...FAST, "--readonly"] });
  await tui.see("H100");
  tui.press("\t\t");
  await tui.see("[our job] matmul");
  expect(tui.text()).not.toContain("t signal");
  tui.press("ty");
  await tui.see("--readonly: nothing is started, stopped or signalled");
  expect((await machine.json("queue")).jobs).toMatchObject([{ status: "running" }]);
});

function recording(snapshots: object[]) {
  const path = join(scratch(), "night.jsonl");
  writeFileSync(path, snapshots.map((snapshot) => `${JSON.stringify({ schema: 1, ...snapshot })}\n`).join(""));
  return path;
}

test("a replay plays, pauses and seeks, and starts nothing", async () => {
  const machine = box();
  const processes = [{ pid: process.pid, name: "trainer" }];
  const path = recording(
    Array.from({ length: 1000 }, (_, second) => ({
      time: new Date(Date.UTC(2026, 0, 1, 0, 0, second)).toISOString(),
      gpus: [
        {
          id: "a",
          index: 0,
          vendor: "nvidia",
          name: "T4",
          powerWatts: 1000 + second,
          status: second >= 990 ? "lost" : "ok",
          processes,
        },
      ],
    })),
  );
  const tui = screen({ env: machine.env, args: ["--replay", path] });
  await tui.see(/replay ([2-9]|\d\d)\/1000 playing/);
  tui.press(" 0");
  await tui.see("replay 1/1000 paused");
  tui.press(`]${KEY.right}.`);
  await tui.see(/T4.*1111 W/);
  tui.press(`${KEY.left},`);
  await tui.see(/T4.*1100 W/);
  tui.press("r");
  await tui.see("A replay never starts a run");
  tui.press("\t\tty$e");
  await tui.see("GPU 0 is lost");
  await tui.see("replay 1000/1000 ended");
  expect((await machine.json("history")).results).toEqual([]);
  expect((await machine.cli("run", "matmul", "--replay", path)).status).toBe(2);
});

test("control characters in outside text never reach the terminal, and wide ones keep the borders straight", async () => {
  const evil = "a\x1b]0;owned\x07b\nc\x9b31m\u202e显卡😀";
  const gpu = { id: evil, index: 0, vendor: "nvidia", name: evil, driverVersion: evil, throttleReasons: [evil] };
  const processes = [{ pid: 5, command: evil.repeat(20), user: evil, foreign: true }];
  const path = recording([{ host: { name: evil }, gpus: [{ ...gpu, processes }], notices: [{ message: evil }] }]);
  const machine = box();
  const tui = screen({ env: machine.env, args: ["--replay", path], columns: 140 });
  await tui.see("[host PID] a?]");
  for (let row = 1; row < 5; row++) expect(tui.emulator.buffer.active.getLine(row)?.getCell(139)?.getChars()).toBe("│");
  tui.press("\r");
  await tui.see("GPU 0: a?]");
  const printed = await Promise.all(
    [["snapshot"], ["snapshot", "--json"], ["stream"]].map((args) => machine.cli(...args, "--replay", path)),
  );
  for (const output of [tui.raw(), ...printed.map(({ stdout }) => stdout)]) {
    expect(output).toContain("owned");
    for (const forbidden of ["\x1b]", "\x07", "\x9b", "\u202e"]) expect(output).not.toContain(forbidden);
  }
});
