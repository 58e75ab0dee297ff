import { UserError } from "./errors.ts";

export const KIB = 1024;
export const MIB: number = 1024 ** 2;
export const GIB: number = 1024 ** 3;

/** How a missing value is written. It is never drawn as 0. */
export const UNKNOWN = "n/a";

export const MINUTE_MS = 60_000;
export const HOUR_MS: number = 60 * MINUTE_MS;
export const DAY_MS: number = 24 * HOUR_MS;

const MS_PER: Record<string, number> = { ms: 1, s: 1000, m: MINUTE_MS, h: HOUR_MS };

/** Reads `500ms`, `30s`, `10m` or `2h` as milliseconds. */
export function parseDuration(text: string): number {
  const [, amount, unit] = /^(\d+\.?\d*|\.\d+) ?(ms|s|m|h)$/.exec(text.trim()) ?? [];
  const ms = Number(amount) * (MS_PER[unit ?? ""] ?? Number.NaN);
  if (ms > 0) return ms;
  const example = Number(text) > 0 ? `${Number(text)}s` : "30s";
  throw new UserError(
    `"${text}" is not a duration. Give a positive number and a unit (ms, s, m or h), as in ${example}.`,
  );
}

/** Three significant digits, without an exponent. */
export function formatNumber(value: number): string {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 0.9995) return String(Number(value.toPrecision(3)));
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

function scaled(value: number, step: number, units: readonly string[]): string {
  let rank = 0;
  while (rank < units.length - 1 && Math.abs(value) / step ** rank >= step - 0.5) rank++;
  const amount = value / step ** rank;
  return `${rank === 0 && Number.isInteger(amount) ? amount : formatNumber(amount)} ${units[rank]}`;
}

export function formatBytes(bytes: number | null): string {
  return bytes === null ? UNKNOWN : scaled(Math.round(bytes), KIB, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

/** A rate in powers of 1000, as datasheets give it: `formatRate(7.1e14, "FLOP/s")` is `710 TFLOP/s`. */
export function formatRate(value: number | null, unit: string): string {
  if (value === null) return UNKNOWN;
  return scaled(
    value,
    1000,
    ["", "k", "M", "G", "T", "P"].map((prefix) => prefix + unit),
  );
}

/** A number of things: in full up to 99999, and beyond that as in `2.73M`. */
export function formatCount(value: number): string {
  return value < 99_999.5 ? formatNumber(value) : formatRate(value, "").replace(" ", "");
}

export function formatSeconds(seconds: number | null): string {
  if (seconds === null) return UNKNOWN;
  if (seconds === 0) return "0 s";
  if (seconds < 0.9995e-3) return `${formatNumber(seconds * 1e6)} µs`;
  if (seconds < 0.9995) return `${formatNumber(seconds * 1e3)} ms`;
  return seconds < 120 ? `${formatNumber(seconds)} s` : formatElapsed(seconds);
}

/** A running clock, in its two largest units. */
export function formatElapsed(seconds: number | null): string {
  if (seconds === null) return UNKNOWN;
  const whole = Math.max(0, Math.floor(seconds));
  const two = (value: number): string => String(Math.floor(value)).padStart(2, "0");
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m${two(whole % 60)}s`;
  if (whole < 86_400) return `${Math.floor(whole / 3600)}h${two((whole % 3600) / 60)}m`;
  return `${Math.floor(whole / 86_400)}d${two((whole % 86_400) / 3600)}h`;
}

/** A reading rounded to a whole number, with its unit. */
export function formatWhole(value: number | null, unit: string): string {
  return value === null ? UNKNOWN : `${Math.round(value)}${unit}`;
}

/** `24/80 GiB`. Use below 10 keeps a decimal, so that a little is not shown as none. */
export function formatShare(usedBytes: number | null, totalBytes: number | null): string {
  if (totalBytes === null) return formatBytes(usedBytes);
  const [size, unit] = totalBytes >= GIB ? [GIB, "GiB"] : [MIB, "MiB"];
  const short = (bytes: number): string => (bytes / size).toFixed(bytes / size < 9.95 && bytes > 0 ? 1 : 0);
  return `${usedBytes === null ? UNKNOWN : short(usedBytes)}/${short(totalBytes)} ${unit}`;
}
