// ACS and the IOMMU, which slow or corrupt direct copies over PCIe. A virtual machine needs both, and is not judged.
import { readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Finding } from "../core/check.ts";
import { finding, note } from "../core/finding.ts";
import { isGrace } from "../core/in-use.ts";
import { readLine } from "../telemetry/kernel-files.ts";
import type { HostRule, Machine } from "./machine.ts";

const PCI_ADDRESS = /^[\da-f]{4,}:[\da-f]{2}:[\da-f]{2}\.\d$/;
/** From the PCI Express specification. Others than root may read only the header. */
const CONFIG = { headerBytes: 128, firstCapability: 0x34, extended: 0x100, maxCapabilities: 512 };
const EXPRESS = { id: 0x10, rootPort: 4 };
/** Source validation, and the redirection of requests and completions. */
const ACS = { id: 0x000d, control: 6, redirecting: 0b1101 };

const folderOf = (sysroot: string, address: string): string => join(sysroot, "sys/bus/pci/devices", address);

function isRootPort(config: Buffer): boolean {
  let at = config[CONFIG.firstCapability] ?? 0;
  for (let seen = 0; at > 0 && seen < CONFIG.maxCapabilities; seen++, at = config[at + 1] ?? 0)
    if (config[at] === EXPRESS.id) return (config[at + 2] ?? 0) >> 4 === EXPRESS.rootPort;
  return false;
}

/** Null when it cannot be read. Traffic that comes to a root port goes through the CPU in any case. */
function redirects(bridge: string): boolean | null {
  const config = readFileSync(join(bridge, "config"));
  if (config.length <= CONFIG.headerBytes) return null;
  if (isRootPort(config)) return false;
  let at = CONFIG.extended;
  for (let seen = 0; at >= CONFIG.extended && at + 8 <= config.length && seen < CONFIG.maxCapabilities; seen++) {
    if (config.readUInt16LE(at) === ACS.id) return (config.readUInt16LE(at + ACS.control) & ACS.redirecting) !== 0;
    at = config.readUInt32LE(at) >>> 20;
  }
  return false;
}

/** By the address of each bridge above a GPU. Null when the bus cannot be read. */
function bridgesOf({ sysroot, gpus }: Machine): Map<string, boolean | null> | null {
  const bridges = new Map<string, boolean | null>();
  try {
    for (const { pciAddress } of gpus) {
      const card = realpathSync(folderOf(sysroot, pciAddress ?? "unknown"));
      for (let at = dirname(card); PCI_ADDRESS.test(basename(at)); at = dirname(at))
        bridges.set(basename(at), redirects(at));
    }
    return bridges;
  } catch {
    return null;
  }
}

/** Grace has no PCIe to its GPUs, and needs its IOMMU. */
const hasPeers = ({ virtual, gpus, hasRdma }: Machine): boolean =>
  !virtual && (gpus.length > 1 || hasRdma) && !gpus.some((gpu) => isGrace(gpu) || gpu.memoryShared);

/** NVLink carries the GPUs' own copies, which leaves only a network adapter's to PCIe. */
function problem({ gpus, hasRdma }: Machine, rule: string, message: string, advice: string): Finding {
  const linked = gpus.every(
    ({ nvlink, name }) => nvlink?.activeLinks && (gpus.length === 2 || !/PCIe|NVL|RTX|A40/i.test(name ?? "")),
  );
  return linked && !hasRdma
    ? note(rule, `${message} These GPUs use NVLink, so it matters only with an RDMA adapter.`)
    : finding(rule, "warn", message, advice);
}

export const acs: HostRule = (machine) => {
  if (!hasPeers(machine)) return [];
  const bridges = bridgesOf(machine);
  if (!bridges) return [finding("acs", "not-judged", "The PCI bus cannot be read, so ACS is unknown.")];
  const on = [...bridges].flatMap(([address, redirecting]) => (redirecting ? address : []));
  if (on.length > 0) {
    const message = `ACS is on at ${on.join(", ")}, so direct copies take a detour through the CPU, and may hang.`;
    const advice = `Turn it off in the firmware's setup, or until the next boot with \`for b in ${on.join(" ")}; do sudo setpci -s $b ECAP_ACS+6.w=0; done\`.`;
    return [problem(machine, "acs", message, advice)];
  }
  return [...bridges.values()].includes(null)
    ? [finding("acs", "not-judged", "Only root may read whether ACS is on.", "Run this with sudo to see.")]
    : [finding("acs", "pass", "No PCIe switch above the GPUs redirects their copies.")];
};

export const iommu: HostRule = (machine) => {
  if (!hasPeers(machine)) return [];
  const modes = machine.gpus.map(({ pciAddress }) =>
    readLine(join(folderOf(machine.sysroot, pciAddress ?? "unknown"), "iommu_group/type")),
  );
  if (!modes.some((mode) => mode?.startsWith("DMA")))
    return modes.includes("identity")
      ? [finding("iommu", "pass", "The IOMMU passes the GPUs' addresses through.")]
      : [];
  const message =
    "The IOMMU translates the GPUs' addresses, so direct copies over PCIe may be slow, hang or lose data.";
  const advice =
    "Add `iommu=pt` to GRUB_CMDLINE_LINUX in /etc/default/grub, then run `sudo update-grub && sudo reboot`.";
  return [problem(machine, "iommu", message, advice)];
};
