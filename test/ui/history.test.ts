import { expect, test } from "vitest";
import { standinCuda } from "../standins/cuda.ts";
import { box, gpuBox } from "../support/box.ts";
import { screen } from "../support/screen.ts";
import { GPU, madeUp, stock } from "../support/stored.ts";
import { KEY } from "../support/terminal.ts";
import { until } from "../support/until.ts";

test("the history is filtered, two marked rows are compared, and a result shows its spread and trend", async () => {
  const machine = box();
  const detail = { samplesSeconds: [1, 1, 1, 1.1, 1.1, 1.2, 1.3, 1.8] };
  stock(machine.stateDir, [
    madeUp(1, { workload: "add" }),
    madeUp(1.1),
    madeUp(1, { detail }),
    madeUp(0.1, { device: GPU, engine: "cuda", tag: "night" }),
  ]);
  const tui = screen({ env: machine.env, rows: 50 });
  await tui.see("add 512");
  tui.press("h/device:0");
  await tui.see("filter: device:0");
  await tui.lose("ort-cpu");
  tui.press("\x15matmul\r");
  await tui.see("ort-cpu");
  expect(tui.text()).not.toContain("add 512");
  tui.press("jmkmv");
  await tui.see(/B is faster, by 10.5×.*1.05 s a step.*2 runs/s);
  expect(tui.text()).toContain("engine: ort-cpu → cuda");
  tui.press(`${KEY.escape}g`);
  await tui.see(/Charts of the listed results.*GPU 0.*10\.\d×/s);
  tui.press(`${KEY.escape}j\r`);
  await tui.see(/How many samples took how long.*1.00 s █+ 3.*Trend of matmul 512 f32 on CPU/s);
});

test("a result is run again, and deleted after a yes", async () => {
  const machine = box();
  await machine.cli("run", "add", "--quick", "--tag", "once");
  const tui = screen({ env: machine.env });
  await tui.see("add 300x500");
  tui.press("hR");
  await tui.see(/once.*\n.*once/);
  tui.press("dn");
  tui.press("d");
  await tui.see("for good?");
  expect((await machine.json("history")).results).toHaveLength(2);
  tui.press("y");
  await tui.lose(/once.*\n.*once/);
  expect((await machine.json("history")).results).toHaveLength(1);
});

test("the queue is paused, reordered, cut and resumed by hand, and a second screen shows the same", async () => {
  const machine = box();
  const [tui, other] = [screen({ env: machine.env }), screen({ env: machine.env })];
  await tui.see("Queue");
  tui.press("p");
  await other.see("paused");
  await machine.cli("run", "matmul", "--quick", "--set", "size=11,22,33", "--detach");
  await tui.see("matmul 33");
  tui.press("\tjj<<");
  await other.see(/matmul 33.*matmul 11.*matmul 22/s);
  tui.press("jd");
  await tui.see("Take matmul 11 f32 on CPU out of the queue?");
  tui.press("y");
  await other.see(/matmul 11 f32 +CPU +stopped/);
  tui.press("p");
  await other.see(/✓ +matmul 22/);
  const ran = (await machine.json("history", "--status", "ok")).results.sort((a, b) =>
    a.startedAt.localeCompare(b.startedAt),
  );
  expect(ran.map(({ params }) => params.size)).toEqual([33, 22]);
});

test("--wait-free holds a job while its GPU is in use, and lets others pass", async (context) => {
  const cuda = standinCuda(context, { "gpu0.processes": `${process.pid}:500` });
  const machine = box(cuda.env);
  const following = machine.start("run", "matmul", "--quick", "--device", "0", "--wait-free", "--json");
  await until("the reason", () => following.output.stderr.includes("Waiting for GPU 0 to be free"));
  expect((await machine.json("run", "add", "--quick", "--device", "cpu")).results).toMatchObject([{ status: "ok" }]);
  expect((await machine.json("queue")).jobs).toMatchObject([
    { status: "waiting", heldBy: expect.stringContaining(`PID ${process.pid}`) },
  ]);
  cuda.set({ "gpu0.processes": "none" });
  expect(JSON.parse((await following.ended).stdout).results).toMatchObject([{ status: "ok", engine: "cuda" }]);
});

test("c starts a check in its own view, and x stops all of it", async (context) => {
  const machine = box(standinCuda(context).env);
  const tui = screen({ env: machine.env });
  await tui.see("H100");
  tui.press("c");
  await tui.see("Check the GPUs?");
  expect((await machine.json("queue")).jobs).toEqual([]);
  tui.press("y");
  await tui.see(/Health check.*Checking: .*GPU 1 /s);
  tui.press("x");
  await tui.see(/Check: NOT JUDGED/);
  expect((await machine.json("queue")).jobs).toEqual([]);
});

test("c on a machine with no GPU judges nothing, and C shows that later", async () => {
  const { env } = box();
  for (const key of ["cy", "C"]) {
    const tui = screen({ env });
    await tui.see(/CPU \d+%/);
    tui.press(key);
    await tui.see("Check: NOT JUDGED. No GPU was checked.");
  }
});

test("the mouse selects, opens and scrolls, and can be turned off", async (context) => {
  const { env } = gpuBox(context);
  const tui = screen({ env });
  const at = (button: number, row: number) => tui.press(`\x1b[<${button};10;${row}M\x1b[<${button};10;${row}m`);
  await tui.see(/7 +H100/);
  at(0, 6);
  await tui.see(/›3 +H100/);
  at(65, 6);
  await tui.see(/›4 +H100/);
  at(0, 7);
  await tui.see("GPU 4: NVIDIA H100");
  expect(tui.emulator.modes.mouseTrackingMode).toBe("vt200");
  tui.press("M");
  await until("the mouse to be given back", () => tui.emulator.modes.mouseTrackingMode === "none");
  const plain = screen({ env, args: ["--no-mouse"] });
  await plain.see("H100");
  expect(plain.raw()).not.toContain("?1000h");
});
