import { savedDevice } from "../../bench/place/preference.ts";
import { type EngineOffer, survey } from "../../bench/place/survey.ts";
import { deviceLabel } from "../../core/device.ts";
import { EXIT } from "../../core/errors.ts";
import { grouped } from "../../core/pairing.ts";
import { joined, known } from "../../core/strings.ts";
import { formatBytes } from "../../core/units.ts";
import { devicesLabel } from "../../text/command.ts";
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
  const likeness = ({ kind, name, memoryBytes, engines }: (typeof listed)[number]): string =>
    JSON.stringify([kind, name, memoryBytes, engines.map(offerRow)]);
  for (const alike of grouped(listed, likeness).values()) {
    const [{ kind, name, memoryBytes, engines }] = alike;
    const own = alike.map((device) => joined([kind === "gpu" && device.id, device.saved && "the saved default"]));
    const size = kind === "software" ? "GPU code on the CPU" : known(memoryBytes, formatBytes);
    const several = alike.length > 1;
    output.line(
      joined([
        `${devicesLabel({ device: alike[0], devices: alike })}: ${name}`,
        several ? size && `${size} each` : size,
        !several && own[0],
      ]),
    );
    output.table(["", "", "", ""], engines.map(offerRow), "  ");
    if (several)
      output.table(
        ["", ""],
        alike.map((device, at) => [deviceLabel(device), { text: own[at] ?? "", tone: "muted" }]),
        "  ",
      );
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
