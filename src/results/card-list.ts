// Published figures for cards, by the name that the driver gives. docs/check.md has their sources.
import { shortName } from "../core/device.ts";

/** Dense TFLOP/s for each format, with sums kept in f32; `memory` is GB/s, reads plus writes. */
export type Figures = Partial<Record<"f64" | "f32" | "tf32" | "f16" | "bf16" | "memory", number>>;

/** How the cards of an SXM board reach each other. */
export interface Board {
  /** `all`: every two are linked, through switches or, with four cards, directly. `mesh`: each of eight reaches four. */
  wiring: "all" | "mesh";
  links: number;
  /** One way, in GB/s: through a switch, or over one link of a mesh. */
  pairGbs: number;
}

export interface Card {
  /** The whole name has to match: an A10G is no A10, and a laptop's RTX 4090 is not the desktop's. */
  names: RegExp;
  /** The datasheet. */
  peak: Figures;
  /** What healthy cards keep up. */
  measured?: Figures;
  /** The lowest of other people's short runs, or of runs by another method. */
  rough?: Figures;
  /** What it has no figure for is this card's, scaled by their datasheets. */
  like?: Card;
  /** On a card with GDDR, where ECC costs bandwidth: the mode that its memory figure was taken in. */
  eccWas?: "on" | "off";
  board?: Board;
}

const half = (tflops: number): Figures => ({ f16: tflops, bf16: tflops });
const ampere = (f32: number, halves: number, memory: number): Figures => ({
  f32,
  tf32: halves / 2,
  ...half(halves),
  memory,
});
const switched = (links: number, pairGbs: number): Board => ({ wiring: "all", links, pairGbs });

const P100: Card = {
  names: /^P100-PCIE-16GB$/,
  peak: { f32: 9.3, memory: 732 },
  measured: { memory: 537 },
  rough: { f32: 6 },
};
const V100: Card = {
  names: /^V100-SXM2(-\d+GB(-N)?)?$/,
  peak: { f32: 15.7, f16: 125, memory: 900 },
  measured: { f32: 14, memory: 823 },
  rough: { f16: 84 },
  board: { wiring: "mesh", links: 6, pairGbs: 24 },
};
const T4: Card = {
  names: /^T4G?$/,
  peak: { f32: 8.1, f16: 65, memory: 320 },
  measured: { memory: 235 },
  rough: { f16: 25 },
  eccWas: "on",
};
const A100_40: Card = {
  names: /^A100-SXM4-40GB$/,
  peak: ampere(19.5, 312, 1555),
  measured: { f32: 19.2, ...half(270), memory: 1358 },
  board: switched(12, 263),
};
const A100_80: Card = {
  ...A100_40,
  names: /^A100-SXM4-80GB$/,
  peak: ampere(19.5, 312, 2000),
  measured: { f32: 19.2, ...half(270), memory: 1610 },
};
const A100_PCIE: Card = { names: /^A[18]00-PCIE-40GB$/, peak: A100_40.peak, measured: { ...half(224), memory: 1358 } };
const A6000: Card = {
  names: /^RTX A6000$/,
  peak: ampere(38.7, 154.8, 768),
  rough: { ...half(123), memory: 675 },
  eccWas: "off",
};
const RTX_3090: Card = {
  names: /^RTX 3090$/,
  peak: ampere(35.6, 71, 936),
  measured: { memory: 831 },
  rough: half(76.3),
  eccWas: "off",
};
const RTX_4090: Card = {
  names: /^RTX 4090$/,
  peak: ampere(82.6, 165.2, 1008),
  measured: { memory: 912 },
  rough: half(161),
  eccWas: "off",
};
const RTX_5090: Card = {
  names: /^RTX 5090$/,
  peak: ampere(105, 209.5, 1792),
  rough: { ...half(222), memory: 1674 },
  eccWas: "off",
};
const L4: Card = {
  names: /^L4$/,
  peak: ampere(30.3, 121, 300),
  measured: { memory: 231 },
  rough: half(66),
  eccWas: "on",
};
const L40S: Card = {
  names: /^L40S$/,
  peak: ampere(91.6, 362, 860),
  measured: { memory: 657 },
  rough: half(230),
  eccWas: "on",
};
const L40: Card = { names: /^L40$/, peak: ampere(90.5, 181, 860), rough: half(170.3), like: L40S };
const H100: Card = {
  names: /^H100 (80GB HBM3|SXM5?( 80GB)?)$/,
  peak: ampere(67, 989, 3350),
  measured: { ...half(730), memory: 2981 },
  board: switched(18, 388),
};
const H100_PCIE: Card = { names: /^H[18]00 PCIe$/, peak: ampere(51, 756, 2000), rough: { ...half(449), memory: 1630 } };
const H100_NVL: Card = {
  names: /^H[18]00 NVL$/,
  peak: ampere(60, 835.5, 3900),
  rough: { ...half(488.5), memory: 2725 },
};
const H200: Card = {
  names: /^H200$/,
  peak: ampere(67, 989, 4800),
  measured: { ...half(730), memory: 4190 },
  board: H100.board,
};
/** Its compute figure is 0.85 of its short runs, as on the two Blackwell and Hopper cards that have both. */
const B200: Card = {
  names: /^B200$/,
  peak: ampere(80, 2250, 8000),
  measured: { ...half(1480), memory: 6380 },
  board: switched(18, 775),
};
const GB200: Card = {
  names: /^GB200$/,
  peak: ampere(80, 2500, 8000),
  measured: half(1550),
  like: B200,
  board: B200.board,
};
const PRO_6000: Card = {
  names: /^RTX PRO 6000 Blackwell Server Edition$/,
  peak: ampere(120, 468, 1597),
  measured: { memory: 1458 },
  rough: half(409),
};
const MI300X: Card = { names: /\bMI300X\b/, peak: ampere(163, 1307, 5300), rough: { ...half(668.4), memory: 3866 } };

