import { statSync } from "node:fs";
import { UserError } from "../core/errors.ts";
import { isDevice } from "../core/filter.ts";
import type { Result } from "../core/result.ts";
import { suggest } from "../core/strings.ts";
import { readExported } from "./exported-file.ts";
import { matchId, type ResultStore } from "./store.ts";

/** An id's start or end must be this long, so that a mistyped tag is not taken for one. */
const LEAST_ID_PART = 4;

/** A pipe counts, as in `compare <(ssh node gpubench-tui export --json) ours`. */
function isFile(path: string): boolean {
  try {
    return !statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The results that a user's word stands for: a tag, a file, either with `@DEVICE` or `@ENGINE` after it, or ids. */
export function selectResults(given: string, store: ResultStore, problems: string[]): Result[] {
  const entries = store.entries(problems);
  const tags = [...new Set(entries.flatMap(({ tag }) => tag ?? []))];
  const whole = (name: string): Result[] | null => {
    if (!tags.includes(name)) return isFile(name) ? readExported(name) : null;
    const found = store.find({ filter: { tag: [name] } });
    problems.push(...found.problems);
    return found.results;
  };
  const all = whole(given);
  if (all) return all;

  const [, name, where] = /^(.+)@([^@]+)$/s.exec(given) ?? [];
  const named = name === undefined ? null : whole(name);
  if (named && where) {
    const there = named.filter(({ device, engine }) => engine === where || isDevice(device, where));
    if (there.length > 0) return there;
    const places = new Set(named.flatMap(({ device, engine }) => [String(device.index ?? device.kind), engine]));
    throw new UserError(`${name} has no result on "${where}". ${suggest(where, [...places])}`);
  }

  const ids = entries.map(({ id }) => id);
  const isId = (part: string): boolean =>
    part.length >= LEAST_ID_PART && ids.some((id) => id.startsWith(part) || id.endsWith(part));
  const parts = given.split(",");
  if (parts.some(isId))
    return [...new Set(parts.map((part) => matchId(part, ids, "result")))].flatMap((id) => store.read(id) ?? []);
  if (/\/|\.json$/.test(given)) throw new UserError(`There is no file ${given}. Check the path.`);
  throw new UserError(`There is no tag, result or file "${given}". ${suggest(given, [...tags, ...ids.slice(-1000)])}`);
}
