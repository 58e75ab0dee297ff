// PCIe traffic. NVML's byte counters wrap at 4 GiB, several times a second on a busy link, so their change between
// ticks means nothing. Like nvidia-smi we look at 20 ms, but at all cards in the same 20 ms and between snapshots.
import { setTimeout as delay } from "node:timers/promises";
import { linkBytesPerSecond } from "../../core/pcie.ts";
import type { Gpu } from "../../core/reading.ts";
import { KIB } from "../../core/units.ts";
import type { Device } from "./nvml-device.ts";
import { times } from "./values.ts";

const TX_BYTES_FIELD = 197;
const RX_BYTES_FIELD = 198;
const WINDOW_MS = 20;
const WRAP_BYTES = 2 ** 32;

type Link = NonNullable<Gpu["pcie"]>;

function counters(device: Device): { tx: number; rx: number; timeMs: number } | null {
  const [tx, rx] = [device.field(TX_BYTES_FIELD), device.field(RX_BYTES_FIELD)];
  return tx === null || rx === null ? null : { tx, rx, timeMs: performance.now() };
}

/** Updates each link's traffic. Of the cards without counters, whose query blocks for 40 ms, only one takes its `turn`. */
export async function probeTraffic(cards: readonly { device: Device; link: Link }[], turn: number): Promise<void> {
  await delay(0);
  const starts = cards.map(({ device }) => counters(device));
  await delay(WINDOW_MS);
  for (const [at, { device, link }] of cards.entries()) {
    const start = starts[at];
    const end = start && counters(device);
    if (!start || !end) continue;
    const seconds = (end.timeMs - start.timeMs) / 1000;
    // If we were kept waiting, a counter may have gone all the way round.
    const fastest = linkBytesPerSecond(link.maxGeneration ?? 6, link.maxWidth ?? 16);
    const sure = fastest !== null && seconds * fastest < WRAP_BYTES;
    const rate = (bytes: number): number | null =>
      sure ? Math.round((bytes < 0 ? bytes + WRAP_BYTES : bytes) / seconds) : null;
    link.txBytesPerSecond = rate(end.tx - start.tx);
    link.rxBytesPerSecond = rate(end.rx - start.rx);
  }
  const older = cards.filter((_, at) => starts[at] === null);
  const card = older[turn % older.length];
  if (!card) return;
  card.link.txBytesPerSecond = times(card.device.uint("DeviceGetPcieThroughput", 0), KIB);
  card.link.rxBytesPerSecond = times(card.device.uint("DeviceGetPcieThroughput", 1), KIB);
}
