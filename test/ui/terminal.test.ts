import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { BIN } from "../support/paths.ts";
import { screen } from "../support/screen.ts";
import { KEY } from "../support/terminal.ts";
import { until } from "../support/until.ts";

const program = `"${process.execPath}" "${BIN}"`;
const sequences = (raw: string) => raw.split("\x1b[").flatMap((piece) => /^[\d;]*(?=m)/.exec(piece) ?? []);

test.for([
  ["q", 0],
  ["\x03", 130],
  ["SIGTERM", 143],
  ["SIGINT", 130],
  ["SIGQUIT", 131],
  ["SIGHUP", 129],
] as const)("%j gives the terminal back", async ([way, status]) => {
  const machine = box();
  const tui = screen({
    env: machine.env,
    command: ["sh", "-c", `a=$(stty -g); ${program}; echo "status $?"; [ "$a" = "$(stty -g)" ] && echo same modes`],
  });
  await tui.see(/CPU \d+%/);
  if (way.startsWith("SIG")) {
    const [ours] = machine.processes().filter(({ pid, program }) => program === "gpubench-tui" && pid !== tui.pty.pid);
    process.kill(ours!.pid, way);
  } else tui.press(way);
  await tui.exit();
  expect(tui.text()).toMatch(new RegExp(`status ${status}\\s+same modes`));
  expect(tui.restored()).toBe(true);
  await machine.untilNothingRuns();
});

test("a crash gives the terminal back, and then says what happened in one line", async () => {
  const fault = join(scratch(), "fault.cjs");
  writeFileSync(fault, 'process.on("SIGURG", () => { throw new Error("planted"); });');
  const tui = screen({ env: box().env, command: [process.execPath, "-r", fault, BIN] });
  await tui.see("Devices");
  process.kill(tui.pty.pid, "SIGURG");
  expect(await tui.exit()).toMatchObject({ exitCode: 1 });
  expect(tui.restored()).toBe(true);
  expect(tui.text().trim()).toBe("gpubench-tui: planted. This is a bug; -v prints the trace to report.");
});

test("it ends when the terminal goes, even where no SIGHUP reaches it", async () => {
  const machine = box();
  const tui = screen({ env: machine.env, command: ["sh", "-c", `trap "" HUP; ${program}; true`] });
  await tui.see(/CPU \d+%/);
  tui.hangUp();
  await machine.untilNothingRuns();
});

test("Ctrl-Z gives the shell its terminal, and fg draws the screen again", async () => {
  const tui = screen({ env: { ...box().env, PS1: "ready$ " }, command: ["bash", "--norc", "-i"] });
  await tui.see("ready$");
  tui.press(`${program}\r`);
  await tui.see(/CPU \d+%/);
  tui.press("\x1a");
  await tui.see("Stopped");
  expect(tui.emulator.buffer.active.type).toBe("normal");
  tui.resize(90, 26);
  tui.press("fg\r");
  await tui.see(/^╭ Devices.{80}╮$/m);
  tui.press("?");
  await tui.see("Moving about");
});

test("eight GPUs, the charts and the queue fit 80×24, and panes drop below that", async (context) => {
  const tui = screen({ env: gpuBox(context).env, columns: 80, rows: 24 });
  await tui.see(/7 +H100/);
  expect(tui.text().match(/H100/g)).toHaveLength(8);
  for (const text of ["GPU 0 busy", "╭ CPU", "╭ Memory", " Queue ", " Processes ", "q quit"])
    expect(tui.text()).toContain(text);
  tui.resize(80, 16);
  await tui.lose("GPU 0 busy");
  await tui.see(" Queue ");
  tui.resize(40, 7);
  await tui.lose("Queue");
  await tui.see(/›0 +H100/);
  tui.resize(80, 24);
  await tui.see("GPU 0 busy");
});

test("the list scrolls with 64 GPUs", async (context) => {
  const tui = screen({ env: gpuBox(context, { count: 64 }).env, columns: 80, rows: 24 });
  await tui.see(/1-\d+ of 65/);
  tui.press("j".repeat(63));
  await tui.see(/›63 +H100/);
  await tui.see("GPU 63 ");
  expect(tui.text()).toContain("Queue");
});

