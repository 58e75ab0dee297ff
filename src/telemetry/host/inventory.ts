import { hostname, machine, release } from "node:os";
import { join } from "node:path";
import type { Host } from "../../core/reading.ts";
import { hasLiveProc, readLine, readText } from "../kernel-files.ts";
import { parseCpuName } from "./proc.ts";

export type Inventory = Pick<Host, "name" | "os" | "kernel" | "arch"> & { cpuName: string | null };

/** What is known at once, without starting a program. */
export function quickInventory(sysroot: string): Inventory {
  const osRelease = readText(join(sysroot, "etc/os-release")) ?? readText(join(sysroot, "usr/lib/os-release"));
  const os = /^PRETTY_NAME=["']?([^"'\n]+)/m.exec(osRelease ?? "")?.[1] ?? null;
  // The first processor's block is enough, and the kernel samples the clock of each one that it lists.
  const cpuName = parseCpuName(readText(join(sysroot, "proc/cpuinfo"), 1024) ?? "");
  if (sysroot === "/") return { name: hostname(), os, kernel: release(), arch: machine(), cpuName };
  const kernelSays = (file: string): string | null => readLine(join(sysroot, "proc/sys/kernel", file));
  // A live /proc answers with the reader's host name, which is the container's.
  const name = readLine(join(sysroot, "etc/hostname")) ?? (hasLiveProc(sysroot) ? null : kernelSays("hostname"));
  return { name, os, kernel: kernelSays("osrelease"), arch: kernelSays("arch"), cpuName };
}

/** Adds what systeminformation knows of this machine, such as the names of Arm and Apple processors. */
export async function completeInventory(inventory: Inventory): Promise<void> {
  const nameCpu = async (): Promise<void> => {
    const { manufacturer, brand } = await (await import("systeminformation/cpu")).default.cpu();
    if (brand && brand !== "-") inventory.cpuName = brand.includes(manufacturer) ? brand : `${manufacturer} ${brand}`;
  };
  // osInfo starts a dozen programs, so it is kept for systems that have no os-release.
  const nameOs = async (): Promise<void> => {
    const { distro, release: version } = await (await import("systeminformation/os-info")).default.osInfo();
    inventory.os = [distro, version].filter((part) => part && part !== "unknown").join(" ") || null;
  };
  await Promise.allSettled([inventory.cpuName === null && nameCpu(), inventory.os === null && nameOs()]);
}
