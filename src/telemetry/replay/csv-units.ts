// Cells in other units than nvidia-smi's own, as after a script or a spreadsheet has converted a column.
import { GIB, KIB, MIB } from "../../core/units.ts";

/** For each unit of nvidia-smi's: the columns that have it, and what other units come to in it. */
const KINDS: readonly { columns: RegExp; own: string; factors: Record<string, number> }[] = [
  {
    columns: /^memory\.(used|total|reserved)$/,
    own: "MiB",
    factors: Object.fromEntries(
      Object.entries({
        b: 1,
        bytes: 1,
        kib: KIB,
        mib: MIB,
        gib: GIB,
        tib: KIB * GIB,
        kb: 1e3,
        mb: 1e6,
        gb: 1e9,
        tb: 1e12,
      }).map(([unit, bytes]) => [unit, bytes / MIB]),
    ),
  },
  { columns: /power\.(draw|\w*limit)/, own: "W", factors: { w: 1, watts: 1, mw: 1e-3, kw: 1e3 } },
  { columns: /^clocks\./, own: "MHz", factors: { mhz: 1, ghz: 1e3, khz: 1e-3, hz: 1e-6 } },
  { columns: /^(utilization\.|fan\.speed)/, own: "%", factors: { "%": 1, percent: 1 } },
  { columns: /^temperature\./, own: "C", factors: { c: 1, "°c": 1, celsius: 1 } },
];
const TO_CELSIUS = new Map([
  ...["f", "°f"].map((unit) => [unit, (value: number): number => ((value - 32) * 5) / 9] as const),
  ["k", (value: number): number => value - 273.15],
]);
/** A line with none of these in its cells needs only its header's units. */
const OTHER_UNIT = /[BWzFKC](?<=\d ?(?:[KGT]i?B|[kM]?B|[mk]W|[Gk]?Hz|°?[FK]|°C))"? *(?:[,;\t|]|$)/;
const AMOUNT = /^(-?\d+(?:[.,]\d+)?) ?(\D*)$/;

export interface Units {
  /** Header cells whose unit is not understood. Their readings are unknown. */
  unknown: string[];
  /** Whether a column's numbers may have three decimals, which elsewhere are a group of thousands. */
  hasDecimals(column: number, cell: string): boolean;
  /** Rewrites the cells of `line` in nvidia-smi's units. A cell's own unit counts before its header's. */
  convert(cells: string[], line: string): string[];
}

export function unitsOf(header: readonly string[], names: readonly string[]): Units {
  const columns = names.flatMap((name, at) => {
    const kind = KINDS.find(({ columns }) => columns.test(name));
    if (!kind) return [];
    const unit = /[[(]\s*(.*?)\s*[\])]/.exec(header[at] ?? "")?.[1] || kind.own;
    const factorOf = (given: string): number | undefined =>
      Object.hasOwn(kind.factors, given.toLowerCase()) ? kind.factors[given.toLowerCase()] : undefined;
    const inOwnUnit = (value: number, given: string): number => {
      const converted = kind.own === "C" ? TO_CELSIUS.get(given.toLowerCase())?.(value) : undefined;
      return converted ?? value * (factorOf(given) ?? Number.NaN);
    };
    // Whole bytes, and no more digits than the reading had.
    const steps = kind.own === "MiB" ? MIB : 1000;
    return { at, unit, own: kind.own, factorOf, inOwnUnit, steps };
  });
  const converts = columns.some(({ unit, factorOf }) => factorOf(unit) !== 1);
  return {
    unknown: columns.flatMap(({ at, unit, inOwnUnit }) =>
      Number.isNaN(inOwnUnit(1, unit)) ? (header[at]?.trim() ?? []) : [],
    ),
    hasDecimals: (column, cell) =>
      columns.some(
        ({ at, unit, factorOf }) => at === column && (factorOf(/[a-z]+$/i.exec(cell)?.[0] ?? unit) ?? 1) > 1,
      ),
    convert(cells, line) {
      if (!converts && !OTHER_UNIT.test(line)) return cells;
      for (const { at, unit, own, inOwnUnit, steps } of columns) {
        const [, amount, given] = AMOUNT.exec(cells[at]?.trim() ?? "") ?? [];
        if (amount === undefined) continue;
        const value = Math.round(inOwnUnit(Number(amount.replace(",", ".")), given || unit) * steps) / steps;
        cells[at] = Number.isNaN(value) ? "" : value.toFixed(20) + (given ? ` ${own}` : "");
      }
      return cells;
    },
  };
}
