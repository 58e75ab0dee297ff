import { lostCard } from "../nvidia/smi-errors.ts";
import type { RowList } from "./csv-regroup.ts";
import { guessCardCount, ROWS_TO_GUESS_FROM, trackCardOrder } from "./csv-samples.ts";
import { mayBeHeader, parseHeader } from "./csv-table.ts";
import { csvTimeMs, type DateOrder, dateOrderOf } from "./csv-time.ts";
import type { LogFile } from "./file.ts";
import { endOf, scanLines, textOf } from "./lines.ts";
import { toolError } from "./log.ts";
import { HOST_COLUMN, severalMachines } from "./machines.ts";
import { Spans } from "./spans.ts";
import type { Table } from "./table.ts";
import { goesBack } from "./time-order.ts";

/** A failing loop repeats its error without end. This much of it stays with the sample before. */
const MAX_ERROR_BYTES = 256 * 1024;
const MAX_HEADERS = 64;
/** nvidia-smi seldom takes this long from one card to the next. */
const MAX_ROW_STEP_MS = 500;
/** Of `2026/01/02 03:04:05.678`, all but the milliseconds. */
const SECOND_CHARS = 19;

interface Row {
  cells: string[];
  start: number;
  end: number;
}

export class CsvIndex {
  readonly spans: Spans;
  /** Each header that differs from the one before, and the first sample under it. */
  readonly sections: { table: Table; first: number }[] = [];
  /** The first error above any row, as nvidia-smi's words. */
  errorAbove = "";
  dateOrder: DateOrder | null = null;
  /** The cards to a sample, when that had to be guessed. */
  guessedCards: number | null = null;
  damaged = 0;
  cutShort = false;
  /** The only sample ends in a line that may have lost the end of its last cell. */
  lastCellUnsure = false;
  lastRowCut = false;
  hasErrors = false;

  /** From a column of the user's own. */
  host: string | null = null;
  /** A row is older than the one above it. */
  outOfOrder = false;
  /** The clock was set back an hour, so times do not tell the order. */
  repeatsAnHour = false;
  /** Samples differ in size, or one spans a pause, so rows may have been joined across times. */
  uneven = false;

  readonly #file: LogFile;
  readonly #list: RowList | undefined;
  #part = 0;
  #hostAt = -1;
  #stamp = "";
  #table: Table | null = null;
  readonly #headers = new Map<string, Table>();
  #beginsSample = trackCardOrder();
  #cards: number | null = null;
  #held: Row[] = [];
  #sample = { rows: 0, rowsBefore: 0, open: false, failed: false };
  /** Lines since the last row that could not be read. The last of the file may be a cut, and any other is damage. */
  #broken = 0;

