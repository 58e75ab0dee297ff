/** A labelled line of a details view. */
export interface Fact {
  label: string;
  value: string;
  tone?: Tone;
}

/** What a colour means. The words always say it too. */
export type Tone = "good" | "warn" | "bad" | "muted";

export type Cell = string | { text: string; tone?: Tone };

export interface TextTable {
  /** One that starts with `>` aligns its column to the right. */
  headings: string[];
  rows: Cell[][];
}

export const cellOf = (cell: Cell): { text: string; tone?: Tone } => (typeof cell === "string" ? { text: cell } : cell);

/** Facts from label and value pairs, without those that have no value. */
export function facts(rows: readonly [string, string | null | undefined | false, Tone?][]): Fact[] {
  return rows.flatMap(([label, value, tone]) => (value ? [{ label, value, tone }] : []));
}

/** Local time, to the second. */
export function formatTime(time: string | number, { date = true } = {}): string {
  const at = new Date(time);
  if (Number.isNaN(at.getTime())) return String(time);
  const local = new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString();
  return local.slice(date ? 0 : 11, 19).replace("T", " ");
}
