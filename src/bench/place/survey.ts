// Every device with every engine that is meant for it.
import { cpuDevice, gpuDevice, softwareDevice } from "../../core/device.ts";
import type { Device } from "../../core/job.ts";
import type { Engine } from "../../engines/engine.ts";
import { ENGINES } from "../../engines/list.ts";
import { rankedGpus, whyOffLimits } from "./devices.ts";
import type { MachineView } from "./place.ts";

export interface EngineOffer {
  name: string;
  /** It can compute on the device. */
  usable: boolean;
  support: "supported" | "experimental";
  versions: Record<string, string>;
  /** The cause and the fix, when it is not usable. */
  reason: string | null;
}

export type SurveyedDevice = Device & { engines: EngineOffer[] };

export interface Survey {
  /** The best first, and so are each one's engines. */
  devices: SurveyedDevice[];
  /** Those that are meant for no device here. */
  otherEngines: { name: string; reason: string }[];
}

async function offerOf(
  engine: Engine,
  device: Device,
  { snapshot, env, probe }: MachineView,
): Promise<EngineOffer & { as?: string }> {
  const experimental = engine.experimentalOn?.(device) || device.vendor === "amd" || device.vendor === "intel";
  const known = { name: engine.name, support: experimental ? "experimental" : "supported" } as const;
  const gpu = snapshot.gpus.find(({ id }) => id === device.id);
  const offLimits = gpu && whyOffLimits(gpu, snapshot, env);
  const availability = offLimits ? ({ usable: false, reason: offLimits } as const) : await probe(engine, device);
  if (!availability.usable) return { ...known, usable: false, versions: {}, reason: availability.reason };
  const reason = availability.cannotCompute ? `It can only time copies. ${availability.cannotCompute}` : null;
  return { ...known, usable: reason === null, versions: availability.versions ?? {}, reason, as: availability.name };
}

export async function survey(view: MachineView): Promise<Survey> {
  const { snapshot } = view;
  const all = [...rankedGpus(snapshot).map(gpuDevice), cpuDevice(snapshot.host), softwareDevice("", snapshot.host)];
  const surveyed = await Promise.all(
    all.map(async (device) => {
      const suited = ENGINES.filter((engine) => engine.suits(device));
      const offers = await Promise.all(suited.map((engine) => offerOf(engine, device, view)));
      const name = device.name || (offers.find((offer) => offer.as)?.as ?? "");
      return { ...device, name, engines: offers.map(({ as, ...offer }) => offer) };
    }),
  );
  // Unlike a card, a software adapter exists only if an engine finds it.
  const devices = surveyed.filter(({ kind, engines }) => kind !== "software" || engines.some(({ usable }) => usable));
  const otherEngines = ENGINES.filter((engine) => !devices.some(engine.suits)).map(({ name, suitsWhat }) => ({
    name,
    reason: `It runs on ${suitsWhat}, and none was found. Use it on a machine that has one.`,
  }));
  return { devices, otherEngines };
}
