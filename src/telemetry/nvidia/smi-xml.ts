// `nvidia-smi -q -x`. Elements are looked for under each name they have had: the DTD's version does not say which.
import type { Gpu, GpuDetails, GpuProcess, MigInstance, Notice } from "../../core/reading.ts";
import { KIB, MIB } from "../../core/units.ts";
import { unknownGpu, unknownProcess } from "../../core/unknown.ts";
import { smiErrorNotice } from "./smi-errors.ts";
import {
  applySharedMemory,
  deviceNotices,
  FABRIC_FAULTS,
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
  times,
  unlessEmpty,
  words,
} from "./values.ts";
import { nodeAt, parseXml, textAt, type XmlNode } from "./xml-tree.ts";

export interface SmiReport {
  /** ISO 8601. nvidia-smi writes no zone, so this machine's is assumed. */
  time: string | null;
  gpus: Gpu[];
  notices: Notice[];
}

const KINDS = new Map<string | null, GpuProcess["kind"]>([
  ["C", "compute"],
  ["M+C", "compute"],
  ["G", "graphics"],
  ["C+G", "both"],
]);

/** The first of these paths that has a number. */
function numberAt(node: XmlNode | undefined, unit: string, ...paths: string[]): number | null {
  return paths.map((path) => quantity(textAt(node, path), unit)).find((value) => value !== null) ?? null;
}

const bytesAt = (node: XmlNode, path: string): number | null => times(numberAt(node, "MiB", path), MIB);

function throttling(card: XmlNode): string[] | null {
  const block = nodeAt(card, "clocks_event_reasons") ?? nodeAt(card, "clocks_throttle_reasons");
  if (!block) return null;
  const textOf = (name: string): string | null => textAt(block, `${block.name.slice(0, -1)}_${name}`);
  const states = THROTTLE_REASONS.map(([, , name]) => flag(textOf(name)));
  // Part of the list can show a reason, but not that there is none.
  const whole = block.closed && textOf("hw_slowdown") !== null;
  if (!states.includes(true) && (!whole || !states.includes(false))) return null;
  return THROTTLE_REASONS.filter((_, at) => states[at]).map(([, name]) => name);
}

/** Old drivers give a total. Newer ones give DRAM and SRAM apart, and SRAM later in two parts. */
function eccCount(block: XmlNode | undefined, kind: "correctable" | "uncorrectable"): number | null {
  if (!block?.closed) return null;
  const parts = [`dram_${kind}`, `sram_${kind}`, `sram_${kind}_parity`, `sram_${kind}_secded`];
  const known = parts.flatMap((path) => numberAt(block, "", path) ?? []);
  if (known.length > 0 && !parts.some((path) => isLostText(textAt(block, path) ?? ""))) {
    return known.reduce((sum, count) => sum + count);
  }
  return numberAt(block, "", kind === "correctable" ? "single_bit/total" : "double_bit/total");
}

function processes(card: XmlNode): GpuProcess[] | null {
  const list = nodeAt(card, "processes");
  if (!list?.closed || (list.children.length === 0 && !/^(None)?$/.test(list.text.trim()))) return null;
  return list.children.flatMap((entry) => {
    const pid = numberAt(entry, "", "pid");
    if (pid === null) return [];
    return {
      ...unknownProcess(pid),
      name: words(textAt(entry, "process_name")),
      memoryBytes: bytesAt(entry, "used_memory"),
      kind: KINDS.get(textAt(entry, "type")) ?? null,
      migInstanceId: numberAt(entry, "", "gpu_instance_id"),
    };
  });
}

function migInstances(card: XmlNode): MigInstance[] | null {
  if (!flag(textAt(card, "mig_mode/current_mig"))) return null;
  return (nodeAt(card, "mig_devices")?.children ?? []).map((instance) => ({
    id: null,
    index: numberAt(instance, "", "index"),
    gpuInstanceId: numberAt(instance, "", "gpu_instance_id"),
    computeInstanceId: numberAt(instance, "", "compute_instance_id"),
    name: null,
    memoryUsedBytes: bytesAt(instance, "fb_memory_usage/used"),
    memoryTotalBytes: bytesAt(instance, "fb_memory_usage/total"),
  }));
}

function lostReason(card: XmlNode): string | null {
  const nodes = card.children.flatMap((child) => [child, ...child.children]);
  return nodes.find((node) => node.closed && isLostText(node.text.trim()))?.text.trim() ?? null;
}

/** True if any of these is, and null if none is known. */
function anyFlag(card: XmlNode, ...paths: string[]): boolean | null {
  const flags = paths.flatMap((path) => flag(textAt(card, path)) ?? []);
  return flags.length === 0 ? null : flags.includes(true);
}

