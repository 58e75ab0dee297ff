import { basename } from "node:path";
import type { Gpu, GpuProcess } from "../../core/reading.ts";
import { MIB } from "../../core/units.ts";
import { unknownProcess } from "../../core/unknown.ts";
import { readLink, readText } from "../kernel-files.ts";
import { boundedPercent } from "../rates.ts";
import { type DrmClient, type EngineTime, parseFdinfo } from "./fdinfo.ts";
import { type Holder, openHolders } from "./holders.ts";

const COMPUTE_ENGINE = /^(compute|ccs)$/;
const GRAPHICS_ENGINE = /^(gfx|render|rcs)$/;

/** ROCm opens every card, and the driver sets aside some pages for each opening. */
const OPENING_BYTES = { device: MIB, system: 8 * MIB };

function isOnlyOpen({ deviceBytes, systemBytes, engines }: DrmClient): boolean {
  const holdsNothing =
    deviceBytes !== null && deviceBytes < OPENING_BYTES.device && (systemBytes ?? 0) < OPENING_BYTES.system;
  return holdsNothing && [...engines.values()].every(({ busy }) => busy === 0);
}

/** The share of each kind of engine that a client used. Lifts `now` to `before` where a counter dipped. */
function engineShares(
  before: Map<string, EngineTime>,
  now: Map<string, EngineTime>,
  elapsedMs: number,
): [string, number][] {
  return [...now].flatMap(([name, time]): [string, number][] => {
    // amdgpu leaves an engine out until its first use.
    const last = before.get(name) ?? { busy: 0, totalCycles: null };
    time.busy = Math.max(time.busy, last.busy);
    const span =
      time.totalCycles === null ? elapsedMs * 1e6 : time.totalCycles - (last.totalCycles ?? time.totalCycles);
    return span > 0 ? [[name, (time.busy - last.busy) / span / time.capacity]] : [];
  });
}

function processOf(holder: Holder, gpu: Gpu, clients: DrmClient[], shares: [string, number][]): GpuProcess {
  const sizes = clients
    .flatMap(({ deviceBytes, systemBytes }) => [deviceBytes ?? [], (gpu.memoryShared ? systemBytes : null) ?? []])
    .flat();
  const byEngine = new Map<string, number>();
  for (const [name, share] of shares) byEngine.set(name, (byEngine.get(name) ?? 0) + share);
  const used = (engine: RegExp): boolean =>
    clients.some(({ engines }) => [...engines].some(([name, { busy }]) => busy > 0 && engine.test(name)));
  const rocm = holder.usesRocm && gpu.vendor === "amd";
  const [compute, graphics] = [rocm || used(COMPUTE_ENGINE), used(GRAPHICS_ENGINE)];
  return {
    ...unknownProcess(holder.pid),
    memoryBytes: sizes.length > 0 ? sizes.reduce((sum, bytes) => sum + bytes) : null,
    kind: compute ? (graphics ? "both" : "compute") : graphics ? "graphics" : null,
    utilizationPercent: rocm || byEngine.size === 0 ? null : boundedPercent(Math.max(...byEngine.values()), 1),
  };
}

/**
 * Lists the processes of the given GPUs from DRM fdinfo. `mayRead` is asked about each device node,
 * because reading a descriptor's fdinfo wakes its card.
 */
export function openClients(
  sysroot: string,
): (gpus: Gpu[], mayRead: (node: string | null) => boolean, nowMs: number) => void {
  const holdersAt = openHolders(sysroot);
  let before = { clients: new Map<string, DrmClient>(), atMs: 0 };

  return (gpus, mayRead, nowMs) => {
    const seen = new Map<string, DrmClient>();
    for (const gpu of gpus) gpu.processes = [];
    for (const holder of holdersAt(nowMs)) {
      const own: DrmClient[] = [];
      for (const { infoPath, linkPath, target } of holder.descriptors) {
        // The number may have been closed and given to another file since the last look.
        if (!mayRead(target && basename(target)) || (target && readLink(linkPath) !== target)) continue;
        const client = parseFdinfo(readText(infoPath) ?? "");
        if (!client || seen.has(keyOf(client))) continue;
        seen.set(keyOf(client), client);
        own.push(client);
      }
      for (const gpu of gpus) {
        const clients = own.filter((client) => client.pciAddress === gpu.pciAddress);
        const shares = clients.flatMap((client) => {
          const last = before.clients.get(keyOf(client));
          return last ? engineShares(last.engines, client.engines, nowMs - before.atMs) : [];
        });
        if (!clients.every(isOnlyOpen)) gpu.processes?.push(processOf(holder, gpu, clients, shares));
      }
    }
    before = { clients: seen, atMs: nowMs };
  };
}

const keyOf = (client: DrmClient): string => `${client.pciAddress} ${client.id}`;
