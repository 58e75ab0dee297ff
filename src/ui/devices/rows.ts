// A row of the device list: what `snapshot` prints, and what only a screen that has been watching knows.

import { failedCheck } from "../../core/failed-check.ts";
import { isWork } from "../../core/in-use.ts";
import { plus } from "../../core/nullable-math.ts";
import type { Gpu, Host, Server } from "../../core/reading.ts";
import { joined, known } from "../../core/strings.ts";
import { DAY_MS, formatRate, HOUR_MS, MINUTE_MS } from "../../core/units.ts";
import { coreCount, type DeviceRow, gpuRow, hostRow, servedRow } from "../../text/device-row.ts";
import { programOf } from "../../text/program.ts";
import { serverName } from "../../text/server.ts";
import { stuckMsOn } from "../../text/why.ts";
import { commandOn } from "../jobs/model.ts";
import type { State } from "../state/state.ts";

const UNITS = [
  ["d", DAY_MS],
  ["h", HOUR_MS],
  ["m", MINUTE_MS],
] as const;

/** Among several hosts, each has its own. */
export type Watched = Pick<State, "history" | "occupancy" | "checks" | "queue">;

export interface Row extends DeviceRow {
  /** Absent in the CPU's row and in a host's heading. */
  gpu?: Gpu;
  /** Whose history its sparkline is drawn from. */
  source?: { watched: Watched; id: string };
  /** These are the last readings that came, and more are overdue. */
  stale: boolean;
  /** Who has the GPU, and with what. The parts that fit are shown. */
  usedBy: string[];
  /** What the host's disks and network are doing. */
  traffic?: string[];
}

/** The one with the most memory, and how many others there are. */
function usedBy({ id, processes, reservedBy }: Gpu, { queue }: Watched, server?: Server): string[] {
  const working = processes?.filter(isWork) ?? [];
  if (server && working.length <= 1) return [working[0]?.user ?? [], serverName(server)].flat();
  const command = commandOn(queue, id);
  const own = command && (command.name ?? command.workload);
  if (working.length === 0) return own ? [own] : (reservedBy ?? []);
  if (own && working.every(({ queuedJob }) => queuedJob === command.id)) return [own];
  const largest = working.reduce((most, each) => ((each.memoryBytes ?? 0) > (most.memoryBytes ?? 0) ? each : most));
  const program = programOf(largest).name || `PID ${largest.pid}`;
  return [largest.user, joined([program, working.length > 1 && `+${working.length - 1}`], " ")].filter(
    (part) => part !== null,
  );
}

/** `6h` or `45s`: it need not change every second. */
export function roughly(ms: number): string {
  const [unit, unitMs] = UNITS.find(([, each]) => ms >= each) ?? ["s", 1000];
  return `${Math.floor(ms / unitMs)}${unit}`;
}

function stateOf(gpu: Gpu, said: DeviceRow["state"], { occupancy, checks, queue }: Watched): DeviceRow["state"] {
  if (said.tone === "bad" || gpu.status !== "ok") return said;
  const stuckMs = stuckMsOn(queue, gpu.id);
  if (stuckMs !== null) return { words: `stuck ${roughly(stuckMs)}`, tone: "bad" };
  if (failedCheck(checks, gpu.id)) return { words: "failed check", tone: "bad" };
  // Limits on the clocks say nothing of a card that does no work, but that it needs a reset does.
  if (said.tone === "warn" && gpuRow({ ...gpu, throttleReasons: null }).state.tone === "warn") return said;
  const use = occupancy.gpus.get(gpu.id);
  if (use?.state === "held") return { words: `held, idle ${roughly(occupancy.timeMs - use.sinceMs)}`, tone: "warn" };
  if (use?.state !== "free") return said;
  return commandOn(queue, gpu.id) || gpu.reservedBy ? { words: "reserved" } : { words: "free", tone: "good" };
}

/** `H100` for `H100 80GB HBM3`, and `RTX 4090` as it is. */
function modelOf(name: string): string {
  return (
    /^(?:Tesla |AMD (?:Instinct |Radeon )?)?(.*?\d\S*?(?: (?:Ti|SUPER|XTX?|Ada|Max|Pro|Ultra))*)(?:[ -]|$)/.exec(
      name,
    )?.[1] ?? name
  );
}

export function rowOfGpu(gpu: Gpu, watched: Watched, brief: boolean, server?: Server): Row {
  const row = servedRow(gpu, brief ? undefined : server);
  // Spreading an object and then adding to it takes V8's slow path, eight times a frame.
  return Object.assign(row, {
    name: brief ? modelOf(row.name) : row.name,
    state: stateOf(gpu, row.state, watched),
    gpu,
    stale: gpu.status === "stale",
    source: { watched, id: gpu.id },
    usedBy: usedBy(gpu, watched, server),
  });
}

export function rowOfHost(host: Host, stale: boolean, watched: Watched, brief: boolean): Row {
  const row = hostRow(host, stale);
  const rate = (label: string, oneWay: number | null, otherWay: number | null): string | null =>
    known(plus(oneWay, otherWay), (sum) => `${label} ${formatRate(sum, "B/s")}`);
  return {
    ...row,
    name: (brief && known(coreCount(host), (count) => `×${count}`)) || row.name,
    stale,
    source: { watched, id: "cpu" },
    usedBy: [],
    traffic: [
      rate("disk", host.diskReadBytesPerSecond, host.diskWriteBytesPerSecond),
      rate("net", host.networkRxBytesPerSecond, host.networkTxBytesPerSecond),
    ].filter((part) => part !== null),
  };
}
