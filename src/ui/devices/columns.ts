import { plus } from "../../core/nullable-math.ts";
import type { Gpu } from "../../core/reading.ts";
import { formatRate, formatWhole, UNKNOWN } from "../../core/units.ts";
import { sparkline } from "../charts/sparkline.ts";
import { sameVersion, spanOf, spanWords, windowOf } from "../charts/view.ts";
import { gauge } from "../paint/bar.ts";
import type { Column } from "../paint/table.ts";
import { clip } from "../screen/cells.ts";
import type { Line, Span } from "../screen/grid.ts";
import { BLUE, DIM, GREEN, PLAIN, type Style, toneStyle, YELLOW } from "../screen/style.ts";
import type { History } from "../state/history.ts";
import type { State } from "../state/state.ts";
import type { Row } from "./rows.ts";

/** Past this share of memory, the next allocation may well fail. */
const FULL_PERCENT = 95;
const NEAR_SLOWDOWN_CELSIUS = 5;
const TRAFFIC_COLUMNS = "disk 1.23 GB/s  net 90.0 MB/s ".length;
const SPARKLINE_FROM_COLUMNS = 100;
/** Under this, no room is kept for what a column may come to say. */
const TINY_COLUMNS = 60;
const USED_BY_PRIORITY = 12;
/** Fewer letters of a program's name than this say nothing. */
const LEAST_PROGRAM = 5;

const reading = (row: Row, text: string): Span => ({ text, style: text === UNKNOWN || row.stale ? DIM : PLAIN });

const drawn = new WeakMap<History, Map<string, { version: unknown[]; text: string }>>();

function recentUse(state: State, { source }: Row, width: number): string {
  if (!source) return "";
  const { id, watched } = source;
  const { history } = watched;
  const { period, version } = windowOf(history, spanOf(state), width);
  const lines = drawn.get(history) ?? new Map<string, { version: unknown[]; text: string }>();
  drawn.set(history, lines);
  if (!sameVersion(version, lines.get(id)?.version ?? []))
    lines.set(id, {
      version,
      text: sparkline(history.values(id, "utilizationPercent", period, width).means, state.unicode),
    });
  return lines.get(id)?.text ?? "";
}

function usedByLine({ usedBy }: Row, width: number): Line {
  const [first = ""] = usedBy;
  return [{ text: clip(width - first.length > LEAST_PROGRAM ? usedBy.join(" ") : first, width) }];
}

/** The host's disks and network, in the room that its row has no use for. A rate is shown whole or not at all. */
export function trafficLine({ traffic, state }: Row, spanned: number, toEnd: number): Line {
  const width = state.words ? spanned : toEnd;
  const text = traffic && [traffic.join("  "), traffic[0] ?? ""].find(({ length }) => length <= width);
  return text ? [{ text, style: DIM }] : [];
}

function temperatureCell(row: Row): Span {
  const { temperatureCelsius: now = null, slowdownTemperatureCelsius: limit = null } = row.gpu ?? {};
  const hot = !row.stale && now !== null && limit !== null && now >= limit - NEAR_SLOWDOWN_CELSIUS;
  return hot ? { text: row.temperature, style: YELLOW } : reading(row, row.temperature);
}

/** Those of readings that only some cards give are there only when one of these does. */
export function deviceColumns(state: State, rows: readonly Row[]): Column<Row>[] {
  const gaugeOf = (row: Row, percent: number | null, width: number, style: Style): Line =>
    gauge(percent, width, row.stale ? DIM : style, state.unicode);
  const optional = (
    title: string,
    priority: number,
    width: number,
    read: (gpu: Gpu) => number | null,
    words: (value: number | null) => string,
  ): Column<Row>[] =>
    rows.some(({ gpu }) => gpu && read(gpu) !== null)
      ? [{ title, priority, width, right: true, cell: (row) => reading(row, row.gpu ? words(read(row.gpu)) : "") }]
      : [];
  const percent = (value: number | null): string => formatWhole(value, "%");
  const hasGpus = rows.some(({ gpu }) => gpu);
  const owned = rows.some(({ usedBy }) => usedBy.length > 0);
  // On a narrow screen, who has a card matters more than gauges do.
  const crowded = owned && state.columns < SPARKLINE_FROM_COLUMNS;
  const ofCards: (Column<Row> | false)[] = [
    hasGpus && { title: "Power", priority: 14, width: 9, right: true, cell: (row) => reading(row, row.power) },
    hasGpus && { title: "Clock", priority: 4, width: 8, right: true, cell: (row) => reading(row, row.clock) },
    ...optional(
      "NVLink",
      3,
      9,
      (gpu) => plus(gpu.nvlinkRxBytesPerSecond, gpu.nvlinkTxBytesPerSecond),
      (rate) => formatRate(rate, "B/s"),
    ),
    owned && { title: "Used by", priority: USED_BY_PRIORITY, width: crowded ? 8 : 19, growsTo: 30, draw: usedByLine },
    !hasGpus && { title: "", priority: 6, width: TRAFFIC_COLUMNS, draw: () => [] },
  ];
  const columns: (Column<Row> | false)[] = [
    { title: "#", priority: 20, cell: (row) => ({ text: row.index }) },
    { title: "Name", priority: 17, shrinksTo: 14, cell: (row) => ({ text: row.name }) },
    state.columns >= SPARKLINE_FROM_COLUMNS
      ? {
          title: `Last ${spanWords(spanOf(state))}`,
          priority: 13,
          width: 12,
          growsTo: 40,
          draw: (row, width) => [{ text: recentUse(state, row, width), style: GREEN }],
        }
      : {
          title: "",
          leads: true,
          priority: 7,
          width: 6,
          growsTo: 36,
          draw: (row, width) => gaugeOf(row, row.busyPercent, width, GREEN),
        },
    { title: "Busy", priority: 18, right: true, cell: (row) => reading(row, percent(row.busyPercent)) },
    ...optional("SM", 9, 4, (gpu) => gpu.smActivePercent, percent),
    ...optional("Tensor", 10, 4, (gpu) => gpu.tensorActivePercent, percent),
    ...optional("DRAM", 5, 4, (gpu) => gpu.memoryActivePercent, percent),
    {
      title: "",
      leads: true,
      priority: 8,
      width: 6,
      growsTo: 24,
      draw: (row, width) =>
        gaugeOf(row, row.memoryPercent, width, (row.memoryPercent ?? 0) > FULL_PERCENT ? YELLOW : BLUE),
    },
    { title: "Memory", priority: 16, width: 10, right: true, cell: (row) => reading(row, row.memory) },
    { title: "Temp", priority: 15, right: true, cell: temperatureCell },
    ...ofCards.filter((column) => column !== false).map((column) => Object.assign(column, { spanned: true })),
    {
      title: "State",
      priority: 19,
      width: state.columns < TINY_COLUMNS ? 0 : hasGpus ? 14 : 9,
      cell: ({ state }) => ({ text: state.words, style: toneStyle(state.tone) }),
    },
  ];
  return columns
    .filter((column) => column !== false)
    .filter(({ priority }) => !crowded || priority >= USED_BY_PRIORITY);
}
