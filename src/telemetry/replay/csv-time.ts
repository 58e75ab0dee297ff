// Timestamps as nvidia-smi writes them, and as a spreadsheet writes them back. Without a zone, this machine's is assumed.
import { DAY_MS } from "../../core/units.ts";
import type { Table } from "./table.ts";

const CLOCK = String.raw`[ T,]+(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([AP])\.?M\.?)? ?(Z|UTC|[+-]\d\d:?\d\d)?$`;
const NUMERIC = new RegExp(String.raw`^(\d{1,4})([/.-])(\d\d?)\2(\d{1,4})${CLOCK}`, "i");
/** Days since 1899-12-30, for the years 2009 to 2064. */
const SERIAL = /^[45]\d{4}[.,]\d+$/;

export type DateOrder = "day-first" | "month-first";

/** The order that a date such as 14/07/2023 proves. 01/02/2023 proves none. */
export function dateOrderOf(text: string): DateOrder | null {
  const [, a, b] = /^\s*(\d\d?)[/-](\d\d?)[/-]\d/.exec(text) ?? [];
  return Number(a) > 12 ? "day-first" : Number(b) > 12 ? "month-first" : null;
}

/** Null for a time that has lost its date, and for a date that could be either of two. */
export function csvTimeMs(cell: string, order: DateOrder | null): number | null {
  const text = cell.trim();
  if (SERIAL.test(text)) {
    const days = Number(text.replace(",", "."));
    return new Date(1899, 11, 30 + Math.floor(days), 0, 0, 0, Math.round((days % 1) * DAY_MS)).getTime();
  }
  const [, a = "", separator, b = "", c = "", hours, minutes, seconds = "0", half, zone] = NUMERIC.exec(text) ?? [];
  const yearFirst = a.length === 4;
  const dayFirst = separator === "." || a === b || order === "day-first";
  if (!hours || (!yearFirst && !dayFirst && order === null)) return null;
  const [year = 0, month = 0, day = 0] = (yearFirst ? [a, b, c] : dayFirst ? [c, b, a] : [c, a, b]).map(Number);
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
  const ms = Math.round(Number(seconds.replace(",", ".")) * 1000);
  const parts = [year < 100 ? 2000 + year : year, month - 1, day, hour, Number(minutes)] as const;
  const utc = new Date(Date.UTC(...parts));
  if (utc.getUTCMonth() !== month - 1 || utc.getUTCHours() !== hour || ms >= 61_000) return null;
  if (!zone) return new Date(...parts).getTime() + ms;
  const offset = /^[+-]/.test(zone) ? Number(zone.replace(":", "")) : 0;
  return utc.getTime() + ms - (Math.trunc(offset / 100) * 60 + (offset % 100)) * 60_000;
}

export function rowTimeMs({ columns, names }: Table, cells: string[], order: DateOrder | null): number | null {
  return columns.timeMs(cells) ?? csvTimeMs(cells[names.indexOf("timestamp")] ?? "", order);
}
