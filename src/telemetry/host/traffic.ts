// The machine's disk and network rates. Only real devices count, as partitions, arrays, bonds and bridges repeat them.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { HostRateName } from "../../core/host-rates.ts";
import { readText } from "../kernel-files.ts";
import { trackGrowth } from "../rates.ts";

/** /proc/diskstats counts in these, whatever the disk's own are. */
const SECTOR_BYTES = 512;
const DISK = /^ *\d+ +\d+ (?:(?:sd|vd|xvd|hd)[a-z]+|nvme\d+n\d+|mmcblk\d+|rbd\d+) \d+ \d+ (\d+) \d+ \d+ \d+ (\d+) /gm;
const INTERFACE = /^ *([^\s:]+): *(\d+)(?: +\d+){7} +(\d+) /gm;
/** A container host makes and drops interfaces all day. */
const MAX_REMEMBERED = 4096;

/** Each rate covers the time since the call before. */
export function openTraffic(sysroot: string): (nowMs: number) => Record<HostRateName, number | null> {
  const [diskstats, netDev] = [join(sysroot, "proc/diskstats"), join(sysroot, "proc/net/dev")];
  const physical = new Map<string, boolean>();
  const elapsed = trackGrowth();
  const counters = [trackGrowth(), trackGrowth(), trackGrowth(), trackGrowth()];

  function isPhysical([, name = ""]: RegExpMatchArray): boolean {
    if (physical.size > MAX_REMEMBERED) physical.clear();
    if (!physical.has(name)) physical.set(name, existsSync(join(sysroot, "sys/class/net", name, "device")));
    return physical.get(name) === true;
  }

  return (nowMs) => {
    const ms = elapsed(nowMs);
    const disks = [...(readText(diskstats) ?? "").matchAll(DISK)];
    const all = [...(readText(netDev) ?? "").matchAll(INTERFACE)].filter(([, name]) => name !== "lo");
    // A container sees only its own virtual interface.
    const links = all.some(isPhysical) ? all.filter(isPhysical) : all;
    const rate = (counter: number, rows: RegExpMatchArray[], column: number, bytes = 1): number | null => {
      const growth =
        counters[counter]?.(rows.length === 0 ? null : rows.reduce((sum, row) => sum + Number(row[column]), 0)) ?? null;
      return growth === null || !ms ? null : Math.round((growth * bytes * 1000) / ms);
    };
    return {
      diskReadBytesPerSecond: rate(0, disks, 1, SECTOR_BYTES),
      diskWriteBytesPerSecond: rate(1, disks, 2, SECTOR_BYTES),
      networkRxBytesPerSecond: rate(2, links, 2),
      networkTxBytesPerSecond: rate(3, links, 3),
    };
  };
}
