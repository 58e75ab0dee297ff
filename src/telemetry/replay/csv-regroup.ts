// Makes samples of rows that are not in nvidia-smi's order, or that have gaps. Rows belong together by their times.
import { UserError } from "../../core/errors.ts";
import { guessCardCount, ROWS_TO_GUESS_FROM } from "./csv-samples.ts";
import { type DateOrder, rowTimeMs } from "./csv-time.ts";
import type { LogFile } from "./file.ts";
import { severalMachines } from "./machines.ts";
import type { Table } from "./table.ts";

/** They are sorted in memory. */
const MAX_ROWS = 5_000_000;

export interface Samples {
  length: number;
  table(position: number): Table;
  text(position: number): string;
}

export interface Row {
  table: Table;
  /** Counts the headers above it. */
  part: number;
  start: number;
  /** Past any error that nvidia-smi printed after it. */
  end: number;
  key: string | null;
  timeMs: number | null;
  /** How many rows of its card came before it with the very same time, as when times were rounded. */
  repeat: number;
}

export class RowList {
  readonly rows: Row[] = [];
  readonly #file: LogFile;
  readonly #dateOrder: DateOrder | null;
  readonly #keys = new Map<string | null, string | null>();

  constructor(file: LogFile, dateOrder: DateOrder | null) {
    this.#file = file;
    this.#dateOrder = dateOrder;
  }

  add(table: Table, part: number, cells: string[], start: number, end: number): void {
    if (this.rows.length >= MAX_ROWS)
      throw new UserError(
        `${this.#file.name} has rows out of order, and over ${MAX_ROWS / 1e6} million, the limit for sorting them. Split it, or sort it by time and index.`,
      );
    // One string for each card, and not a slice that keeps its whole line in memory.
    const found = table.columns.cardKey(cells);
    if (!this.#keys.has(found)) this.#keys.set(found, found);
    const key = this.#keys.get(found) ?? null;
    this.rows.push({ table, part, start, end, key, timeMs: rowTimeMs(table, cells, this.#dateOrder), repeat: 0 });
  }
}

const earlier = (a: Row, b: Row): number => (a.timeMs ?? 0) - (b.timeMs ?? 0);

/** Drops the rows that two copies of a log share, and gives the time between a card's rows when none is missing. */
function followCards(file: LogFile, sorted: readonly Row[]): { rows: Row[]; intervalMs: number } {
  const latest = new Map<string, { row: Row; partsLeft: Set<number> }>();
  const tables = new Map([...new Set(sorted.map(({ table }) => table))].map((table, at) => [table, at]));
  const textOf = ({ start, end }: Row): string => file.text(start, end);
  // Rows with rounded times may be alike and still be two readings.
  const isCopy = (row: Row, other: Row): boolean =>
    row.key !== null && textOf(row) === textOf(other) && /:\d\d[.,]\d{3}/.test(textOf(row));
  const gaps: number[] = [];
  const rows = sorted.filter((row) => {
    const id = `${tables.get(row.table)} ${row.key}`;
    const card = latest.get(id) ?? { row, partsLeft: new Set() };
    latest.set(id, card);
    const before = card.row;
    if (before === row) return true;
    const gapMs = earlier(row, before);
    if (gapMs > 0) gaps.push(gapMs);
    else if (isCopy(row, before)) return false;
    else row.repeat = before.repeat + 1;
    if (row.part !== before.part) card.partsLeft.add(before.part);
    if (card.partsLeft.has(row.part)) throw severalMachines(file, "logs under separate headers cover the same time");
    card.row = row;
    return true;
  });
  return { rows, intervalMs: Float64Array.from(gaps).sort()[gaps.length >> 2] ?? Infinity };
}

/** Null when there are no times to go by, unless each card's rows simply follow the last card's. */
export function regroup(file: LogFile, listed: Row[]): Samples | null {
  const timed = listed.filter(({ timeMs }) => timeMs !== null);
  if (timed.length < listed.length) {
    const runs = listed.filter((row, at) => row.key !== listed[at - 1]?.key).length;
    if (timed.length > 0 || runs !== new Set(listed.map(({ key }) => key)).size) return null;
  }
  const { rows, intervalMs } = followCards(file, listed.sort(earlier));
  rows.sort((a, b) => earlier(a, b) || a.repeat - b.repeat);
  const first = rows.slice(0, ROWS_TO_GUESS_FROM).filter((row) => row.key === null && row.table === rows[0]?.table);
  const cells = first.map(({ table, start, end }) => table.row(file.text(start, end)) ?? []);
  const unnamedCards = first[0] ? guessCardCount(first[0].table, cells, false) : Infinity;

  const starts: number[] = [];
  const keys = new Set<string | number>();
  for (const [at, row] of rows.entries()) {
    const before = rows[at - 1];
    const again = row.key === null ? keys.size >= unnamedCards : keys.has(row.key);
    if (!before || again || before.table !== row.table || (row.key !== null && earlier(row, before) > intervalMs / 2)) {
      starts.push(at);
      keys.clear();
    }
    keys.add(row.key ?? at);
  }
  const rowsAt = (position: number): Row[] => rows.slice(starts[position], starts[position + 1]);
  return {
    length: starts.length,
    table: (position) => (rowsAt(position)[0] as Row).table,
    text: (position) =>
      rowsAt(position)
        .map(({ start, end }) => file.text(start, end))
        .join("\n"),
  };
}
