import { savedDevice } from "../../bench/place/preference.ts";
import { type EngineOffer, survey } from "../../bench/place/survey.ts";
import { deviceLabel } from "../../core/device.ts";
import { EXIT } from "../../core/errors.ts";
import { formatBytes } from "../../core/units.ts";
import { choiceFrom } from "../choice.ts";
import { type Cell, Output } from "../output.ts";
import { requireThisMachine, type Settings } from "../settings.ts";
import { thisMachine } from "../this-machine.ts";

function offerRow({ name, usable, support, versions, reason }: EngineOffer): Cell[] {
  const libraries = Object.entries(versions).map((entry) => entry.join(" "));
  return [
    name,
    { text: usable ? "ready" : "missing", tone: usable ? "good" : "warn" },
    support,
    reason ?? libraries.join(", "),
  ];
}

export async function devices(settings: Settings): Promise<number> {
  requireThisMachine(settings, "devices");
  const output = new Output(settings);
  const view = await thisMachine(settings);
  const { snapshot } = view;
  const { preferred } = choiceFrom({ device: [] }, process.env, snapshot);
  const saved = preferred.device === null ? undefined : savedDevice(preferred.device, snapshot);
  if (preferred.device !== null && !saved)
    output.warn(`The saved device ${preferred.device} is gone. \`gpubench-tui setup\` chooses again.`);
  const found = await survey(view);
  const listed = found.devices.map((device) => ({ ...device, saved: device.id === saved?.id }));
  if (settings.json) {
    output.json({ ...found, devices: listed, notices: snapshot.notices });
    return EXIT.done;
  }
  for (const device of listed) {
    const facts = [
      device.kind === "software" ? "GPU code on the CPU" : device.memoryBytes && formatBytes(device.memoryBytes),
      device.kind === "gpu" && device.id,
      device.saved && "the saved default",
    ];
    output.line([`${deviceLabel(device)}: ${device.name}`, ...facts].filter(Boolean).join(", "));
    output.table(["", "", "", ""], device.engines.map(offerRow), "  ");
    output.line();
  }
  if (found.otherEngines.length > 0) output.line("Not for this machine");
  output.table(
    ["", ""],
    found.otherEngines.map(({ name, reason }) => [name, reason]),
    "  ",
  );
  for (const { message, fix } of snapshot.notices) output.line(`${message} ${fix ?? ""}`.trim(), "muted");
  return EXIT.done;
}