/** The elements in which no healthy card has an error. */
const VITAL = {
  utilisation: ["utilization/gpu_util"],
  memory: ["fb_memory_usage"],
  temperature: ["temperature/gpu_temp"],
  power: ["power_draw", "average_power_draw", "instant_power_draw"].flatMap((name) => [
    `gpu_power_readings/${name}`,
    `power_readings/${name}`,
  ]),
  clocks: ["clocks/sm_clock"],
  "ECC counts": ["ecc_mode/current_ecc", "ecc_errors/volatile", "ecc_errors/aggregate"],
  "remapped rows": ["remapped_rows"],
};

function failedQueries(card: XmlNode): string[] | null {
  const fails = (node?: XmlNode): boolean =>
    node !== undefined && (isErrorText(node.text.trim()) || node.children.some(fails));
  const failed = Object.entries(VITAL).flatMap(([what, paths]) =>
    paths.some((path) => fails(nodeAt(card, path))) ? what : [],
  );
  return failed.length === 0 ? null : failed;
}

function fabricFaults(card: XmlNode): string[] {
  return FABRIC_FAULTS.flatMap(({ name, fault }) => {
    const text = words(textAt(card, `fabric/health/${name}`));
    return text === null || ["Full", "False", "None"].includes(text) ? [] : fault;
  });
}

function details(card: XmlNode): GpuDetails {
  const celsius = (name: string): number | null => numberAt(card, "C", `temperature/gpu_temp${name}`);
  const [now, margin] = [celsius(""), celsius("_tlimit")];
  const mode = words(textAt(card, "gpu_virtualization_mode/virtualization_mode"));
  const corrupt = nodeAt(card, "inforom_version")?.children.some(({ text }) => /corrupt/i.test(text));
  return {
    serial: words(textAt(card, "serial")),
    vbiosVersion: words(textAt(card, "vbios_version")),
    vgpu: mode === null ? null : mode === "VGPU",
    persistenceMode: flag(textAt(card, "persistence_mode")),
    maxMemoryClockMhz: numberAt(card, "MHz", "max_clocks/mem_clock"),
    maxOperatingCelsius: celsius("_max_gpu_threshold") ?? (now === null || margin === null ? null : now + margin),
    maxMemoryCelsius: celsius("_max_mem_threshold"),
    // The report says nothing of one that is sound.
    inforomValid: corrupt ? false : null,
    sramThresholdExceeded: anyFlag(card, "ecc_errors/aggregate/sram_threshold_exceeded"),
    repairPending: anyFlag(card, "ecc_errors/channel_repair_pending", "ecc_errors/tpc_repair_pending"),
    nvlinkEnds: null,
    nvlinkErrors: null,
    unrepairableMemory: anyFlag(card, "ecc_errors/unrepairable_memory"),
  };
}

