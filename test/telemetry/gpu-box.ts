import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import type { Snapshot } from "../../src/core/reading.ts";
import { watchSampler } from "../../src/telemetry/feed.ts";
import type { SamplerOptions } from "../../src/telemetry/source.ts";
import { type Settings, type StandinOptions, standinNvml } from "../standins/nvml.ts";
import { scratch } from "../support/cli.ts";
import { until } from "../support/until.ts";

export const OPTIONS = { intervalMs: 50, sysroot: "/", diskPath: "/" };

/** Puts the stand-ins in the way of every sampler that this test starts. */
export function gpuBox(options: Omit<StandinOptions, "folder">, initial: Settings = {}) {
  const box = standinNvml({ ...options, folder: scratch() }, initial);
  for (const [name, value] of Object.entries(box.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return box;
}

export function watch(options: Partial<SamplerOptions> = {}) {
  const seen: Snapshot[] = [];
  const feed = watchSampler({ ...OPTIONS, ...options }, (snapshot) => seen.push(snapshot));
  onTestFinished(() => feed.stop());
  let cursor = 0;
  /** The next snapshot, after the one last returned, that passes. */
  const next = (passes: (snapshot: Snapshot) => unknown = () => true): Promise<Snapshot> =>
    until(
      () => `${passes}; the last was ${JSON.stringify({ ...seen.at(-1), host: null }).slice(-2500)}`,
      () => {
        while (cursor < seen.length) if (passes(seen[cursor++]!)) return seen[cursor - 1];
      },
    ) as Promise<Snapshot>;
  return { seen, next, stop: feed.stop };
}

/** A card at the address of stand-in GPU `index`. Gives the path of its runtime status. */
export function addPciCard(sysroot: string, index: number, driver: string | null, vendor = "0x10de"): string {
  const folder = join(sysroot, "sys/bus/pci/devices", `0000:${(0x1a + index).toString(16)}:00.0`);
  mkdirSync(join(folder, "power"), { recursive: true });
  const files = { vendor, device: "0x2330", class: "0x030200", "power/runtime_status": "active" };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), `${text}\n`);
  if (driver) symlinkSync(`../../drivers/${driver}`, join(folder, "driver"));
  return join(folder, "power/runtime_status");
}

/** Whether any live process is, or is in the group of, one of these. */
export function anyAlive(pids: number[]): boolean {
  const rows = execFileSync("ps", ["-axo", "pid=,pgid=,stat="], { encoding: "utf8" }).trim().split("\n");
  return rows
    .map((row) => row.trim().split(/\s+/))
    .some(
      ([pid, group, state]) => !state!.startsWith("Z") && (pids.includes(Number(pid)) || pids.includes(Number(group))),
    );
}
