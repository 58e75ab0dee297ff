// The lines of an nvidia-smi CSV log as cells, also after a spreadsheet has saved them again.
// Each line is parsed alone, so that one stray quote does not swallow the rest.
import { parse } from "csv-parse/sync";
import { smiColumns } from "../nvidia/smi-csv.ts";
import { unitsOf } from "./csv-units.ts";
import { DMON_HEADER, dmonTable } from "./dmon-table.ts";
import type { Table } from "./table.ts";

const DELIMITERS = [",", ";", "\t", "|"];
const MAX_LINE_CHARS = 65_536;
/** Shell prompts, the command that made the log, and nvidia-smi's errors. */
const TALK = /nvidia-smi|--query|[$#>]\s*$|NVML|Unable to determine|No devices were|not a valid field/i;
const FIELD_NAME = /[a-z]\.[a-z]|name|uuid|pid|pstate|driver_version/i;
const NUMBER_CELL = /(^|[,;\t|])[ "]*\d/;
/** 1,410 or 1.410 or 1 410. No power has three decimals, and other readings have none. */
const GROUPED = /^(\d{1,3}(?:([,. '])\d{3})(?:\2\d{3})*)((?:[.,]\d\d?)?(?: ?[A-Za-z]+)?)$/;
const EXPONENT = /^\d+([.,]\d+)?E[+-]\d\d?$/i;
/** What nvidia-smi never writes. */
const RESAVED = /[^ !#-~]|[eE](?<=\d.)[+-]\d/;

function splitQuoted(line: string, delimiter: string): string[] {
  // The parser takes some 50 µs to start, which is a minute for a million lines, and quotes seldom guard anything.
  const cells = line.split(delimiter);
  if (cells.every((cell) => /^( *"[^"]*" *|[^"]*)$/.test(cell))) return cells.map((cell) => cell.replaceAll('"', ""));
  try {
    return parse(line, { delimiter, bom: true, trim: true, relax_quotes: true })[0] ?? [];
  } catch {
    return cells;
  }
}

function split(line: string, delimiter: string): string[] {
  if (!line.includes('"')) return line.split(delimiter);
  const cells = splitQuoted(line, delimiter);
  // A spreadsheet that expects semicolons takes the whole line for one cell.
  return cells.length === 1 && cells[0]?.includes(", ") ? cells[0].split(delimiter) : cells;
}

function plainCell(cell: string, hasDecimals: boolean): string {
  const text = cell.normalize("NFKC").trim();
  if (EXPONENT.test(text)) return String(Number(text.replace(",", ".")));
  if (hasDecimals && /^\d+[.,]\d+\D*$/.test(text)) return text;
  const [, whole, , rest] = GROUPED.exec(text) ?? [];
  return whole ? whole.replace(/\D/g, "") + rest : text;
}

function tableOf(header: string[], delimiter: string): Table | null {
  while (header.at(-1)?.trim() === "") header.pop();
  const names = header.map((cell) => (cell.split(/[[(]/, 1)[0] ?? "").trim().toLowerCase());
  // Columns of the user's own are passed over, but a header has to be mostly nvidia-smi's.
  const foreign = names.filter((name) => !/^([a-z_][\w.]*)?$/.test(name));
  const columns =
    foreign.length * 2 < names.length ? smiColumns(names.map((name) => (foreign.includes(name) ? "" : name))) : null;
  if (!columns) return null;
  const indexAt = names.indexOf("index");
  const units = unitsOf(header, names);
  return {
    columns,
    names,
    unknownUnits: units.unknown,
    headerEndsSample: true,
    endsWhole: (cells) => endsWhole(cells.at(-1)?.trim() ?? "", names.at(-1) ?? ""),
    row(line) {
      if (line.length > MAX_LINE_CHARS || TALK.test(line)) return null;
      const cells = split(line.startsWith("^C") ? line.slice(2) : line, delimiter);
      while (cells.length > names.length && cells.at(-1)?.trim() === "") cells.pop();
      if (cells.length !== names.length || cells.every((cell) => cell.trim() === "")) return null;
      if (indexAt >= 0 && !/^\s*(\d|\[)/.test(cells[indexAt] ?? "")) return null;
      if (delimiter === "," && !RESAVED.test(line)) return units.convert(cells, line);
      return units.convert(
        cells.map((cell, at) => plainCell(cell, units.hasDecimals(at, cell.trim()))),
        line,
      );
    },
    looksLikeRow: (line) => !TALK.test(line) && /\d/.test(line) && (line.includes(delimiter) || /^"?\d/.test(line)),
  };
}

export function mayBeHeader(line: string): boolean {
  if (line.length > MAX_LINE_CHARS) return false;
  return DMON_HEADER.test(line) || (FIELD_NAME.test(line) && !NUMBER_CELL.test(line) && !TALK.test(line));
}

/** The table that this line is the header of, if it is one. */
export function parseHeader(line: string): Table | null {
  if (!mayBeHeader(line)) return null;
  if (DMON_HEADER.test(line)) return dmonTable(line);
  const bare = line.replace(/^[\s#]+/, (margin) => margin.replace(/[^\t]/g, ""));
  const [widest] = DELIMITERS.map((delimiter) => ({ delimiter, cells: split(bare, delimiter) })).sort(
    (a, b) => b.cells.length - a.cells.length,
  );
  // `nvidia-smi --help-query-gpu` has each field's name in quotes on a line of its own.
  if (widest?.cells.length === 1 && /^"[^[]*$/.test(bare)) return null;
  return widest ? tableOf(widest.cells, widest.delimiter) : null;
}

/** Watts always have two decimals. */
function endsWhole(cell: string, name: string): boolean {
  return /(%|MiB|\d ?W|MHz|\]|N\/A|Active|abled)$/.test(cell) || (/power/.test(name) && /\d[.,]\d\d$/.test(cell));
}
