// The rows of `nvidia-smi --query-gpu` and `--query-compute-apps`. Splitting lines into cells is the caller's job.
import type { Gpu, GpuProcess } from "../../core/reading.ts";
import { MIB } from "../../core/units.ts";
import { UNKNOWN_DETAILS, unknownGpu, unknownProcess } from "../../core/unknown.ts";
import {
  applySharedMemory,
  fabric,
  flag,
  isErrorText,
  isLostText,
  markLost,
  pciAddress,
  pciId,
  performanceState,
  quantity,
  recoveryAction,
  THROTTLE_REASONS,
  throttleReasons,
  times,
  unlessEmpty,
  words,
} from "./values.ts";

type Cells = readonly string[];
type Fill = (gpu: Gpu, cells: Cells) => void;
type NumberKey = { [K in keyof Gpu]-?: number | null extends Gpu[K] ? K : never }[keyof Gpu];

/**
 * Readers for the rows under one header. A row of another width than the header's gives null. Pass `ended: false` for
 * a line without a line end: its last cell may have been cut, and counts only if it ends in its unit.
 */
export interface SmiColumns {
  /** Milliseconds since the epoch. nvidia-smi writes no zone, so this machine's is assumed. */
  timeMs(cells: Cells): number | null;
  /** What tells this row's card from the others (its index, UUID or address), if any column does. */
  cardKey(cells: Cells): string | null;
  /** `position` is the index to give when there is no such column. Null under a compute-apps header. */
  gpu(cells: Cells, position: number, ended?: boolean): Gpu | null;
  /** A process, and its card with only the identity filled in. Null under a query-gpu header. */
  process(cells: Cells, position: number, ended?: boolean): { gpu: Gpu; process: GpuProcess } | null;
}

const ALIASES: Record<string, string> = {
  gpu_name: "name",
  gpu_uuid: "uuid",
  gpu_bus_id: "pci.bus_id",
  used_gpu_memory: "used_memory",
  "clocks.current.graphics": "clocks.gr",
  "clocks.current.sm": "clocks.sm",
  "clocks.current.memory": "clocks.mem",
  "clocks.max.graphics": "clocks.max.gr",
  gpu_serial: "serial",
  "clocks.max.mem": "clocks.max.memory",
  "retired_pages.single_bit_ecc.count": "retired_pages.sbe",
  "retired_pages.double_bit.count": "retired_pages.dbe",
  "remapped_rows.sbe": "remapped_rows.correctable",
  "remapped_rows.dbe": "remapped_rows.uncorrectable",
  "gpu.power.draw.average": "power.draw.average",
  "gpu.power.draw.instant": "power.draw.instant",
  "gpu.power.requested_limit": "power.limit",
  "gpu.power.current_limit": "enforced.power.limit",
  "gpu.power.default_limit": "power.default_limit",
};

/** A reading, its unit, and the columns that can give it, best first. */
const NUMBERS: readonly (readonly [NumberKey, string, ...string[]])[] = [
  ["utilizationPercent", "%", "utilization.gpu"],
  ["memoryBusyPercent", "%", "utilization.memory"],
  ["encoderPercent", "%", "utilization.encoder"],
  ["decoderPercent", "%", "utilization.decoder"],
  ["memoryUsedBytes", "MiB", "memory.used"],
  ["memoryTotalBytes", "MiB", "memory.total"],
  ["memoryReservedBytes", "MiB", "memory.reserved"],
  ["temperatureCelsius", "C", "temperature.gpu"],
  ["memoryTemperatureCelsius", "C", "temperature.memory"],
  ["powerWatts", "W", "power.draw", "power.draw.average", "power.draw.instant"],
  ["powerLimitWatts", "W", "enforced.power.limit", "power.limit"],
  ["powerDefaultLimitWatts", "W", "power.default_limit"],
  ["clockMhz", "MHz", "clocks.sm", "clocks.gr"],
  ["maxClockMhz", "MHz", "clocks.max.sm", "clocks.max.gr"],
  ["memoryClockMhz", "MHz", "clocks.mem"],
  ["fanPercent", "%", "fan.speed"],
];

/** The columns that no healthy card answers with an error. */
const VITAL = [
  ["utilization.gpu", "utilisation"],
  ["memory.used", "memory"],
  ["temperature.gpu", "temperature"],
  ["power.draw", "power"],
  ["clocks.sm", "clocks"],
  ["ecc.", "ECC counts"],
  ["remapped_rows.", "remapped rows"],
] as const;

const inforomValid = (text: string | null): boolean | null =>
  /corrupt|invalid/i.test(text ?? "") ? false : /^valid$/i.test(text ?? "") || null;

