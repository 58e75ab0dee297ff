// A plan's keys are the options of `run`, read by the same code, so that a new option is a new key too.

import { resolve } from "node:path";
import { UserError } from "../../core/errors.ts";
import { expandHome } from "../../core/home.ts";
import { suggest } from "../../core/strings.ts";
import type { KeyPath } from "../../system/toml.ts";
import { WORKLOADS } from "../../workloads/list.ts";
import type { RunFlags } from "../run-flags.ts";
import { RUN_OPTIONS, type RunOption } from "../run-options.ts";
import type { Mistakes } from "./mistakes.ts";

export type Table = Record<string, unknown>;

/** What the top of a plan, or one of its runs, says. */
export interface Section {
  targets?: string[];
  flags: RunFlags;
  /** Where each flag, `targets`, and each `set.NAME` was written. */
  places: Record<string, KeyPath>;
}

const PLURALS = new Map(["workload", "device", "engine"].map((name) => [`${name}s`, name]));

export function isTable(value: unknown): value is Table {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

function textOf(key: string, value: unknown): string {
  if (typeof value !== "object") return String(value);
  const kind = Array.isArray(value) ? "a list" : value instanceof Date ? "a date without quotes" : "a table";
  throw new UserError(`${key} cannot be ${kind}. Give a number, or text in quotes.`);
}

/** `[1, 2]` and `"1,2"` are the same. */
function listOf(key: string, value: unknown): string[] {
  const texts = (Array.isArray(value) ? value : [value]).map((item) => textOf(key, item));
  const items = texts.flatMap((text) => text.split(",")).flatMap((item) => item.trim() || []);
  if (items.length === 0) throw new UserError(`${key} is given no value. Give one, or a list.`);
  return items;
}

function pathFrom(folder: string, given: string): string {
  if (given === "") throw new UserError("The path is empty. Give one, absolute or from the plan's folder.");
  return resolve(folder, expandHome(given));
}

function optionValue(option: RunOption, key: string, value: unknown, folder: string): unknown {
  if (!option.value) {
    if (typeof value === "boolean") return value;
    throw new UserError(`${key} is true or false, without quotes.`);
  }
  if (option.value === "list") return listOf(key, value);
  const given = textOf(key, value);
  const text = option.value === "path" ? pathFrom(folder, given) : given;
  try {
    return option.read ? option.read(text) : text;
  } catch (error) {
    throw error instanceof UserError ? new UserError(error.message.replace(/^--/, "")) : error;
  }
}

function unknownKey(key: string, value: unknown): string {
  const none = `There is no key "${key}".`;
  if (Array.isArray(value) && value.some(isTable)) return `${none} Begin each run or sweep with [[run]].`;
  if (WORKLOADS.some(({ params }) => params.some(({ name }) => name === key)))
    return `${none} Write a workload's parameter as set.${key}.`;
  const names = ["run", "workload", ...RUN_OPTIONS.map(({ name }) => name), ...PLURALS.keys()];
  return `${none} ${suggest(key, names)}`;
}

interface Reading {
  folder: string;
  mistakes: Mistakes;
}

export function readSection(table: Table, at: KeyPath, { folder, mistakes }: Reading): Section {
  const section: Section = { flags: {}, places: {} };
  const readSet = (value: unknown, path: KeyPath): void => {
    if (!isTable(value)) throw new UserError("set is a table, as in set = { size = [1024, 4096] }.");
    const entries = Object.entries(value).flatMap(([name, values]) => {
      section.places[`set.${name}`] = [...path, name];
      const list = mistakes.attempt([...path, name], () => listOf(name, values));
      // Of parameters, only llm's model is a path.
      const placed = list?.map((each) => (name === "model" && /\/|\.json$/.test(each) ? pathFrom(folder, each) : each));
      return placed ? [[name, placed] as const] : [];
    });
    section.flags.set = Object.fromEntries(entries);
  };
  for (const [key, value] of Object.entries(table)) {
    const path = [...at, key];
    const name = PLURALS.get(key) ?? key.replaceAll("_", "-");
    const option = RUN_OPTIONS.find((each) => each.name === name);
    const field = name === "workload" ? "targets" : option?.flag;
    mistakes.attempt(path, () => {
      if (!field) throw new UserError(unknownKey(key, value));
      const earlier = section.places[field];
      if (earlier) throw new UserError(`${key} and ${earlier.at(-1)} are the same key. Keep one.`);
      section.places[field] = path;
      if (field === "set") readSet(value, path);
      else if (option) Object.assign(section.flags, { [field]: optionValue(option, key, value, folder) });
      else section.targets = listOf(key, value).map((each) => (/[./]/.test(each) ? pathFrom(folder, each) : each));
    });
  }
  return section;
}