const scaled = (names: RegExp, like: Card, peak: Figures, more: Partial<Card> = {}): Card => ({
  names,
  like,
  peak,
  ...more,
});

const CARDS: readonly Card[] = [
  ...[P100, V100, T4, A100_40, A100_80, A100_PCIE, A6000, RTX_3090, RTX_4090, RTX_5090, L4, L40S, L40],
  ...[H100, H100_PCIE, H100_NVL, H200, B200, GB200, PRO_6000, MI300X],
  scaled(/^K40[mcs]?$/, P100, { f32: 4.3, memory: 288 }),
  scaled(/^K80$/, P100, { f32: 4.4, memory: 240 }),
  scaled(/^M60$/, P100, { f32: 4.8, memory: 160 }),
  scaled(/^P100-PCIE-12GB$/, P100, { f32: 9.3, memory: 549 }),
  scaled(/^P100-SXM2/, P100, { f32: 10.6, memory: 732 }, { board: { wiring: "mesh", links: 4, pairGbs: 18 } }),
  scaled(/^GTX 1070 Ti$/, P100, { f32: 8.2, memory: 256 }),
  scaled(/^Quadro P4000$/, P100, { f32: 5.3, memory: 243 }),
  scaled(/^Quadro P2000$/, P100, { f32: 3, memory: 140 }),
  scaled(/^Quadro P400$/, P100, { f32: 0.64, memory: 32 }),
  scaled(/^GTX 1660 Ti$/, P100, { f32: 5.4, memory: 288 }),
  scaled(/^V100-PCIE/, V100, { f32: 14, f16: 112, memory: 900 }),
  scaled(/^V100S-PCIE/, V100, { f32: 16.4, f16: 130, memory: 1134 }),
  scaled(/^V100-SXM3/, V100, V100.peak, { board: switched(6, 135) }),
  scaled(/^Quadro RTX 5000$/, V100, { f32: 11.2, f16: 89.2, memory: 448 }, { rough: { memory: 329 }, eccWas: "on" }),
  scaled(/^RTX 2080 SUPER$/, RTX_3090, { f32: 11.2, f16: 44.6, memory: 496 }),
  scaled(/^A800-SXM4-40GB$/, A100_40, A100_40.peak, { board: switched(8, 175) }),
  scaled(/^A800-SXM4-80GB$/, A100_80, A100_80.peak, { board: switched(8, 175) }),
  { names: /^A[18]00 80GB PCIe$/, peak: ampere(19.5, 312, 1940), rough: { ...half(252.9), memory: 1490 } },
  { names: /^A10$/, peak: ampere(31.2, 125, 600), measured: { memory: 485 }, rough: half(56), eccWas: "on" },
  { names: /^A10G$/, peak: ampere(35, 70, 600), measured: { memory: 484 }, rough: half(69.7), eccWas: "on" },
  { names: /^A16$/, peak: ampere(4.5, 17.9, 200), measured: { memory: 164 }, like: A6000, eccWas: "on" },
  scaled(/^A40$/, A6000, ampere(37.4, 149.7, 696)),
  scaled(/^RTX 3060$/, RTX_3090, ampere(12.7, 25.5, 360)),
  scaled(/^RTX 3080$/, RTX_3090, ampere(29.8, 59.5, 760)),
  scaled(/^RTX 3080 Ti$/, RTX_3090, ampere(34.1, 68.2, 912)),
  scaled(/^RTX 3090 Ti$/, RTX_3090, ampere(40, 80, 1008)),
  scaled(/^RTX 4080$/, RTX_4090, ampere(48.7, 97.5, 717)),
  scaled(/^RTX 4080 SUPER$/, RTX_4090, ampere(52.2, 104.4, 736)),
  scaled(/^RTX 4090 ?D$/, RTX_4090, ampere(73.5, 147, 1008)),
  scaled(/^RTX 5090 ?D$/, RTX_5090, RTX_5090.peak),
  scaled(/^RTX 4000 SFF Ada/, L4, ampere(19.2, 76.6, 280)),
  scaled(/^RTX 6000 Ada/, L40S, ampere(91.1, 364.2, 960)),
  scaled(/^L20$/, L40, ampere(59.8, 119.5, 860)),
  scaled(/^H800$/, H100, H100.peak, { board: switched(8, 172) }),
  scaled(/^H100( 94GB.*)?$/, H100, ampere(67, 989, 2400), { board: H100.board }),
  scaled(/^H20(-3e)?$/, H100, ampere(44, 148, 4000), { board: H100.board }),
  scaled(/^H200 NVL$/, H200, ampere(60, 835.5, 4800), { rough: half(488.5) }),
  { names: /^GH200\b/, peak: ampere(67, 989, 4000), measured: half(705), rough: { memory: 3783 } },
  { names: /^B300\b/, peak: B200.peak, rough: { ...half(1500), memory: 6164 }, board: B200.board },
  scaled(/^GB300$/, GB200, GB200.peak, { board: B200.board }),
  scaled(/^RTX PRO 6000 Blackwell Workstation/, PRO_6000, ampere(125, 503.8, 1792), {
    rough: { ...half(350), memory: 1458 },
  }),
  // It has half the power of the others.
  scaled(/^RTX PRO 6000 Blackwell Max-Q/, PRO_6000, ampere(110, 439, 1792), { rough: { ...half(245), memory: 1458 } }),
  // Each of its two dies is a GPU.
  scaled(/\bMI250X?\b/, MI300X, { f32: 22.6, ...half(181), memory: 1638 }),
  scaled(/\bMI325X\b/, MI300X, ampere(163, 1307, 6000)),
  scaled(/\bMI355X\b/, MI300X, ampere(157, 2517, 8000)),
];

export const plainName = (name: string): string => shortName(name).replace(/^Tesla /, "");

export function cardNamed(name: string | null): Card | undefined {
  const plain = plainName(name ?? "");
  return CARDS.find(({ names }) => names.test(plain));
}
