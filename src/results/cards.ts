// What a card should reach: a figure that was measured, one estimated from a like card, or its arithmetic ceiling.
import type { Result } from "../core/result.ts";
import type { LlmFigures } from "../core/workload-figures.ts";
import { type Card, cardNamed, type Figures, plainName } from "./card-list.ts";

type Quantity = keyof Figures;

export interface Yardstick {
  perSecond: number;
  kind: "measured" | "estimated" | "ceiling";
}

/** What is known of a card besides its name. */
export interface Chip {
  eccEnabled?: boolean | null;
  smCount?: number | null;
  memoryBusBits?: number | null;
  maxClockMhz?: number | null;
  maxMemoryClockMhz?: number | null;
}

/** GDDR was 14 to 17% slower with ECC on. Each factor errs toward the lower figure. */
const ECC_FACTOR = { toOff: 1.16, toOn: 0.83 };
/** By compute capability: the operations of one SM in one clock, in f32 and on 16-bit inputs with f32 sums. */
const PER_CLOCK: readonly (readonly [from: number, f32: number, half: number | null])[] = [
  [3, 384, null],
  [5, 256, null],
  [6, 128, null],
  [6.1, 256, null],
  [7, 128, 1024],
  [8, 128, 2048],
  [8.6, 256, 1024],
  [9, 256, 4096],
  [10, 256, 8192],
  [11, 256, 1024],
];
const LATEST_KNOWN = 12.1;
const HBM_BUS_BITS = 2048;
/** Turing cards without tensor cores. */
const NO_TENSOR_CORES = /GTX 16|\bMX\d|\bT\d{3,4}\b/;

const unitOf = (quantity: Quantity): number => (quantity === "memory" ? 1e9 : 1e12);

export const sameCard = (a: string, b: string): boolean => keyOf(a) === keyOf(b);
const keyOf = (name: string): string =>
  plainName(name)
    .replace(/^(V100-\w+)-\d+GB$/i, "$1")
    .toLowerCase();

function healthy(card: Card, quantity: Quantity, eccEnabled: boolean | null): Yardstick | null {
  const own = card.measured?.[quantity] ?? card.rough?.[quantity];
  if (own !== undefined) {
    const switched = quantity === "memory" && card.eccWas === (eccEnabled === false ? "on" : eccEnabled ? "off" : "");
    const factor = switched ? ECC_FACTOR[eccEnabled ? "toOn" : "toOff"] : 1;
    return { perSecond: own * factor * unitOf(quantity), kind: card.measured?.[quantity] ? "measured" : "estimated" };
  }
  const [ours, theirs] = [card.peak[quantity], card.like?.peak[quantity]];
  const like = card.like && healthy(card.like, quantity, eccEnabled);
  return like && ours && theirs ? { perSecond: (like.perSecond * ours) / theirs, kind: "estimated" } : null;
}

function ceiling({ name, computeCapability }: Result["device"], quantity: Quantity, chip: Chip): number | null {
  const { smCount, memoryBusBits, maxClockMhz, maxMemoryClockMhz } = chip;
  if (quantity === "memory")
    return memoryBusBits && maxMemoryClockMhz ? (maxMemoryClockMhz * 2e6 * memoryBusBits) / 8 : null;
  const capability = Number(computeCapability);
  const [, f32, listed] = PER_CLOCK.findLast(([from]) => capability >= from) ?? [];
  // A card that is newer than this table does at least what the last of its kind did.
  const half = capability > LATEST_KNOWN && (memoryBusBits ?? 0) >= HBM_BUS_BITS ? 4096 : listed;
  const tensor = half && !NO_TENSOR_CORES.test(name) ? half / (/GeForce/.test(name) ? 2 : 1) : null;
  const perClock = { f64: null, f32, tf32: tensor && tensor / 2, f16: tensor, bf16: tensor }[quantity];
  return perClock && smCount && maxClockMhz ? perClock * smCount * maxClockMhz * 1e6 : null;
}

function quantityOf({ workload, params, burn }: Result): Quantity | null {
  if (workload === "bandwidth") return "memory";
  // Our own kernel does not try for a card's peak.
  return (workload === "matmul" || workload === "burn") && burn?.kernel !== "own" ? (params.dtype as Quantity) : null;
}

/** The user's `own` figures come first. Other engines miss the tensor cores, and would make a healthy card look broken. */
export function yardstickFor(result: Result, chip: Chip, own: Record<string, Figures> = {}): Yardstick | null {
  const { device, engine } = result;
  const quantity = quantityOf(result);
  if (quantity === null || (engine !== "cuda" && engine !== "torch")) return null;
  const given = Object.entries(own).find(([name]) => sameCard(name, device.name))?.[1][quantity];
  if (given !== undefined) return { perSecond: given * unitOf(quantity), kind: "measured" };
  const card = cardNamed(device.name);
  const found = card && healthy(card, quantity, chip.eccEnabled ?? null);
  // The measured figures are of bare library calls.
  if (found) return engine === "cuda" ? found : { ...found, kind: "estimated" };
  const perSecond = ceiling(device, quantity, chip);
  return perSecond ? { perSecond, kind: "ceiling" } : null;
}

/** What a result shows beside its speed: a measured figure for its card, or else the datasheet's. */
export function referenceFor(result: Result, chip: Chip = {}): Result["reference"] {
  const quantity = quantityOf(result);
  const rate = quantity === "memory" ? result.bytesPerSecond : result.flopsPerSecond;
  if (quantity === null || result.engine !== "cuda" || result.options.quick || rate === null) return undefined;
  const found = yardstickFor(result, chip);
  const measured = found?.kind === "measured";
  const perSecond = measured
    ? found.perSecond
    : (cardNamed(result.device.name)?.peak[quantity] ?? 0) * unitOf(quantity);
  return perSecond
    ? { percent: (100 * rate) / perSecond, perSecond, kind: measured ? "measured" : "datasheet" }
    : undefined;
}

/** A language model's figures with their shares of the card's peak: the datasheet's, or else its ceiling. */
export function withShares(llm: LlmFigures, { device, params }: Result, clocks: Chip): LlmFigures {
  const percent = (rate: number | null, quantity: Quantity): number | null => {
    const listed = cardNamed(device.name)?.peak[quantity];
    const peak = listed ? listed * unitOf(quantity) : ceiling(device, quantity, { ...clocks, ...llm.chip });
    return rate && peak ? (100 * rate) / peak : null;
  };
  return {
    ...llm,
    memoryBandwidthPercent: percent(llm.decodeBytesPerSecond, "memory"),
    arithmeticPercent: llm.flopsPerSecond && percent(llm.flopsPerSecond, params.dtype as Quantity),
  };
}
