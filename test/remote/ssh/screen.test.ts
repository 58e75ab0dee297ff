import { expect, onTestFinished, test } from "vitest";
import { standinNvml } from "../../standins/nvml.ts";
import { cli, scratch } from "../../support/cli.ts";
import { need } from "../../support/extras.ts";
import { HOUR, madeUpReading, recordPast } from "../../support/recorded.ts";
import { KEY, openTerminal } from "../../support/terminal.ts";
import { machines } from "./sshd.ts";

test("the screen groups devices by host, and its keys act on the selected one", async (context) => {
  const gpus = standinNvml({ header: need(context, "nvmlHeader"), folder: scratch() });
  gpus.set({ "all.processes": `${process.pid}:4000:C:50` });
  const { flags, env, hosts } = await machines(context, {
    small: {},
    mute: { fault: "silent" },
    asks: { fault: "password" },
    big: { env: gpus.env },
  });
  const terminal = openTerminal({ args: flags, env, columns: 140, rows: 44 });
  onTestFinished(terminal.close);
  await terminal.see(/small +0 GPUs.*\n.*CPU.*\n.*mute .*\n.*asks +It asks for a password.*\n.*big +8 GPUs.*\n.*H100/);

  terminal.press("r");
  await terminal.see(/small +0 GPUs, 1 job/);
  terminal.press("x");
  await terminal.see("small: Stopping matmul");
  await terminal.see(/matmul.*stopped/);
  terminal.press("h");
  await terminal.see(/History of small[\s\S]*matmul/);
  terminal.press("h");
  await terminal.see("Queue of small");
  terminal.press("a");
  await terminal.see("Enter runs");
  terminal.press(KEY.escape);
  await terminal.see("Queue of small");

  terminal.press("jjr");
  await terminal.see("asks: It asks for a password");
  terminal.press(KEY.end);
  await terminal.see("Queue of big");
  expect(terminal.text()).not.toContain("stopped");
  terminal.press(`${KEY.tab}${KEY.tab}t`);
  await terminal.see("on another machine");
  expect([hosts.small.connections, hosts.big.connections]).toEqual([1, 1]);

  hosts.big.far.fault = "down";
  hosts.big.cut();
  await terminal.see(/big +No link.*\n.*H100.*stale/);
  hosts.big.far.fault = undefined;
  await terminal.see(/big +8 GPUs/);
  terminal.press("q");
  expect((await terminal.exit()).exitCode).toBe(0);
});

test("a host's recording answers usage and events, and fills the screen", async (context) => {
  const stateDir = scratch();
  const gpus = standinNvml({ header: need(context, "nvmlHeader"), folder: scratch() }, { count: 1 });
  recordPast(stateDir, Date.now() - HOUR, Date.now(), 5000, (ms) =>
    madeUpReading(ms, [{ utilizationPercent: 100, throttleReasons: ["hw-thermal"] }]),
  );
  const { flags, env } = await machines(context, { far: { env: { ...gpus.env, GPUBENCH_TUI_STATE_DIR: stateDir } } });
  const json = async (command: string) => JSON.parse((await cli([command, "--json", ...flags], env)).stdout);
  expect(await json("usage")).toMatchObject({
    coveredSeconds: 3600,
    gpus: [{ host: "far", meanUtilizationPercent: 100, throttledSeconds: 3600 }],
  });
  expect((await json("events")).events).toMatchObject([{ host: "far", kind: "throttling-started", gpuIndex: 0 }]);
  const terminal = openTerminal({ args: flags, env, columns: 140, rows: 44 });
  onTestFinished(terminal.close);
  await terminal.see(/H100.* ▇{10}/);
  await terminal.see("GPU 0: too hot");
  terminal.press("u");
  await terminal.see("1h00m of 1d00h is covered");
});
