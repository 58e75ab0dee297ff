// A job that loads a server. It takes no card: the server has them, and may itself be a command in the queue.
import { cpuDevice, gpuDevice } from "../core/device.ts";
import { UserError } from "../core/errors.ts";
import type { Device, Job } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import type { RunRequest } from "../core/request.ts";
import type { Result } from "../core/result.ts";
import { isUrl } from "../core/server.ts";
import { isServerAt } from "../telemetry/servers/watch.ts";
import { findDevices } from "./place/devices.ts";
import type { Placement } from "./place/place.ts";

function cardsOf(url: string, snapshot: Snapshot | null): Device[] {
  const indexes = snapshot?.servers?.find((server) => isServerAt(url, server))?.gpuIndexes ?? [];
  return snapshot?.gpus.filter(({ index }) => indexes.includes(index)).map(gpuDevice) ?? [];
}

/** `--device` names the cards of a server that cannot be seen, as behind a proxy or a container's published port. */
export function placeOnServer(url: string, request: RunRequest, snapshot: Snapshot): Placement & Pick<Job, "devices"> {
  if (request.options.waitUntilFree) throw new UserError("--wait-free would wait for the server to end. Leave it out.");
  const named = request.devices.flatMap((name) =>
    ["auto", "server"].includes(name) ? [] : findDevices(name, snapshot),
  );
  const cards = cardsOf(url, snapshot).length > 0 ? [] : named.filter(({ kind }) => kind === "gpu");
  const server: Device = {
    ...cpuDevice(snapshot.host),
    id: "server",
    kind: "server",
    name: "OpenAI API",
    memoryBytes: null,
  };
  const device = cards[0] ?? server;
  return { device, devices: cards.length > 0 ? cards : [server], engine: "http", skipReason: null, warnings: [] };
}

/** The devices whose readings belong in a job's result. */
export function watchedDevices(job: Job, snapshot: Snapshot | null): Device[] {
  const cards = job.device.kind === "server" ? cardsOf(job.workload, snapshot) : [];
  return cards.length > 0 ? cards : job.devices;
}

/** A server's result is listed under its cards, and has the energy of them all. Our own process says nothing of it. */
export function asServed(result: Result, devices: Device[]): Result {
  const { serving, deviceTelemetry = [result], itemsPerSecond } = result;
  if (!isUrl(result.workload)) return result;
  const total = (of: "meanWatts" | "joules"): number | null =>
    deviceTelemetry.reduce((sum, { energy }) => sum + (energy?.[of] ?? Number.NaN), 0) || null;
  const [meanWatts, joules] = [total("meanWatts"), total("joules")];
  const tokensPerJoule = itemsPerSecond && meanWatts && joules ? itemsPerSecond / meanWatts : null;
  return {
    ...result,
    device: devices[0] ?? result.device,
    devices,
    memory: { peakProcessBytes: null, peakGpuBytes: null, gpuScope: null },
    energy: result.energy && meanWatts ? { ...result.energy, meanWatts, joules } : null,
    itemsPerJoule: tokensPerJoule ?? undefined,
    serving: serving && { ...serving, tokensPerJoule },
  };
}
