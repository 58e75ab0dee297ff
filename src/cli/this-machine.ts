import { viewOf } from "../bench/place/jobs.ts";
import type { MachineView } from "../bench/place/place.ts";
import type { SnapshotOptions } from "../telemetry/feed.ts";
import { readMachine } from "./read-machine.ts";
import type { Settings } from "./settings.ts";

export async function thisMachine(
  settings: Settings,
  mode: "first" | "with-rates" = "first",
  options: SnapshotOptions = {},
): Promise<MachineView> {
  return viewOf(await readMachine(settings, mode, options));
}
