// nvidia-smi writes a row for each card and nothing between samples, so where a sample ends has to be worked out.

import { csvTimeMs } from "./csv-time.ts";
import type { Table } from "./table.ts";

/** The most cards that are looked for in a log that does not name them. */
const MAX_CARDS = 16;
export const ROWS_TO_GUESS_FROM: number = 8 * MAX_CARDS;
/** nvidia-smi reads all cards at once and then sleeps. A pause this many times longer is taken for the sleep. */
const PAUSE_RATIO = 5;
const MIN_PAUSE_MS = 50;

/**
 * How many cards share a sample, judged from the first rows under a header with no index, UUID or address.
 * `whole` says that these are all the rows under it.
 */
export function guessCardCount({ names }: Table, rows: string[][], whole: boolean): number {
  const column = (name: string): string[] => rows.flatMap((row) => row[names.indexOf(name)]?.trim() ?? []);
  const stated = Number(column("count")[0]);
  // `-i` narrows the rows but not the count, so the count is only tried first.
  const counts = [...(stated > 1 ? [stated] : []), ...Array.from({ length: MAX_CARDS - 1 }, (_, at) => at + 2)];
  // Once rounded to seconds or minutes, the samples of one card would pass for cards.
  const times = column("timestamp").flatMap((text) =>
    /:\d\d[.,]\d/.test(text) ? (csvTimeMs(text, "day-first") ?? []) : [],
  );
  const gaps = times.length === rows.length ? times.slice(1).map((time, at) => time - (times[at] ?? time)) : [];
  const byPause = counts.find((count) => {
    const pauses = gaps.filter((_, at) => (at + 1) % count === 0);
    const within = Math.max(...gaps.filter((_, at) => (at + 1) % count !== 0));
    return pauses.length > 0 && Math.min(...pauses) >= Math.max(MIN_PAUSE_MS, PAUSE_RATIO * within);
  });
  if (byPause) return byPause;

  const models = column("name");
  const repeatsEvery = (count: number): boolean => models.every((model, at) => model === models[at % count]);
  if (!repeatsEvery(1)) return counts.find(repeatsEvery) ?? 1;
  if (gaps.some((gap) => gap >= MIN_PAUSE_MS)) return 1;
  if (stated > 1 && gaps.length === 0) return stated;
  // A few rows that name a model, and no time between them, are one look at several cards.
  return whole && rows.length <= MAX_CARDS && models.length > 0 && stated !== 1 ? rows.length : 1;
}

/** Says, of each card in turn, whether it begins a sample: cards keep their order, though some may be missing. */
export function trackCardOrder(): (key: string, rowsWereLost?: boolean) => boolean {
  const ranks = new Map<string, number>();
  let last = { key: "", rank: Infinity };
  return (key, rowsWereLost = false) => {
    if (ranks.size > 1024) ranks.clear();
    // When the first sample lacks its first card, that card is met last, but still comes first.
    const comesFirst = !ranks.has(key) && rowsWereLost && key.localeCompare(last.key, "en", { numeric: true }) < 0;
    const rank = ranks.get(key) ?? (comesFirst ? -ranks.size : ranks.size);
    ranks.set(key, rank);
    const begins = rank <= last.rank;
    last = { key, rank };
    return begins;
  };
}
