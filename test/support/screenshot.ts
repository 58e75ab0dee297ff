// npm run screenshot: the README's picture, of a night's sweep on GPUs that are stand-ins and say so.
// With a folder after `--`: every view there instead, at three sizes, light and dark, on that machine and three others.
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { folder, output, rig } from "../performance/rig.ts";
import { standinNvml } from "../standins/nvml.ts";
import { need, REQUIRED } from "./extras.ts";
import { BIN, ROOT } from "./paths.ts";
import { picture } from "./picture.ts";
import { sharedBox } from "./shared-box.ts";
import { sweepNight } from "./sweep-night.ts";
import { KEY, openTerminal } from "./terminal.ts";

const SIZES = [
  [80, 24],
  [120, 35],
  [200, 50],
] as const;
/** The keys that open each, from the dashboard. */
const VIEWS = {
  dashboard: "",
  job: `${KEY.tab}${KEY.enter}`,
  "every-gpu": "g",
  device: KEY.enter,
  process: `${KEY.tab}${KEY.tab}${KEY.enter}`,
  usage: "u",
  events: "e",
  "event-charts": `ej${KEY.enter}`,
  history: "h",
  result: `h${KEY.enter}`,
  picker: "a",
  check: "C",
  command: "!ls",
  help: "?",
  hours: "zz",
};

async function busy() {
  const machine = sharedBox();
  const run = (...args: string[]) =>
    output(process.execPath, [BIN, ...args], { ...machine.env, GPUBENCH_TUI_NO_RECORD: "1" });
  await run("run", "matmul", "--device", "cpu", "--threads", "1", "--duration", "1s");
  await run("queue", "add", "--gpus", "2", "--", "sh", "-c", "python eval.py");
  process.prependOnceListener("exit", () =>
    spawnSync(process.execPath, [BIN, "queue", "stop", "all"], { env: { ...process.env, ...machine.env } }),
  );
  machine.recordNight();
  return machine;
}

function idle() {
  const settings = {
    count: 4,
    "all.util": 0,
    "all.usedMib": 0,
    "all.smActive": 0,
    "all.tensorActive": 0,
    "all.memoryActive": 0,
  };
  return { ...rig(standinNvml({ header: need(REQUIRED, "nvmlHeader"), folder: folder() }, settings).env), args: [] };
}

async function opened({ env, args, run = () => {} }, columns: number, rows: number) {
  const tui = openTerminal({ env, args, columns, rows });
  await tui.see(/CPU \d+%/);
  await run();
  // A card is `held` after ten seconds, and rates need two readings.
  await delay(12_000);
  return tui;
}

const [target, ...chosen] = process.argv.slice(2);
if (target) {
  mkdirSync(target, { recursive: true });
  const machines = { night: sweepNight, busy, idle, "no-gpu": () => ({ ...rig(), args: [] }) };
  for (const [name, make] of Object.entries(machines).filter(
    ([name]) => chosen.length === 0 || chosen.includes(name),
  )) {
    const tui = await opened(await make(), 80, 24);
    for (const [view, keys] of Object.entries(VIEWS)) {
      for (const key of keys.match(/./gs) ?? []) {
        tui.press(key);
        await delay(200);
      }
      for (const [columns, rows] of SIZES) {
        tui.resize(columns, rows);
        await delay(400);
        for (const theme of ["dark", "light"] as const)
          writeFileSync(join(target, `${name}-${view}-${columns}-${theme}.png`), await picture(tui.emulator, theme));
      }
      tui.press(`${KEY.escape}~`.repeat(3));
    }
    tui.close();
  }
} else {
  const tui = await opened(sweepNight(), 150, 42);
  writeFileSync(join(ROOT, "docs/screenshot.png"), await picture(tui.emulator));
  tui.close();
}
process.exit();
