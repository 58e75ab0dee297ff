// How ROCm sees the amdgpu cards. sysfs lists every card of the machine, also those that a container or a job cannot use.
import { accessSync, constants, existsSync } from "node:fs";
import { join } from "node:path";
import type { Gpu } from "../../core/reading.ts";
import { keyedNumber, listFolder, readLine, readText } from "../kernel-files.ts";
import { type Card, isAsleep } from "./cards.ts";

const PARTITIONS: Record<string, number> = { DPX: 2, TPX: 3, QPX: 4 };
/** CPX makes a device of each compute die. Most have eight, and these are the MI300A and the MI308X. */
const COMPUTE_DIES: Record<string, number> = { "1002:74a0": 6, "1002:74a2": 4, "1002:74a8": 4 };

/** Asking does not open the node, and so wakes no card. Null under a sysroot that has no dev/. */
function isAccessible(sysroot: string, { nodes }: Card): boolean | null {
  const node = nodes.find((name) => name.startsWith("renderD"));
  if (!node || !existsSync(join(sysroot, "dev"))) return null;
  try {
    accessSync(join(sysroot, "dev/dri", node), constants.R_OK | constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** The PCI address of each device, without its function, in the order in which ROCm numbers them. */
function kfdDevices(sysroot: string): string[] {
  const nodes = join(sysroot, "sys/class/kfd/kfd/topology/nodes");
  const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");
  return listFolder(nodes, /^\d+$/).flatMap((node) => {
    const properties = readText(join(nodes, node, "properties"));
    const [location, domain] = [keyedNumber(properties, "location_id"), keyedNumber(properties, "domain") ?? 0];
    if (!keyedNumber(properties, "simd_count") || location === null) return [];
    return `${hex(domain, 4)}:${hex(location >> 8, 2)}:${hex((location >> 3) & 31, 2)}`;
  });
}

function partitionsByMode(card: Card): number {
  const mode = isAsleep(card) ? "" : (readLine(join(card.device, "current_compute_partition")) ?? "");
  return mode === "CPX" ? (COMPUTE_DIES[card.pciId ?? ""] ?? 8) : (PARTITIONS[mode] ?? 1);
}

/** By PCI address. Without the kernel's list, the cards are taken to be in order of their addresses. */
export function rocmViews(sysroot: string, cards: readonly Card[]): Map<string, Gpu["rocm"]> {
  const listed = kfdDevices(sysroot);
  const found = cards
    .filter(({ driver }) => driver === "amdgpu")
    .map((card) => {
      const slot = card.pciAddress.replace(/\.\d$/, "");
      const partitions = listed.filter((each) => each === slot).length || partitionsByMode(card);
      return { card, slot, partitions, accessible: isAccessible(sysroot, card) };
    });
  const all =
    listed.length > 0 ? listed : found.flatMap(({ slot, partitions }) => Array<string>(partitions).fill(slot));
  const numbered = all.filter((each) => found.some(({ slot, accessible }) => slot === each && accessible !== false));
  return new Map(
    found.map(({ card, slot, partitions, accessible }) => {
      const id = isAsleep(card) ? null : readLine(join(card.device, "unique_id"));
      const firstDevice = numbered.includes(slot) ? numbered.indexOf(slot) : null;
      return [card.pciAddress, { partitions, firstDevice, uuid: id && `GPU-${id.padStart(16, "0")}`, accessible }];
    }),
  );
}
