import { viewOf } from "../bench/place/jobs.ts";
import type { MachineView } from "../bench/place/place.ts";
import { type SnapshotOptions, takeSnapshot } from "../telemetry/feed.ts";
import { Output } from "./output.ts";
import type { Settings } from "./settings.ts";

/** Where jobs run, which is here whatever machine --sysroot shows. A driver that is slow to start is waited for. */
export async function thisMachine(
  settings: Settings,
  mode: "first" | "with-rates" = "first",
  options: SnapshotOptions = {},
): Promise<MachineView> {
  const onSlowDriver = (message: string): void => new Output(settings).warn(message);
  return viewOf(await takeSnapshot({ ...settings.sampler, sysroot: "/" }, mode, { onSlowDriver, ...options }));
}
