// Charts of a few bars from zero: a sweep over the batch, and one run under several tags.
import { grouped, isTimed, paramsKey, type Repeats, runKey } from "../core/pairing.ts";
import type { Result } from "../core/result.ts";
import { joined, known, plural } from "../core/strings.ts";
import { formatBytes, formatNumber, formatSeconds, UNKNOWN } from "../core/units.ts";
import { typicalSeconds } from "./comparison.ts";
import { jobTitle } from "./result.ts";

export interface BarRow {
  label: string;
  /** One for each column. A value is null when it is unknown. */
  cells: { value: number | null; text: string }[];
  best: boolean;
}

export interface BarChart {
  kind: "batch" | "tags";
  title: string;
  columns: { name: string; unit: "itemsPerSecond" | "bytes" | "seconds" }[];
  rows: BarRow[];
}

/** What sets a run apart besides its parameters: where it ran, and on what. */
type Describe = (result: Result) => string;

export const tagName = ({ tag }: Result): string => tag ?? "no tag";

/** The runs that were made under more than one tag. */
export function retagged(timed: readonly Result[]): Repeats[] {
  return [...grouped(timed, runKey).values()].filter((runs) => new Set(runs.map(({ tag }) => tag)).size > 1);
}

export function tagCharts(results: readonly Result[], describe: Describe): BarChart[] {
  return retagged(results.filter(isTimed)).map((runs) => ({
    kind: "tags",
    title: `${jobTitle(runs[0])} on ${describe(runs[0])}, by tag`,
    columns: [{ name: "Time for a step", unit: "seconds" }],
    rows: [...grouped(runs, tagName)].map(([label, own]) => {
      const value = typicalSeconds(own);
      return { label, cells: [{ value, text: `${formatSeconds(value)}, ${plural(own.length, "run")}` }], best: false };
    }),
  }));
}

/** A model file's batch axis may have any name. It is the one that counts a step's items. */
function batchName({ params, file, itemsPerStep }: Result): string | undefined {
  const names = Object.keys(params).filter((name) => typeof params[name] === "number");
  if (!file) return names.find((name) => name === "batch");
  return names.find((name) => /batch/i.test(name)) ?? names.find((name) => params[name] === itemsPerStep);
}

function batchRow(name: string, runs: Repeats): BarRow {
  const [first, ...more] = runs.filter(isTimed);
  const label = `${name}=${runs[0].params[name]}`;
  const unknown = { value: null, text: UNKNOWN };
  if (!first) return { label, cells: [{ value: null, text: runs[0].status }, unknown], best: false };
  const speed = first.itemsPerStep === null ? null : first.itemsPerStep / typicalSeconds([first, ...more]);
  const peaks = [first, ...more].flatMap(
    ({ device, memory }) => (device.kind === "gpu" ? memory.peakGpuBytes : memory.peakProcessBytes) ?? [],
  );
  const peak = Math.max(...peaks);
  const cells = [
    speed === null ? unknown : { value: speed, text: `${formatNumber(speed)} ${first.itemName ?? "items"}/s` },
    peaks.length === 0 ? unknown : { value: peak, text: formatBytes(peak) },
  ];
  return { label, cells, best: false };
}

export function batchCharts(results: readonly Result[], describe: Describe): BarChart[] {
  const batched = results.flatMap((result) => {
    const name = batchName(result);
    if (name === undefined) return [];
    const { [name]: batch, ...params } = result.params;
    return { result, name, batch: Number(batch), rest: { ...result, params } };
  });
  const sweeps = grouped(batched, ({ rest }) => JSON.stringify([runKey(rest), rest.tag]));
  return [...sweeps.values()].flatMap((sweep): BarChart[] => {
    const [{ name, rest }] = sweep;
    const runs = sweep.toSorted((a, b) => a.batch - b.batch).map(({ result }) => result);
    const rows = [...grouped(runs, ({ params }) => paramsKey(params)).values()].map((own) => batchRow(name, own));
    const speedOf = ({ cells }: BarRow): number => cells[0]?.value ?? 0;
    const fastest = Math.max(...rows.map(speedOf));
    if (rows.length < 2 || fastest === 0) return [];
    const memory = rest.device.kind === "gpu" ? "Peak GPU memory" : "Peak memory";
    return [
      {
        kind: "batch",
        title: joined([`${jobTitle(rest)} on ${describe(rest)}`, known(rest.tag, (tag) => `tag ${tag}`), "by batch"]),
        columns: [
          { name: rest.llm?.firstTokenSeconds ? "Throughput, with prefill" : "Throughput", unit: "itemsPerSecond" },
          { name: memory, unit: "bytes" },
        ],
        rows: rows.map((row) => ({ ...row, best: speedOf(row) === fastest })),
      },
    ];
  });
}

/** Each bar's length as a share of its column's longest. */
export function shareOf({ rows }: BarChart, row: BarRow, column: number): number {
  const valueIn = ({ cells }: BarRow): number => cells[column]?.value ?? 0;
  return valueIn(row) / Math.max(Number.MIN_VALUE, ...rows.map(valueIn));
}
