// The memory that a card has for a model.
import { shortName } from "../core/device.ts";
import { UserError } from "../core/errors.ts";
import type { Snapshot } from "../core/reading.ts";
import { printable, suggest } from "../core/strings.ts";
import { GIB } from "../core/units.ts";

export interface FitCard {
  name: string;
  /** What CUDA sees: the total, less what the driver keeps. */
  memoryBytes: number;
  /** How many this machine has. Null for a card that was named. */
  count: number | null;
  /** It is the host's memory, so there is never a second. */
  memoryShared: boolean;
}

/** In GiB, with ECC as cards are sold. The first of a model's variants is the one that its bare name means. */
// biome-ignore format: a table
const MEMORY: Record<string, number> = {
  T4: 14.6, "V100-16GB": 15.8, "V100-32GB": 31.7, "A100-80GB": 79.2, "A100-40GB": 39.4, A800: 79.2, A10: 22.1, A10G: 22.1,
  A30: 23.6, A40: 44.4, L4: 22, L20: 44.4, L40: 44.4, L40S: 44.4, H100: 79.2, "H100-NVL": 93.1, H800: 79.2, H20: 95, H200: 139.8,
  GH200: 94.5, B200: 178.3, GB200: 184.3, B300: 267.7, GB300: 276.6,
  "RTX-3060": 11.6, "RTX-3080": 9.6, "RTX-3090": 23.6, "RTX-4080": 15.6, "RTX-4090": 23.6, "RTX-5080": 15.5, "RTX-5090": 31.4,
  "RTX-A4000": 15.6, "RTX-A5000": 23.6, "RTX-A6000": 47.4, "RTX-6000-Ada": 47.4, "RTX-PRO-6000": 95,
  MI210: 64, MI300X: 192, MI325X: 256, MI355X: 288,
};

/** Its words and its size, without those that do not change its memory. */
function keyOf(name: string): string {
  const noise = /\b(tesla|amd|instinct|rtx|sxm\d?|pcie|hbm\de?|blackwell|server|workstation|edition|generation)\b/g;
  return shortName(name)
    .toLowerCase()
    .replace(/^rtx/, "rtx ")
    .replace(noise, "")
    .replace(/[^a-z\d]/g, "");
}

/** A card's name, as here or as the driver gives it, or a size such as 24GiB. */
export function cardNamed(given: string): FitCard {
  const card = (name: string, gib: number): FitCard => ({
    name,
    memoryBytes: Math.round(gib * GIB),
    count: null,
    memoryShared: false,
  });
  // Cards are sold in GB that are GiB.
  const gib = Number(/^(\d+(?:\.\d+)?) ?Gi?B?$/i.exec(given.trim())?.[1]);
  if (gib >= 1 && gib <= 4096) return card(`${gib} GiB card`, gib);
  const key = keyOf(given);
  const [, bare = key, sold] = /^(.*?)(\d\d|141|180|192)gb$/.exec(key) ?? [];
  const entries = Object.entries(MEMORY);
  const found =
    entries.find(([name]) => keyOf(name) === key) ??
    entries.find(
      ([name, usable]) =>
        keyOf(name.replace(/-\d+GB$/, "")) === bare && (!sold || Math.abs(Number(sold) / usable - 1) < 0.1),
    );
  if (found) return card(...found);
  throw new UserError(
    printable(
      `There is no card "${given}". ${suggest(given, Object.keys(MEMORY))} It also takes a size, as in --card 24GiB.`,
    ),
  );
}

/** This machine's largest, and how many it has of that. Null when it has none whose memory is known. */
export function cardHere({ gpus, host }: Snapshot): FitCard | null {
  const cards = gpus.flatMap(({ name, status, memoryTotalBytes, memoryReservedBytes, memoryShared, migInstances }) => {
    const slices = migInstances?.map((each) => each.memoryTotalBytes ?? 0);
    const total = slices
      ? Math.max(0, ...slices)
      : (memoryTotalBytes ?? (memoryShared ? host.memory.totalBytes : null));
    const memoryBytes = (total ?? 0) - (slices ? 0 : (memoryReservedBytes ?? 0));
    const card = { name: shortName(name ?? "GPU") + (slices ? " (one MIG instance)" : ""), memoryBytes, memoryShared };
    return status !== "lost" && memoryBytes > 0 ? card : [];
  });
  const [best] = cards.toSorted(
    (a, b) => Number(a.memoryShared) - Number(b.memoryShared) || b.memoryBytes - a.memoryBytes,
  );
  return best ? { ...best, count: cards.filter(({ name }) => name === best.name).length } : null;
}
