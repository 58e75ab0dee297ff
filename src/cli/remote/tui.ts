import { plural } from "../../core/strings.ts";
import { tuneForIdling } from "../../system/v8-flags.ts";
import { findKeyboard, openFor } from "../commands/tui.ts";
import type { Fleet } from "./each-host.ts";

export async function tui(fleet: Fleet): Promise<number> {
  const { settings, output } = fleet;
  const keyboard = findKeyboard(settings);
  if (!keyboard) return (await import("./readings.ts")).snapshot(fleet);
  const opened = await openFor(keyboard, settings);
  tuneForIdling();
  const { RemoteServices } = await import("./remote-services.ts");
  const hosts = fleet.hosts.map((host) => new RemoteServices(fleet, host));
  const { startFleet } = await import("../../ui/fleet/start.ts");
  const { status } = await startFleet(hosts, opened);
  for (const { name, runs } of settings.readonly ? [] : hosts) {
    const count = runs.look().jobs.length;
    if (count > 0)
      output.remark(
        `${name}: ${plural(count, "job was", "jobs were")} unfinished. \`gpubench-tui queue --host ${name}\` lists what is left.`,
      );
  }
  process.exit(status);
}
