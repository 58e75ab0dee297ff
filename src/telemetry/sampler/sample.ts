// One snapshot of the machine, from all its sources.

import { dropImpossible } from "../../core/impossible.ts";
import type { Notice, Server, Snapshot } from "../../core/reading.ts";
import { allocationOf } from "../../system/slurm.ts";
import { openHost } from "../host/host.ts";
import { openProcessTable } from "../processes/describe.ts";
import { type FoundServer, followServers } from "../servers/find.ts";
import { narrowGpus, narrowHost } from "./allocation.ts";
import { explainMissingGpus, inContainer } from "./no-gpu.ts";
import { pciCards } from "./pci.ts";
import type { SamplerRequest } from "./protocol.ts";
import { openReservations } from "./reservations.ts";
import { openVendors } from "./sources.ts";
import { VENDORS } from "./vendors.ts";

export interface Sampler {
  sample(): Promise<Snapshot>;
  close(): void;
}

export async function openSampler(request: SamplerRequest): Promise<Sampler> {
  const hostSource = openHost(request);
  const processTable = openProcessTable(request);
  const markReserved = request.sysroot === "/" ? openReservations() : null;
  const allocation = request.sysroot === "/" ? allocationOf(process.env) : null;
  const cards = (allocation && pciCards(request.sysroot)) ?? [];
  // A driver that is kept from all its cards reports a fault, and there is none.
  const vendors = await openVendors(allocation?.gpus.length === 0 ? [] : VENDORS, request);
  const findServers = followServers(request.sysroot);
  let askServers: ((found: FoundServer[]) => Server[]) | undefined;
  let missing: { gpuCount: number; notices: Notice[] } | undefined;

  /** Most machines have no server, and do not load the code that asks one. */
  async function serversOf(found: FoundServer[]): Promise<Server[]> {
    const watched = request.servers ?? (request.stateDir && { urls: [], stateDir: request.stateDir });
    if (!watched || found.length + watched.urls.length === 0) return found.map(({ sleeps, ...server }) => server);
    askServers ??= (await import("../servers/watch.ts")).watchServers(watched, request.intervalMs);
    return askServers(found);
  }

  async function sample(): Promise<Snapshot> {
    const reading = await vendors.read();
    const { gpus, notices, power } = allocation ? narrowGpus(reading, allocation, cards) : reading;
    const time = new Date().toISOString();
    processTable.describe(gpus);
    markReserved?.(gpus);
    const servers = await serversOf(findServers(gpus));
    const machine = await hostSource.read();
    const host = allocation ? narrowHost(machine, allocation) : machine;
    // A fault already says why cards are missing.
    if (!allocation && request.avoid === undefined && notices.every((notice) => notice.kind === "info")) {
      if (missing?.gpuCount !== gpus.length) {
        missing = { gpuCount: gpus.length, notices: explainMissingGpus(request.sysroot, gpus, inContainer()) };
      }
      notices.push(...missing.notices);
    }
    return dropImpossible({
      schema: 1,
      time,
      stale: false,
      host: power ? { ...host, power } : host,
      gpus,
      servers,
      notices,
    });
  }

  if (request.withInventory) await hostSource.ready;
  return { sample, close: () => vendors.close() };
}
