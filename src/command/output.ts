// Takes all that a command prints into its log.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, constants, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { CommandLog } from "../results/command-log.ts";

/** What it left running may keep the pipe open for good. */
const DRAIN_MS = 1000;

/** Node's own pipes are sockets, on which a script's `> /dev/stderr` fails. */
export function captureOutput(log: CommandLog, folder: string): { descriptor: number; drained(): Promise<unknown> } {
  const path = join(folder, `gpubench-${randomUUID()}.pipe`);
  execFileSync("mkfifo", ["-m", "600", path], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
  const reader = new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
  const descriptor = openSync(path, "w");
  rmSync(path);
  const closed = new Promise((resolve) => reader.on("data", (bytes: Buffer) => log.append(bytes)).on("close", resolve));
  return {
    descriptor,
    drained() {
      closeSync(descriptor);
      return Promise.race([closed, delay(DRAIN_MS)]);
    },
  };
}
