// Every device with every engine that is meant for it.
import { cpuDevice, gpuDevice, softwareDevice } from "../../core/device.ts";
import type { Device } from "../../core/job.ts";
import type { Engine } from "../../engines/engine.ts";
import { ENGINES } from "../../engines/list.ts";
import { rankedGpus, whyOffLimits } from "./devices.ts";
import type { Site } from "./place.ts";

export interface Offer {
  name: string;
  /** It can compute on the device. */
  usable: boolean;
  support: "supported" | "experimental";
  versions: Record<string, string>;
  /** The cause and the fix, when it is not usable. */
  reason: string | null;
}

export type SurveyedDevice = Device & { engines: Offer[] };

export interface Survey {
  /** The best first, and so are each one's engines. */
  devices: SurveyedDevice[];
  /** Those that are meant for no device here. */
  otherEngines: { name: string; reason: string }[];
}

async function offerOf(
  engine: Engine,
  device: Device,
  { snapshot, env, probe }: Site,
): Promise<Offer & { as?: string }> {
  const experimental = engine.experimentalOn?.(device) || device.vendor === "amd" || device.vendor === "intel";
  const known = { name: engine.name, support: experimental ? "experimental" : "supported" } as const;
  const gpu = snapshot.gpus.find(({ id }) => id === device.id);
  const offLimits = gpu && whyOffLimits(gpu, snapshot, env);
  const reach = offLimits ? ({ usable: false, reason: offLimits } as const) : await probe(engine, device);
  if (!reach.usable) return { ...known, usable: false, versions: {}, reason: reach.reason };
  const reason = reach.cannotCompute ? `It can only time copies. ${reach.cannotCompute}` : null;
  return { ...known, usable: reason === null, versions: reach.versions ?? {}, reason, as: reach.name };
}

export async function survey(site: Site): Promise<Survey> {
  const { snapshot } = site;
  const all = [...rankedGpus(snapshot).map(gpuDevice), cpuDevice(snapshot.host), softwareDevice("", snapshot.host)];
  const surveyed = await Promise.all(
    all.map(async (device) => {
      const suited = ENGINES.filter((engine) => engine.suits(device));
      const offers = await Promise.all(suited.map((engine) => offerOf(engine, device, site)));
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
