import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { FaultRecord, Port } from "../../core/fault-record.ts";
import type { Gpu } from "../../core/reading.ts";
import { keyedNumber, listFolder, readLine, readNumber, readText } from "../kernel-files.ts";
import { readBus } from "./bus.ts";
import { readKernelLog } from "./kernel-log.ts";

const PORT_ERRORS = [
  "link_error_recovery",
  "symbol_error",
  "port_rcv_errors",
  "local_link_integrity_errors",
  "excessive_buffer_overrun_errors",
];

function sum(counts: (number | null)[]): number | null {
  const known = counts.filter((count) => count !== null);
  return known.length === 0 ? null : known.reduce((total, count) => total + count);
}

/** The port above a card may be the one that counts the errors of their link. */
function upstreamOf(folder: string): string | null {
  try {
    const parent = dirname(realpathSync(folder));
    return /^[\da-f]{4,}:.*\.\d$/.test(basename(parent)) ? parent : null;
  } catch {
    return null;
  }
}

function pcieErrors(folder: string): FaultRecord["pcieErrors"][string] {
  const upstream = upstreamOf(folder);
  const total = (file: string, key: string): number | null =>
    sum([folder, upstream].map((each) => (each === null ? null : keyedNumber(readText(join(each, file)), key))));
  return {
    corrected: total("aer_dev_correctable", "TOTAL_ERR_COR"),
    nonFatal: total("aer_dev_nonfatal", "TOTAL_ERR_NONFATAL"),
    fatal: total("aer_dev_fatal", "TOTAL_ERR_FATAL"),
    upstream: upstream && basename(upstream),
  };
}

function readPort(folder: string, name: string): Port[] {
  const state = readLine(join(folder, "state"))?.replace(/^\d+: /, "");
  if (!state) return [];
  const timesDown = readNumber(join(folder, "counters/link_downed"));
  // Each read of a port that the firmware owns puts an error in the kernel's log.
  const counter = (file: string): number | null =>
    timesDown === null ? null : readNumber(join(folder, "counters", file));
  const [rate, infiniband] = [readLine(join(folder, "rate")), readLine(join(folder, "link_layer")) !== "Ethernet"];
  return [
    {
      name,
      state,
      disabled: /Disabled/.test(readLine(join(folder, "phys_state")) ?? ""),
      rate,
      infiniband,
      timesDown,
      receivedPackets: counter("port_rcv_packets"),
      errors: sum(PORT_ERRORS.map(counter)),
    },
  ];
}

export function readPorts(sysroot: string): Port[] {
  const adapters = join(sysroot, "sys/class/infiniband");
  return listFolder(adapters, /./).flatMap((adapter) =>
    listFolder(join(adapters, adapter, "ports"), /^\d+$/).flatMap((port) =>
      readPort(join(adapters, adapter, "ports", port), `${adapter}:${port}`),
    ),
  );
}

export function readFaultRecord(sysroot: string, gpus: readonly Gpu[]): FaultRecord {
  const counts = gpus.flatMap(({ pciAddress }) =>
    pciAddress ? [[pciAddress, pcieErrors(join(sysroot, "sys/bus/pci/devices", pciAddress))]] : [],
  );
  return {
    ...readKernelLog(sysroot),
    pcieErrors: Object.fromEntries(counts),
    ports: readPorts(sysroot),
    bus: readBus(sysroot),
    saved: false,
  };
}