function fieldName(headerCell: string): string {
  const name = (headerCell.split("[", 1)[0] ?? "").trim().replace("clocks_event_reasons", "clocks_throttle_reasons");
  return Object.hasOwn(ALIASES, name) ? (ALIASES[name] ?? name) : name;
}

const TIME = /^(\d{4})[/-](\d\d?)[/-](\d\d?)[ T](\d\d?):(\d\d):(\d\d(?:\.\d{3})?)$/;

function localTimeMs(text: string | null): number | null {
  const [, year, month, day, hour, minute, second] = TIME.exec(text ?? "") ?? [];
  if (second === undefined) return null;
  const date = new Date(Number(year), Number(month) - 1, Number(day), Number(hour), Number(minute));
  const real = date.getMonth() === Number(month) - 1 && date.getDate() === Number(day) && Number(second) < 61;
  return real ? date.getTime() + Math.round(Number(second) * 1000) : null;
}

/** A step for each reading that the header has, so that a row costs only as much as its own columns. */
function compile(names: Cells, cell: (cells: Cells, name: string) => string | null): Fill[] {
  const fills: Fill[] = [];
  for (const [key, unit, ...sources] of NUMBERS) {
    for (const at of sources.map((name) => names.indexOf(name)).filter((found) => found >= 0)) {
      const factor = unit === "MiB" ? MIB : 1;
      fills.push((gpu, cells) => {
        gpu[key] ??= times(quantity(cells[at]?.trim(), unit), factor);
      });
    }
  }
  const count = (cells: Cells, name: string): number | null => quantity(cell(cells, name));
  const when = <K extends keyof Gpu>(prefix: string, key: K, read: (cells: Cells) => Gpu[K]): void => {
    if (!names.some((name) => name.startsWith(prefix))) return;
    fills.push((gpu, cells) => {
      gpu[key] ??= read(cells);
    });
  };
  when("name", "name", (cells) => words(cell(cells, "name")));
  for (const name of ["driver_version", "kmd_version"])
    when(name, "driverVersion", (cells) => words(cell(cells, name)));
  when("pci.device_id", "pciId", (cells) => pciId(cell(cells, "pci.device_id")));
  when("compute_cap", "computeCapability", (cells) => count(cells, "compute_cap")?.toFixed(1) ?? null);
  when("pstate", "performanceState", (cells) => performanceState(cell(cells, "pstate")));
  when("mig.mode", "migInstances", (cells) => (flag(cell(cells, "mig.mode.current")) ? [] : null));
  when("fabric.state", "fabric", (cells) => fabric(cell(cells, "fabric.state"), cell(cells, "fabric.status")));
  when("clocks_throttle_reasons.", "throttleReasons", (cells) => {
    const mask = cell(cells, "clocks_throttle_reasons.active") ?? "";
    if (/^0x[\da-f]{16}$/i.test(mask)) return throttleReasons(Number.parseInt(mask.slice(-4), 16));
    const states = THROTTLE_REASONS.map(([, , name]) => flag(cell(cells, `clocks_throttle_reasons.${name}`)));
    if (states.every((state) => state === null)) return null;
    return THROTTLE_REASONS.filter((_, at) => states[at]).map(([, name]) => name);
  });
  when("pcie.link.", "pcie", (cells) =>
    unlessEmpty({
      generation: count(cells, "pcie.link.gen.gpucurrent") ?? count(cells, "pcie.link.gen.current"),
      maxGeneration: count(cells, "pcie.link.gen.max"),
      width: count(cells, "pcie.link.width.current"),
      maxWidth: count(cells, "pcie.link.width.max"),
      txBytesPerSecond: null,
      rxBytesPerSecond: null,
      replays: null,
    }),
  );
  when("ecc.", "ecc", (cells) =>
    unlessEmpty({
      enabled: flag(cell(cells, "ecc.mode.current")),
      correctedVolatile: count(cells, "ecc.errors.corrected.volatile.total"),
      uncorrectedVolatile: count(cells, "ecc.errors.uncorrected.volatile.total"),
      correctedLifetime: count(cells, "ecc.errors.corrected.aggregate.total"),
      uncorrectedLifetime: count(cells, "ecc.errors.uncorrected.aggregate.total"),
    }),
  );
  when("remapped_rows.", "remappedRows", (cells) =>
    unlessEmpty({
      correctable: count(cells, "remapped_rows.correctable"),
      uncorrectable: count(cells, "remapped_rows.uncorrectable"),
      pending: flag(cell(cells, "remapped_rows.pending")),
      failed: flag(cell(cells, "remapped_rows.failure")),
    }),
  );
  when("retired_pages.", "retiredPages", (cells) =>
    unlessEmpty({
      singleBit: count(cells, "retired_pages.sbe"),
      doubleBit: count(cells, "retired_pages.dbe"),
      pending: flag(cell(cells, "retired_pages.pending")),
    }),
  );
  for (const prefix of ["gpu_recovery_action", "reset_status."]) {
    when(prefix, "recoveryAction", (cells) =>
      recoveryAction(
        cell(cells, "gpu_recovery_action"),
        cell(cells, "reset_status.reset_required"),
        cell(cells, "reset_status.drain_and_reset_recommended"),
      ),
    );
  }
  for (const prefix of ["serial", "vbios_version", "inforom.checksum_validation"]) {
    when(prefix, "details", (cells) => ({
      ...UNKNOWN_DETAILS,
      serial: words(cell(cells, "serial")),
      vbiosVersion: words(cell(cells, "vbios_version")),
      persistenceMode: flag(cell(cells, "persistence_mode")),
      maxMemoryClockMhz: quantity(cell(cells, "clocks.max.memory"), "MHz"),
      inforomValid: inforomValid(cell(cells, "inforom.checksum_validation")),
    }));
  }
  const vital = names.flatMap((name, at) =>
    VITAL.flatMap(([prefix, what]) => (name.startsWith(prefix) ? { at, what } : [])),
  );
  if (vital.length === 0) return fills;
  fills.push((gpu, cells) => {
    for (const { at, what } of vital)
      if (isErrorText(cells[at]?.trim())) gpu.failedQueries = [...new Set([...(gpu.failedQueries ?? []), what])];
  });
  return fills;
}

