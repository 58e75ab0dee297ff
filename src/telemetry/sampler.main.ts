// The sampler: reads the machine and its GPUs, so that the screen and the commands call no driver. It prints JSON Lines.

import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { dropImpossible } from "../core/impossible.ts";
import type { Notice, Server, Snapshot } from "../core/reading.ts";
import { allocationOf } from "../system/slurm.ts";
import { openHost } from "./host/host.ts";
import { openProcessTable } from "./processes/describe.ts";
import { narrowGpus, narrowHost } from "./sampler/allocation.ts";
import { explainMissingGpus, inContainer } from "./sampler/no-gpu.ts";
import { pciCards } from "./sampler/pci.ts";
import type { SamplerRequest } from "./sampler/protocol.ts";
import { openReservations } from "./sampler/reservations.ts";
import { openVendors } from "./sampler/sources.ts";
import { VENDORS } from "./sampler/vendors.ts";
import { type FoundServer, followServers } from "./servers/find.ts";

const INVENTORY_LIMIT_MS = 5000;

const request: SamplerRequest = JSON.parse(process.argv[2] ?? "");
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
  askServers ??= (await import("./servers/watch.ts")).watchServers(watched, request.intervalMs);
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

process.stdout.on("error", () => {
  vendors.close();
  process.exit(0);
});

if (request.withInventory) await Promise.race([hostSource.ready, delay(INVENTORY_LIMIT_MS)]);
for (let dueMs: number | undefined; ; ) {
  // A reader that has stopped misses readings; they are not kept for it.
  if (process.stdout.writableLength === 0) process.stdout.write(`${JSON.stringify(await sample())}\n`);
  const nowMs = performance.now();
  dueMs ??= nowMs;
  // Ticks stay on one grid, and those that were missed are skipped.
  const leastTicks = request.slowFile && existsSync(request.slowFile) ? 2 : 1;
  dueMs += request.intervalMs * Math.max(leastTicks, Math.ceil((nowMs - dueMs) / request.intervalMs));
  await delay(dueMs - nowMs);
}
