import { viewOf } from "../bench/place/jobs.ts";
import type { MachineView } from "../bench/place/place.ts";
import { takeSnapshot } from "../telemetry/feed.ts";
import type { Settings } from "./settings.ts";

/** Where jobs run, which is here whatever machine --sysroot shows. */
export async function thisMachine({ sampler }: Settings, mode: "first" | "with-rates" = "first"): Promise<MachineView> {
  return viewOf(await takeSnapshot({ ...sampler, sysroot: "/" }, mode));
}