/** Takes field names or their aliases, with or without units. Null when this is no header of nvidia-smi's. */
export function smiColumns(header: Cells): SmiColumns | null {
  const names = header.map(fieldName);
  const positions = new Map(names.map((name, at) => [name, at]));
  const cell = (cells: Cells, name: string): string | null => {
    const at = positions.get(name);
    return at === undefined ? null : (cells[at]?.trim() ?? null);
  };
  const listsProcesses = positions.has("pid");
  const fills = compile(names, cell);
  // A command line above the data also has field names between its commas.
  if (names.some((name) => /[\s=]/.test(name))) return null;
  if (fills.length === 0 && !listsProcesses && !positions.has("uuid")) return null;

  function whole(cells: Cells, ended: boolean): Cells | null {
    if (cells.length !== names.length) return null;
    return ended || /(%|MiB|W|MHz|\])\s*$/.test(cells.at(-1) ?? "") ? cells : cells.with(-1, "");
  }

  /** Most rows begin with a time or an index, which is quicker to see. */
  const isNoReading = (first: string): boolean =>
    !/^\d/.test(first) && (fieldName(first) === names[0] || first.startsWith("Unable to"));

  function card(cells: Cells, position: number): Gpu {
    const index = quantity(cell(cells, "index")) ?? position;
    const address = pciAddress(cell(cells, "pci.bus_id"));
    const gpu = unknownGpu({ id: words(cell(cells, "uuid")) ?? address ?? `nvidia-${index}`, index, vendor: "nvidia" });
    gpu.source = "nvidia-smi";
    gpu.pciAddress = address;
    for (const fill of fills) fill(gpu, cells);
    return gpu;
  }

  return {
    timeMs: (cells) => localTimeMs(cell(cells, "timestamp")),
    cardKey: (cells) => words(cell(cells, "index")) ?? words(cell(cells, "pci.bus_id")) ?? words(cell(cells, "uuid")),
    gpu(row, position, ended = true) {
      const cells = listsProcesses ? null : whole(row, ended);
      if (!cells || isNoReading(cells[0] ?? "")) return null;
      const gpu = card(cells, position);
      const lost = cells.find((text) => text.includes("GPU ") && isLostText(text.trim()));
      if (lost) markLost(gpu, lost.trim());
      applySharedMemory(gpu);
      return gpu;
    },
    process(row, position, ended = true) {
      // Nothing is quoted, so the commas of a command line make extra cells.
      const at = positions.get("process_name") ?? -1;
      const span = row.length - names.length + 1;
      const joined = at >= 0 && span > 1 ? row.toSpliced(at, span, row.slice(at, at + span).join(",")) : row;
      const cells = listsProcesses ? whole(joined, ended) : null;
      const pid = cells && quantity(cell(cells, "pid"));
      if (!cells || !pid) return null;
      const memoryBytes = times(quantity(cell(cells, "used_memory"), "MiB"), MIB);
      const name = words(cell(cells, "process_name"));
      return { gpu: card(cells, position), process: { ...unknownProcess(pid), name, memoryBytes, kind: "compute" } };
    },
  };
}
