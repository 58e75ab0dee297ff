// The sampler: reads the machine and its GPUs, so that the screen and the commands call no driver. It prints JSON Lines.

import { existsSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { findNvml } from "./nvidia/locate.ts";
import { REQUEST_FD, type SamplerRequest } from "./sampler/protocol.ts";
import { openSampler } from "./sampler/sample.ts";

/** One that was started ahead of its request loads its code meanwhile, and calls no driver. */
async function lateRequest(): Promise<string> {
  if (findNvml()) await import("./nvidia/nvml-source.ts").catch(() => {});
  return readFileSync(REQUEST_FD, "utf8");
}

async function main(): Promise<void> {
  const request: SamplerRequest = JSON.parse(process.argv[2] ?? (await lateRequest()));
  const sampler = await openSampler(request);
  process.stdout.on("error", () => {
    sampler.close();
    process.exit(0);
  });
  for (let dueMs: number | undefined; ; ) {
    // A reader that has stopped misses readings; they are not kept for it.
    if (process.stdout.writableLength === 0) process.stdout.write(`${JSON.stringify(await sampler.sample())}\n`);
    const nowMs = performance.now();
    dueMs ??= nowMs;
    // Ticks stay on one grid, and those that were missed are skipped.
    const leastTicks = request.slowFile && existsSync(request.slowFile) ? 2 : 1;
    dueMs += request.intervalMs * Math.max(leastTicks, Math.ceil((nowMs - dueMs) / request.intervalMs));
    await delay(dueMs - nowMs);
  }
}

void main();