  /** `list` is given every whole row. */
  constructor(file: LogFile, list?: RowList) {
    [this.#file, this.#list] = [file, list];
    this.spans = new Spans(file);
    let [unsure, ended] = [false, true];
    scanLines(file, (line) => {
      const text = textOf(line);
      ended = line.ended;
      if (this.#takeHeader(text)) return;
      const cells = this.#table?.row(text);
      if (!cells || !this.#table) return this.#takeOther(text, line.offset, endOf(line));
      unsure = !line.ended && !this.#table.endsWhole(cells, text);
      if (!unsure) list?.add(this.#table, this.#part, cells, line.offset, endOf(line));
      this.#takeRow(this.#table, { cells, start: line.offset, end: endOf(line) });
    });
    this.#release(true);

    const { rows, rowsBefore, failed } = this.#sample;
    // Part of a sample would show the other cards as gone.
    const partial = unsure || (rows < rowsBefore && !failed);
    this.lastRowCut = unsure || (this.#broken > 0 && !ended);
    this.uneven ||= rows > rowsBefore && rowsBefore > 0;
    this.lastCellUnsure = unsure && this.spans.length === 1;
    if (partial && !this.lastCellUnsure) this.spans.length--;
    this.cutShort = (partial && !this.lastCellUnsure) || (this.#broken > 0 && !ended);
    this.damaged += this.#broken - Number(this.cutShort && this.#broken > 0);
  }

  #takeHeader(text: string): boolean {
    if (!mayBeHeader(text)) return false;
    const table = this.#headers.get(text) ?? parseHeader(text);
    if (!table) return false;
    if (this.#headers.size < MAX_HEADERS) this.#headers.set(text, table);
    this.#release(true);
    if (table.headerEndsSample) [this.#sample.open, this.#part] = [false, this.#part + 1];
    this.#hostAt = table.names.findIndex((name) => HOST_COLUMN.test(name));
    // Scripts often log the processes after the cards. Those rows are passed over.
    this.#table = table.names.includes("pid") ? null : table;
    if (this.#table && table.names.join() !== this.sections.at(-1)?.table.names.join()) {
      [this.#beginsSample, this.#cards, this.#sample.rows] = [trackCardOrder(), null, 0];
    }
    return true;
  }

  #takeRow(table: Table, row: Row): void {
    this.damaged += this.#broken;
    this.#broken = 0;
    const stepMs = this.#takeTime(row.cells[table.names.indexOf("timestamp")] ?? "");
    const host = row.cells[this.#hostAt]?.trim();
    this.host ??= host || null;
    if (host && host !== this.host) throw severalMachines(this.#file, `${this.host} and ${host}`);
    const key = table.columns.cardKey(row.cells);
    if (key !== null) this.#add(row, this.#beginsSample(key, this.damaged > 0));
    else if (this.#cards !== null) this.#add(row, this.#sample.rows >= this.#cards);
    else if (table.names.some((name) => /^index$|uuid$|bus_id$/.test(name)) && this.#sample.rowsBefore > 0) {
      // A lost card may no longer give its identity.
      this.#add(row, this.#sample.rows >= this.#sample.rowsBefore);
    } else if (this.#held.push(row) >= ROWS_TO_GUESS_FROM) this.#release(false);
    this.uneven ||= key !== null && this.#sample.rows > 1 && stepMs > MAX_ROW_STEP_MS;
  }

  /** Gives the time since the row above, or 0 within one second. */
  #takeTime(stamp: string): number {
    this.dateOrder ??= dateOrderOf(stamp);
    const before = this.#stamp;
    this.#stamp = stamp;
    if (this.outOfOrder || this.#list) return 0;
    // Most rows share their second with the one above, and comparing text is far quicker than reading it.
    if (stamp >= before && stamp.startsWith(before.slice(0, SECOND_CHARS))) return 0;
    const [beforeMs, nowMs] = [before, stamp].map((text) => csvTimeMs(text, this.dateOrder ?? "month-first"));
    if (!beforeMs || !nowMs) return 0;
    if (goesBack(beforeMs, nowMs)) this.outOfOrder = true;
    else if (nowMs < beforeMs) this.repeatsAnHour = true;
    return nowMs - beforeMs;
  }

  /** Files the rows that were held back to guess the number of cards from. */
  #release(whole: boolean): void {
    const rows = this.#held.splice(0);
    if (rows.length === 0 || !this.#table) return;
    const cards = guessCardCount(
      this.#table,
      rows.map(({ cells }) => cells),
      whole,
    );
    this.#cards = cards;
    if (rows.length > 1) this.guessedCards = cards;
    for (const row of rows) this.#add(row, this.#sample.rows >= cards);
  }

  #takeOther(text: string, start: number, end: number): void {
    if (!toolError(text)) {
      if (this.#table?.looksLikeRow(text)) this.#broken++;
      return;
    }
    this.#release(false);
    const last = this.#list?.rows.at(-1);
    if (last && end - last.start <= MAX_ERROR_BYTES) last.end = end;
    const lost = lostCard(text);
    if (lost && this.#table) {
      const key = lost.index !== null && this.#table.names.includes("index") ? String(lost.index) : lost.pciAddress;
      this.#add({ start, end }, this.#cards === null ? this.#beginsSample(key) : this.#sample.rows >= this.#cards);
    } else if (this.spans.length === 0) this.errorAbove ||= text;
    else if (end - this.spans.start(this.spans.length - 1) <= MAX_ERROR_BYTES) this.spans.extendLast(end);
    this.#sample.failed = true;
    this.hasErrors = true;
  }

  #add({ start, end }: Omit<Row, "cells">, begins: boolean): void {
    if (begins || !this.#sample.open) {
      if (this.#table && this.sections.at(-1)?.table !== this.#table) {
        this.sections.push({ table: this.#table, first: this.spans.length });
      }
      const { rows, rowsBefore } = this.#sample;
      this.uneven ||= rows > 0 && rowsBefore > 0 && rows !== rowsBefore;
      this.spans.add(start, end);
      this.#sample = { rows: 0, rowsBefore: this.#sample.rows, open: true, failed: false };
    } else this.spans.extendLast(end);
    this.#sample.rows++;
  }
}
