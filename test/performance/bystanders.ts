// What our other processes take from a job while it is timed. CPU time shows this where the noise of results hides it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { BIN } from "../support/paths.ts";
import { openTerminal } from "../support/terminal.ts";
import { until } from "../support/until.ts";
import type { Figure } from "./figure.ts";
import { movingGpus, rig, usage } from "./rig.ts";

const SECONDS = 30;

export async function benchBystanders(): Promise<Figure[]> {
  const { env, json } = rig();
  const tui = openTerminal({ env: { ...env, ...movingGpus().env }, columns: 160, rows: 48 });
  await tui.see("H100");
  const args = ["run", "matmul", "--device", "cpu", "--set", "size=2048", "--duration", "10m"];
  const command = spawn(process.execPath, [BIN, ...args], { env: { ...process.env, ...env }, stdio: "ignore" });
  const job = await until("a job that measures", async () =>
    (await json("queue")).jobs.find(({ progress }) => progress?.phase === "measuring"),
  );
  // The runner is the command's child, and the job is the runner's.
  const read = () => [usage(tui.pty.pid).cpuSeconds, usage(command.pid!).cpuSeconds - usage(job.pid).cpuSeconds];
  const before = read();
  await delay(SECONDS * 1000);
  const [screen, others] = read().map((seconds, at) => (100 * (seconds - before[at]!)) / SECONDS);
  tui.close();
  command.kill("SIGINT");
  await once(command, "exit");
  const shared = { unit: "% of a core", detail: `the first ${SECONDS} s of a matmul on every core` };
  return [
    { name: "CPU of a screen that has just opened, while a job measures", value: screen!, ...shared },
    { name: "CPU of the runner, its sampler and the `run` command meanwhile", value: others!, ...shared },
  ];
}
