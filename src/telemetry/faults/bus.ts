// NVIDIA's cards on the PCI bus, whether or not the driver lists them.
import { accessSync, constants, existsSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../core/errors.ts";
import type { FaultRecord } from "../../core/fault-record.ts";
import { keyedNumber, readText } from "../kernel-files.ts";
import { inContainer } from "../sampler/no-gpu.ts";
import { pciCards } from "../sampler/pci.ts";

/** Null when there is no such file. A cgroup's refusal shows here too, and unlike opening it this starts no card. */
function mayOpen(device: string): boolean | null {
  try {
    accessSync(device, constants.R_OK | constants.W_OK);
    return true;
  } catch (error) {
    return codeOf(error) === "ENOENT" ? null : false;
  }
}

export function readBus(sysroot: string): FaultRecord["bus"] {
  const cards = pciCards(sysroot);
  if (!cards) return null;
  const confined = inContainer(sysroot) || process.env.SLURM_JOB_ID !== undefined;
  const nvidia = cards.flatMap(({ vendor, address, pciId, driver }) => {
    // A virtual function is a slice of a card, for a guest.
    if (vendor !== "nvidia" || existsSync(join(sysroot, "sys/bus/pci/devices", address, "physfn"))) return [];
    const information = readText(join(sysroot, "proc/driver/nvidia/gpus", address, "information"));
    const minor = keyedNumber(information, "Device Minor");
    const given = minor === null ? null : mayOpen(join(sysroot, `dev/nvidia${minor}`));
    const excluded = /^GPU (Excluded|Blacklisted):\s+Yes/m.test(information ?? "");
    return { address, pciId, driver, ours: !excluded && (given ?? !confined) };
  });
  return { confined, cards: nvidia };
}
