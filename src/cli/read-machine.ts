import type { Snapshot } from "../core/reading.ts";
import { type SnapshotOptions, takeSnapshot } from "../telemetry/feed.ts";
import { Output } from "./output.ts";
import type { Settings } from "./settings.ts";

/** Where jobs run, which is here whatever machine --sysroot shows. A driver that is slow to start is waited for. */
export function readMachine(
  settings: Settings,
  mode: "first" | "with-rates",
  options: SnapshotOptions,
): Promise<Snapshot> {
  const onSlowDriver = (message: string): void => new Output(settings).warn(message);
  return takeSnapshot({ ...settings.sampler, sysroot: "/" }, mode, { onSlowDriver, ...options });
}
