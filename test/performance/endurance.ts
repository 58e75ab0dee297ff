// The whole program on a fast clock: a hundred readings a second, while real processes come and go on the GPUs.
import { spawn } from "node:child_process";
import { renameSync, writeFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { spawn as spawnInTerminal } from "@lydell/node-pty";
import { type Figure, median } from "./figure.ts";
import { movingGpus, rig, unsharedProgram, usage } from "./rig.ts";

/** 864 gives the 86,400 readings of the soak's thirty days. */
const SECONDS = Number(process.env.ENDURANCE_SECONDS ?? 180);
const CHANGE_MS = 100;

export async function benchEndurance(): Promise<Figure[]> {
  const gpus = movingGpus();
  const control = gpus.env.NVML_STANDIN_CONTROL!;
  const [node, ...args] = unsharedProgram();
  const env = { ...process.env, ...rig(gpus.env).env, LANG: "C.UTF-8" };
  const pty = spawnInTerminal(node!, [...args, "--interval", "10ms"], { name: "xterm", cols: 160, rows: 48, env });
  let frames = 0;
  pty.onData((data) => {
    frames += data.split("\x1b[?2026h").length - 1;
  });
  let peak = 0;
  // The kernel takes back unused pages of files, which would hide a leak in the whole.
  const anonymous: number[][] = [[], [], []];
  const start = performance.now();
  const thirdNow = () => Math.floor((3 * (performance.now() - start)) / (SECONDS * 1000));
  let pids: number[] = [];
  let changes = 0;
  for (let third = 0; third < 3; third = thirdNow()) {
    pids = [...pids.slice(-7), spawn("sleep", ["1"], { stdio: "ignore" }).pid!];
    const lists = pids.map((pid, gpu) => `gpu${gpu}.processes ${pid}:4000:C:50\n`).join("");
    // The stand-in reads its whole file at each change, so that is replaced and not added to.
    writeFileSync(`${control}.part`, `moving 1\ngpu0.throttle ${changes % 20 === 0 ? 4 : 0}\n${lists}`);
    renameSync(`${control}.part`, control);
    await delay(CHANGE_MS);
    if (++changes % 10 !== 0) continue;
    const { pssBytes, anonymousBytes } = usage(pty.pid);
    peak = Math.max(peak, pssBytes / 1e6);
    anonymous[third]!.push(anonymousBytes / 1e6);
  }
  pty.kill("SIGTERM");
  const thirds = anonymous.map(median);
  const detail = `${frames} large updates and ${changes} processes in ${SECONDS} s`;
  return [
    {
      name: "Peak memory (PSS) at 100 readings a second",
      value: peak,
      unit: "MB",
      target: { atMost: 130 },
      detail,
    },
    {
      name: "Growth of its anonymous memory from the second third of that time to the last",
      value: thirds[2]! - thirds[1]!,
      unit: "MB",
      target: { atMost: 2 },
      detail: `medians of ${thirds.map((third) => third.toFixed(1)).join(", ")} MB`,
    },
  ];
}