test("every view survives any size", async (context) => {
  const machine = gpuBox(context, { moving: 1, "gpu0.processes": `${process.pid}:100` });
  await machine.cli("run", "add", "--quick", "--device", "cpu");
  const tui = screen({ env: machine.env, args: ["--interval", "50ms"] });
  await tui.see("H100");
  const sizes = fc.sample(fc.tuple(fc.integer({ min: 2, max: 250 }), fc.integer({ min: 1, max: 70 })), {
    seed: 7,
    numRuns: 6,
  });
  const views = [
    ["", "Queue"],
    ["\r", "GPU 0: NVIDIA"],
    ["\t\r", "Samples"],
    ["\t\t\r", "GPU memory"],
    ["?", "Moving about"],
    ["a", "Workloads"],
    ["e", "Notices and events"],
    ["g", "Every GPU"],
    ["u", "is covered|nothing was recorded"],
    ["h", "History"],
  ];
  for (const [keys, mark] of views) {
    tui.press(keys!);
    await tui.see(new RegExp(mark!));
    for (const [columns, rows] of [[1, 1], [2, 2], [5, 3], [12, 9], ...sizes]) {
      const before = tui.raw().length;
      tui.resize(columns!, rows!);
      await until("a redraw", () => tui.raw().includes("\x1b[2J", before));
    }
    tui.resize(100, 30);
    await tui.see(new RegExp(mark!));
    // Esc, and a key with no meaning, so that the terminal need not wait to see if it begins a sequence.
    tui.press(`${KEY.escape}~${KEY.escape}e`);
    await tui.see("Notices and events");
    tui.press("e");
    await tui.see("╭ Queue");
  }
});

test.for([
  ["a locale without UTF-8", { LANG: "C" }, []],
  ["--ascii", {}, ["--ascii"]],
] as const)("%s gives only ASCII", async ([, env, args], context) => {
  const machine = gpuBox(context, { "gpu0.name": "Très 显卡" });
  await machine.cli("run", "add", "--quick", "--device", "cpu");
  const tui = screen({ env: { ...machine.env, ...env }, args: [...args] });
  await tui.see("Tr?s ? ?");
  tui.press("\t\r");
  await tui.see("sample by sample");
  expect(tui.raw()).toMatch(/^[\0-~]+$/);
});

test("keys that are typed before the screen is up act on the stored results", async (context) => {
  const machine = gpuBox(context);
  await machine.cli("run", "add", "--quick", "--device", "cpu");
  const tui = screen({ env: machine.env });
  await until("the terminal to be taken", () => tui.raw().includes("\x1b[?1049h"));
  tui.press("\t\r");
  await tui.see("sample by sample");
});

test("a click on the first readings, which are drawn before the rest has loaded, is not lost", async (context) => {
  const tui = screen({ env: gpuBox(context).env });
  const watching = tui.pty.onData((data) => {
    if (!data.includes("H100")) return;
    watching.dispose();
    tui.press("\x1b[<0;10;6M\x1b[<0;10;6m");
  });
  await tui.see(/›3 +H100/);
});

test("colour is the terminal's own eight, never a background, and none under NO_COLOR or --no-color", async (context) => {
  const { env } = gpuBox(context);
  const codes = async (options) => {
    const tui = screen({ env, ...options });
    await tui.see("H100");
    tui.press("a");
    await tui.see("Workloads");
    return new Set(sequences(tui.raw()).flatMap((sequence) => sequence.split(";").map(Number)));
  };
  const colored = await codes({});
  expect(colored).toContain(36);
  expect([...colored].filter((code) => code > 7 && !(code >= 31 && code <= 36) && code !== 39)).toEqual([]);
  expect(Math.max(...(await codes({ env: { ...env, NO_COLOR: "1" } })))).toBeLessThan(8);
  expect(Math.max(...(await codes({ args: ["--no-color"] })))).toBeLessThan(8);
});

test("it works in tmux", async (context) => {
  const machine = box();
  const [path, socket] = [need(context, "tmux"), join(scratch(), "socket")];
  const env = { ...process.env, ...machine.env, LANG: "C.UTF-8" };
  const tmux = (...args: string[]) =>
    execFileSync(path, ["-S", socket, "-f", "/dev/null", ...args], { encoding: "utf8", env });
  tmux("new-session", "-d", "-x", "80", "-y", "24", `${program}; echo ended $?; read line`);
  onTestFinished(() => void tmux("kill-server"));
  const see = (text: string) => until(text, () => tmux("capture-pane", "-p").includes(text));
  await see("No GPU");
  tmux("send-keys", "Enter");
  await see("CPU and memory");
  tmux("send-keys", "q");
  await see("ended 0");
});

test("a terminal that stops reading stops the frames, and gets the present when it reads again", async (context) => {
  const { env, nvml } = gpuBox(context, { moving: 1 });
  const tui = screen({ env, args: ["--interval", "10ms"], columns: 200, rows: 50 });
  await tui.see("H100");
  tui.pty.pause();
  // Frames that piled up in memory would take CPU time to make.
  const cpuTime = () => readFileSync(`/proc/${tui.pty.pid}/schedstat`, "utf8").split(" ")[0];
  let still = { time: cpuTime(), since: Date.now() };
  await until("a second in which it does nothing", () => {
    if (cpuTime() !== still.time) still = { time: cpuTime(), since: Date.now() };
    return Date.now() - still.since > 1000;
  });
  nvml.set({ "gpu3.lost": 15 });
  tui.pty.resume();
  await tui.see("LOST");
});
