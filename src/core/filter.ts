// Which stored results someone wants to see.

import { UserError } from "./errors.ts";
import type { Result, Status } from "./result.ts";
import { suggest } from "./strings.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "./units.ts";

/** As much of a result as filters look at. */
export type Filterable = Pick<Result, "id" | "workload" | "name" | "tag" | "engine" | "status" | "finishedAt"> & {
  device: Pick<Result["device"], "id" | "kind" | "index" | "name">;
};

/** A result must pass every part that is given, and one of the values in each. */
export interface ResultFilter {
  workload?: string[];
  /** A part of a command's name. */
  name?: string[];
  device?: string[];
  engine?: string[];
  tag?: string[];
  status?: string[];
  /** Milliseconds since the epoch. */
  since?: number;
  until?: number;
  /** Each must be a part of the workload, name, tag, device, engine, status or id. */
  words?: string[];
}

/** By kind (`cpu`, `gpu`, `software`), index, the start of a UUID, or a part of a GPU's name. */
export function isDevice({ id, kind, index, name }: Filterable["device"], given: string): boolean {
  const wanted = given.toLowerCase();
  if (/^\d{1,2}$/.test(wanted)) return index === Number(wanted);
  if (["cpu", "gpu", "software"].includes(wanted)) return kind === wanted;
  return (
    kind === "gpu" && (wanted === "all" || id.toLowerCase().startsWith(wanted) || name.toLowerCase().includes(wanted))
  );
}

export function passes(result: Filterable, filter: ResultFilter): boolean {
  const among = (values: string[] | undefined, value: string | null): boolean =>
    !values || (value !== null && values.includes(value));
  const { workload, name, tag, device, engine, status, id } = result;
  if (
    !(among(filter.workload, workload) || among(filter.workload, name ?? null)) ||
    (filter.name && !filter.name.some((part) => (name ?? workload).toLowerCase().includes(part.toLowerCase()))) ||
    !among(filter.tag, tag) ||
    !among(filter.engine, engine) ||
    !among(filter.status, status)
  )
    return false;
  if (filter.device && !filter.device.some((given) => isDevice(device, given))) return false;
  if (filter.since !== undefined && !(Date.parse(result.finishedAt) >= filter.since)) return false;
  if (filter.until !== undefined && !(Date.parse(result.finishedAt) <= filter.until)) return false;
  if (!filter.words) return true;
  const text = [workload, name, tag, device.kind, device.name, engine, status].join(" ").toLowerCase();
  return filter.words.every((word) => text.includes(word.toLowerCase()) || word === id);
}

const MS_PER = { m: MINUTE_MS, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };

/** `2026-01-31`, `2026-01-31 14:00` (local time, unless a zone follows) or an age such as `7d`. `until` takes in the whole day. */
export function parseMoment(text: string, edge: "since" | "until", nowMs: number = Date.now()): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)([mhdw])$/.exec(text.trim()) ?? [];
  if (unit) return nowMs - Number(amount) * MS_PER[unit as keyof typeof MS_PER];
  const [, day, time] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?))?$/.exec(text.trim()) ?? [];
  const ms = Date.parse(`${day}T${time ?? (edge === "since" ? "00:00" : "23:59:59.999")}`);
  // Date.parse turns 30 February into a day of March.
  if (!Number.isNaN(ms) && new Date(`${day}T00:00Z`).toISOString().startsWith(`${day}`)) return ms;
  throw new UserError(
    `${edge}: "${text}" is not a date. Write it like 2026-01-31 or 2026-01-31T14:00, or give an age such as 7d.`,
  );
}

// Apart from the result's schema, which every command would otherwise load as it starts.
export const STATUSES: readonly Status[] = ["ok", "wrong", "failed", "skipped", "stopped"];

/** Refuses a mistyped status, which as a filter would look like an answer of "none". */
export function parseStatus(given: string): Status {
  const status = STATUSES.find((each) => each === given.toLowerCase());
  if (status) return status;
  throw new UserError(`There is no status "${given}". ${suggest(given, STATUSES)}`);
}

const LISTS = ["workload", "name", "device", "engine", "tag", "status"] as const;

/** From words such as `matmul device:0 since:7d`. */
export function parseFilter(text: string): ResultFilter {
  const filter: ResultFilter = {};
  for (const word of text.split(" ").filter(Boolean)) {
    const [, name, value = ""] = /^([a-z]+):(.*)$/.exec(word) ?? [];
    const list = LISTS.find((each) => each === name);
    if (name === undefined) filter.words = [...(filter.words ?? []), word];
    else if (list) filter[list] = value.split(",");
    else if (name === "since" || name === "until") filter[name] = parseMoment(value, name);
    else throw new UserError(`There is no filter "${name}". ${suggest(name, [...LISTS, "since", "until"])}`);
  }
  filter.status &&= filter.status.map(parseStatus);
  return filter;
}
