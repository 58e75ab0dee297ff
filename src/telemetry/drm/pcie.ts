import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Gpu } from "../../core/reading.ts";
import { decimal, readLine, readNumber, readText } from "../kernel-files.ts";
import type { Card } from "./cards.ts";
import { positive } from "./hwmon.ts";

const GIGATRANSFERS_BY_GENERATION = [2.5, 5, 8, 16, 32, 64];

function generationOf(speed: string | null | undefined): number | null {
  const gigatransfers = decimal(/^([\d.]+) ?GT\/s/.exec(speed ?? "")?.[1]);
  return GIGATRANSFERS_BY_GENERATION.indexOf(gigatransfers ?? 0) + 1 || null;
}

function linkOf(folder: string, which: "current" | "max"): { generation: number | null; width: number | null } {
  const width = positive(readNumber(join(folder, `${which}_link_width`)));
  // A device that does not answer reads as all ones.
  return {
    generation: generationOf(readLine(join(folder, `${which}_link_speed`))),
    width: width && width <= 32 ? width : null,
  };
}

/** The device and the PCI bridges above it, nearest first. */
function chainOf(device: string): string[] {
  const chain: string[] = [];
  try {
    for (let at = realpathSync(device); readLine(join(at, "vendor")); at = dirname(at)) chain.push(at);
  } catch {}
  return chain;
}

/**
 * Newer cards carry a PCIe switch. The GPU's own link then only reaches that switch, and reads as a constant
 * (Gen1 x1 on Intel Arc), so the link that matters is the one from the switch to the slot.
 */
export function openPcie(card: Card): () => Gpu["pcie"] {
  const chain = chainOf(card.device);
  const vendors = chain.map((folder) => readLine(join(folder, "vendor")));
  // An Instinct's upstream bridge has the ID of AMD's processors.
  const upstreamVendors: (string | null | undefined)[] = [vendors[0], ...(card.vendor === "amd" ? ["0x1022"] : [])];
  const switched = chain.length > 3 && vendors[1] === vendors[0] && upstreamVendors.includes(vendors[2]);
  const [port = card.device, slot] = chain.slice(switched ? 2 : 0);
  const [portMax, slotMax] = [linkOf(port, "max"), slot ? linkOf(slot, "max") : null];
  if (card.vendor === "intel" && !switched && (portMax.width ?? 1) === 1) return () => null;
  const least = (own: number | null, other?: number | null): number | null => own && Math.min(own, other ?? own);
  const maxGeneration = least(portMax.generation, slotMax?.generation);
  const maxWidth = least(portMax.width, slotMax?.width);
  return () => {
    // Where the switch is out of sight, as in a virtual machine, AMD's firmware still knows the outer link.
    const levels = switched ? "" : (readText(join(card.device, "pp_dpm_pcie")) ?? "");
    const [, speed, lanes] = /^\d+: (\S+), x(\d+) .*\*/m.exec(levels) ?? [];
    const link = speed ? { generation: generationOf(speed), width: decimal(lanes) } : linkOf(port, "current");
    if (link.generation === null && link.width === null) return null;
    const replays = card.driver === "amdgpu" ? readNumber(join(card.device, "pcie_replay_count")) : null;
    // amdgpu's pcie_bw has the traffic, but each read of it blocks for a second.
    return { ...link, maxGeneration, maxWidth, txBytesPerSecond: null, rxBytesPerSecond: null, replays };
  };
}