function readCard(card: XmlNode, index: number, driverVersion: string | null): Gpu {
  const address = pciAddress(textAt(card, "pci/pci_bus_id")) ?? pciAddress(card.id);
  const power = nodeAt(card, "gpu_power_readings") ?? nodeAt(card, "power_readings");
  const link = nodeAt(card, "pci/pci_gpu_link_info");
  const [volatile, lifetime] = [nodeAt(card, "ecc_errors/volatile"), nodeAt(card, "ecc_errors/aggregate")];
  const statusReason = lostReason(card);
  const gpu: Gpu = {
    ...unknownGpu({ id: words(textAt(card, "uuid")) ?? address ?? `nvidia-${index}`, index, vendor: "nvidia" }),
    name: words(textAt(card, "product_name")),
    source: "nvidia-smi",
    driverVersion,
    pciAddress: address,
    pciId: pciId(textAt(card, "pci/pci_device_id")),
    utilizationPercent: numberAt(card, "%", "utilization/gpu_util"),
    memoryBusyPercent: numberAt(card, "%", "utilization/memory_util"),
    encoderPercent: numberAt(card, "%", "utilization/encoder_util"),
    decoderPercent: numberAt(card, "%", "utilization/decoder_util"),
    memoryUsedBytes: bytesAt(card, "fb_memory_usage/used"),
    memoryTotalBytes: bytesAt(card, "fb_memory_usage/total"),
    memoryReservedBytes: bytesAt(card, "fb_memory_usage/reserved"),
    temperatureCelsius: numberAt(card, "C", "temperature/gpu_temp"),
    memoryTemperatureCelsius: numberAt(card, "C", "temperature/memory_temp"),
    // The tlimit thresholds of newer cards are offsets, not temperatures.
    slowdownTemperatureCelsius: numberAt(card, "C", "temperature/gpu_temp_slow_threshold"),
    powerWatts: numberAt(power, "W", "power_draw", "average_power_draw", "instant_power_draw"),
    powerLimitWatts: numberAt(power, "W", "current_power_limit", "enforced_power_limit", "power_limit"),
    powerDefaultLimitWatts: numberAt(power, "W", "default_power_limit"),
    clockMhz: numberAt(card, "MHz", "clocks/sm_clock", "clocks/graphics_clock"),
    maxClockMhz: numberAt(card, "MHz", "max_clocks/sm_clock", "max_clocks/graphics_clock"),
    memoryClockMhz: numberAt(card, "MHz", "clocks/mem_clock"),
    performanceState: performanceState(textAt(card, "performance_state")),
    fanPercent: numberAt(card, "%", "fan_speed"),
    throttleReasons: throttling(card),
    pcie: unlessEmpty({
      generation: numberAt(link, "", "pcie_gen/current_link_gen"),
      maxGeneration: numberAt(link, "", "pcie_gen/max_link_gen"),
      width: numberAt(link, "x", "link_widths/current_link_width"),
      maxWidth: numberAt(link, "x", "link_widths/max_link_width"),
      txBytesPerSecond: times(numberAt(card, "KB/s", "pci/tx_util"), KIB),
      rxBytesPerSecond: times(numberAt(card, "KB/s", "pci/rx_util"), KIB),
      replays: numberAt(card, "", "pci/replay_counter"),
    }),
    fabric: fabric(textAt(card, "fabric/state"), textAt(card, "fabric/status"), fabricFaults(card)),
    ecc: unlessEmpty({
      enabled: flag(textAt(card, "ecc_mode/current_ecc")),
      correctedVolatile: eccCount(volatile, "correctable"),
      uncorrectedVolatile: eccCount(volatile, "uncorrectable"),
      correctedLifetime: eccCount(lifetime, "correctable"),
      uncorrectedLifetime: eccCount(lifetime, "uncorrectable"),
    }),
    remappedRows: unlessEmpty({
      correctable: numberAt(card, "", "remapped_rows/remapped_row_corr"),
      uncorrectable: numberAt(card, "", "remapped_rows/remapped_row_unc"),
      pending: flag(textAt(card, "remapped_rows/remapped_row_pending")),
      failed: flag(textAt(card, "remapped_rows/remapped_row_failure")),
    }),
    retiredPages: unlessEmpty({
      singleBit: numberAt(card, "", "retired_pages/multiple_single_bit_retirement/retired_count"),
      doubleBit: numberAt(card, "", "retired_pages/double_bit_retirement/retired_count"),
      pending: anyFlag(card, "retired_pages/pending_retirement", "retired_pages/pending_blacklist"),
    }),
    recoveryAction: recoveryAction(
      textAt(card, "gpu_recovery_action"),
      textAt(card, "gpu_reset_status/reset_required"),
      textAt(card, "gpu_reset_status/drain_and_reset_recommended"),
    ),
    failedQueries: failedQueries(card),
    details: details(card),
    migInstances: migInstances(card),
    processes: processes(card),
  };
  if (statusReason !== null) markLost(gpu, statusReason);
  applySharedMemory(gpu);
  return gpu;
}

function isoTime(text: string | null): string | null {
  const ms = /^\w{3} \w{3} +\d\d? \d\d:\d\d:\d\d \d{4}$/.test(text ?? "") ? Date.parse(text ?? "") : Number.NaN;
  return Number.isNaN(ms) ? null : new Date(ms).toISOString();
}

/** `log` is the root element, and `said` the text around it, which may hold the tool's errors. */
export function readSmiReport(log: XmlNode | undefined, said: string): SmiReport {
  const driverVersion = words(textAt(log, "driver_version")) ?? words(textAt(log, "kmd_version"));
  const cards = log?.children.filter((child) => child.name === "gpu") ?? [];
  const gpus = cards.map((card, index) => readCard(card, index, driverVersion));
  for (const [, address] of said.matchAll(/infoROM is corrupted at gpu ([\da-f:.]+)/gi)) {
    const found = gpus.find((gpu) => gpu.pciAddress === pciAddress(address))?.details;
    if (found) found.inforomValid = false;
  }
  const notices = deviceNotices(gpus);
  const error = smiErrorNotice(said);
  const attached = numberAt(log, "", "attached_gpus") ?? 0;
  const cut = (message: string): Notice => ({ kind: "info", code: "cut-short", message, fix: null });
  if (error) notices.push(error);
  else {
    if (log && !log.closed) notices.push(cut("The report is cut short, so some readings are unknown."));
    if (attached > gpus.length)
      notices.push(cut(`The report has only ${gpus.length} of the machine's ${attached} GPUs.`));
  }
  return { time: isoTime(textAt(log, "timestamp")), gpus, notices };
}

/** Reads one `<nvidia_smi_log>` document, or as much of it as there is. */
export function parseSmiXml(text: string): SmiReport {
  const start = text.indexOf("<nvidia_smi_log");
  const log = start < 0 ? undefined : nodeAt(parseXml(text.slice(start)), "nvidia_smi_log");
  return readSmiReport(log, text.match(/^[^<\s][^<\r\n]*|infoROM is corrupted at gpu \S+/gm)?.join("\n") ?? "");
}
