// What an open monitor costs, beside btop and nvitop: eight moving GPUs, 160×48, one frame a second, recording.
import { setTimeout as delay } from "node:timers/promises";
import { needExtra, REQUIRED } from "../support/extras.ts";
import { openTerminal } from "../support/terminal.ts";
import type { Figure } from "./figure.ts";
import { NVITOP_ENV } from "./peers.ts";
import { movingGpus, rig, unsharedProgram, usage } from "./rig.ts";

/** What it costs to start is left to `peers`. */
const START_SECONDS = 5;
/** V8 goes on compiling for a quarter of an hour. */
const SETTLE_SECONDS = Number(process.env.SETTLE_SECONDS ?? 80);
/** V8 compiles in bursts, which a shorter look may miss or be all about. */
const SECONDS = 120;

export async function benchFootprint(): Promise<Figure[]> {
  const gpus = movingGpus();
  gpus.set({ "all.processes": `${process.pid}:4000:C:50` });
  const { env, json } = rig({ ...gpus.env, ...NVITOP_ENV });
  // As on a machine that is in use, the queue's pane is full.
  await json("run", "matmul", "--quick", "--device", "cpu", "--repeat", "25");
  const commands = [
    unsharedProgram(),
    [
      "sh",
      "-c",
      'mkdir "$XDG_CONFIG_HOME/btop" && echo update_ms=1000 > "$XDG_CONFIG_HOME/btop/btop.conf" && exec btop',
    ],
    [needExtra(REQUIRED, "peers/bin/nvitop"), "--interval", "1"],
  ];
  const terminals = commands.map((command) => openTerminal({ env, command, columns: 160, rows: 48 }));
  await Promise.all(["H100", "cpu", "79.65GiB"].map((mark, at) => terminals[at]!.see(mark)));
  const read = () =>
    terminals.map((terminal) => ({ ...usage(terminal.pty.pid), bytes: Buffer.byteLength(terminal.raw()) }));
  // The kernel may take back pages that go unused, so memory is the most that is seen.
  const peaks = terminals.map(() => 0);
  await delay(START_SECONDS * 1000);
  const started = read();
  for (let second = START_SECONDS; second < SETTLE_SECONDS; second += 5) {
    await delay(5000);
    for (const [at, { pssBytes }] of read().entries()) peaks[at] = Math.max(peaks[at]!, pssBytes);
  }
  const before = read();
  await delay(SECONDS * 1000);
  const [ours, btop, nvitop] = read().map((after, at) => ({
    percent: (100 * (after.cpuSeconds - before[at]!.cpuSeconds)) / SECONDS,
    earlyPercent: (100 * (before[at]!.cpuSeconds - started[at]!.cpuSeconds)) / (SETTLE_SECONDS - START_SECONDS),
    bytes: (after.bytes - before[at]!.bytes) / SECONDS,
    megabytes: Math.max(peaks[at]!, after.pssBytes) / 1e6,
  }));
  if ((await json("usage")).coveredSeconds < SECONDS - 10) throw new Error("The screen did not record.");
  for (const terminal of terminals) terminal.close();
  const peers = (field: "percent" | "earlyPercent" | "bytes" | "megabytes", digits: number) =>
    `btop ${btop![field].toFixed(digits)}, nvitop ${nvitop![field].toFixed(digits)}`;
  return [
    {
      name: "CPU of all our processes, against btop",
      value: ours!.percent / btop!.percent,
      unit: "×",
      target: { atMost: 1 },
      detail: `% of a core: ours ${ours!.percent.toFixed(2)}, ${peers("percent", 2)}`,
    },
    {
      name: `The same from second ${START_SECONDS} to ${SETTLE_SECONDS}`,
      value: ours!.earlyPercent / btop!.earlyPercent,
      unit: "×",
      target: { atMost: 1 },
      detail: `% of a core: ours ${ours!.earlyPercent.toFixed(2)}, ${peers("earlyPercent", 2)}`,
    },
    {
      name: "Bytes to the terminal",
      value: ours!.bytes,
      unit: "a second",
      target: { atMost: 4000 },
      detail: peers("bytes", 0),
    },
    {
      name: "Peak memory (PSS) of all our processes",
      value: ours!.megabytes,
      unit: "MB",
      target: { atMost: 84 },
      detail: peers("megabytes", 0),
    },
  ];
}
