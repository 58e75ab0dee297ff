// What 64 hosts with 8 GPUs each cost the screen. The stand-in ssh opens no connection: it copies a pipe that we fill
// with the program's own readings. Only the screen's process is counted, and no ssh client.
import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { BIN } from "../support/paths.ts";
import { KEY, openTerminal } from "../support/terminal.ts";
import { type Figure, median, quantile } from "./figure.ts";
import { folder, movingGpus, output, rig, usageOf } from "./rig.ts";

const HOSTS = 64;
const SETTLE_SECONDS = 10;
const SECONDS = 20;
const KEYS = 300;

async function realReadings(): Promise<string[]> {
  const gpus = movingGpus();
  gpus.set({ "all.processes": `${process.pid}:4000:C:50` });
  const args = [BIN, "stream", "--count", "10", "--interval", "100ms"];
  return (await output(process.execPath, args, rig(gpus.env).env)).trim().split("\n");
}

export async function benchFleet(): Promise<Figure[]> {
  const readings = await realReadings();
  const root = folder();
  const names = Array.from({ length: HOSTS }, (_, at) => `node${at}`);
  writeFileSync(join(root, "hosts"), names.join("\n"));
  const ssh = `#!/bin/sh\n[ "$1" = -G ] && exit\nshift $(($# - 2))\necho '@gpubench:hello null'\nexec cat '${root}'/"$1"\n`;
  writeFileSync(join(root, "ssh"), ssh, { mode: 0o755 });
  execFileSync("mkfifo", names, { cwd: root });
  const pipes = names.map((name) => openSync(join(root, name), constants.O_RDWR | constants.O_NONBLOCK));
  const { env } = rig({ PATH: `${root}:${process.env.PATH}` });
  const tui = openTerminal({ args: ["--hosts-file", join(root, "hosts")], env, columns: 160, rows: 48 });
  await tui.see("Devices of");
  // Each host sends once a second, at a moment of its own.
  let sent = 0;
  const startMs = performance.now();
  const feeder = setInterval(() => {
    for (; sent < ((performance.now() - startMs) * HOSTS) / 1000; sent++) {
      const reading = readings[(Math.floor(sent / HOSTS) + sent) % readings.length]!;
      const stamped = reading.replace(/"time":"[^"]*"/, `"time":"${new Date().toISOString()}"`);
      writeSync(pipes[sent % HOSTS]!, `@gpubench:reading ${stamped}\n`);
    }
  }, 1000 / HOSTS);
  await tui.see(`Devices of ${HOSTS} hosts ─`);
  await delay(SETTLE_SECONDS * 1000);
  const before = usageOf([tui.pty.pid]);
  await delay(SECONDS * 1000);
  const cpuSeconds = usageOf([tui.pty.pid]).cpuSeconds - before.cpuSeconds;
  const keys: number[] = [];
  for (let press = 0; press < KEYS; press++) {
    const start = performance.now();
    // The pages open and close, since a reading can look like the mark moving but never like that.
    const [key, mark] = press % 2 ? ["?", "Devices"] : ["j?", "Help"];
    await new Promise((resolve) => {
      const listener = tui.pty.onData((data) => data.includes(mark) && resolve(listener.dispose()));
      tui.press(key);
    });
    keys.push(performance.now() - start);
    await delay(20);
  }
  tui.press(KEY.end);
  await tui.see(new RegExp(`Devices of ${HOSTS} hosts ─[^]*node${HOSTS - 1} +8 GPUs`));
  const peakBytes = 1024 * Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${tui.pty.pid}/status`, "utf8"))?.[1]);
  clearInterval(feeder);
  tui.press("q");
  await tui.exit();
  for (const pipe of pipes) closeSync(pipe);
  const name = `${HOSTS} hosts with 8 GPUs each`;
  const detail = "the screen's process, without ssh clients";
  return [
    { name: `${name}: CPU`, value: (100 * cpuSeconds) / SECONDS, unit: "% of a core", target: { atMost: 10 }, detail },
    { name: `${name}: peak memory (RSS)`, value: peakBytes / 1e6, unit: "MB", target: { atMost: 300 }, detail },
    {
      name: `${name}: key to screen at the 99th percentile`,
      value: quantile(keys, 0.99),
      unit: "ms",
      target: { atMost: 50 },
      detail: `median ${median(keys).toFixed(1)} ms of ${KEYS} keys that redraw the whole screen`,
    },
  ];
}
