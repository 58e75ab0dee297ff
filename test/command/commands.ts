import { chmodSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext } from "vitest";
import type { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { until } from "../support/until.ts";

export const IDLE = { "all.util": 0, "all.usedMib": 0 };

/** In a container, a process is believed to be the driver's PID only if it has a real GPU open. */
export function needHostPids(context: TestContext) {
  if (readlinkSync("/proc/self/ns/pid") !== "pid:[4026531836]") context.skip("this is not the host's PID namespace");
}

/** Says which GPUs it has, and runs until the test makes this file. */
export const holding = (name: string) =>
  `echo "has $CUDA_VISIBLE_DEVICES. pid $$"; until [ -e ${name} ]; do sleep 0.1; done`;

/** Shell scripts as queued commands, in a folder of their own. */
export function commands<Box extends ReturnType<typeof box>>(machine: Box) {
  const folder = scratch();
  chmodSync(folder, 0o777);
  const queue = async (...args: string[]): Promise<string> => {
    const { stdout, stderr, status } = await machine.cli("queue", "add", "--cwd", folder, ...args);
    expect(status, stderr).toBe(0);
    return stdout.trim();
  };
  const log = async (id: string) => (await machine.cli("queue", "log", id)).stdout;
  const entry = async (id: string) => (await machine.json("queue")).jobs.find((job) => job.id === id);
  const result = async (id: string) => (await machine.json("show", id)).results[0];
  return {
    ...{ ...machine, folder, queue, log, entry, result },
    add: (script: string, ...options: string[]) => queue(...options, "--", "sh", "-c", script),
    printed: (id: string, text: RegExp) => until(`${text} from ${id}`, async () => text.exec(await log(id))),
    heldBy: (id: string, why: RegExp) =>
      until(`${id} to wait for ${why}`, async () => why.test((await entry(id)).heldBy)),
    ended: (id: string) => until(`the end of ${id}`, async () => !(await entry(id)) && result(id)),
    event: (kind: string) =>
      until(kind, async () => (await machine.json("events")).events.find((each) => each.kind === kind)),
    release: (name: string) => writeFileSync(join(folder, name), ""),
    /** SIGKILL for each of our processes that runs one of these programs. */
    kill(...programs: string[]) {
      for (const { pid, program } of machine.processes()) if (programs.includes(program)) process.kill(pid, "SIGKILL");
    },
  };
}
