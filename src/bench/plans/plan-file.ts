// Reads a plan, and finds every mistake that can be found without looking at the machine.

import { dirname } from "node:path";
import { messageOf, UserError } from "../../core/errors.ts";
import { namesOf } from "../../core/params.ts";
import { findEngine } from "../../engines/list.ts";
import { type KeyPath, readTomlFile } from "../../system/toml.ts";
import { findTarget } from "../../workloads/targets.ts";
import type { Workload } from "../../workloads/workload.ts";
import { requireKnownNames, sweep } from "../place/sweep.ts";
import type { RunFlags } from "../run-flags.ts";
import { Mistakes } from "./mistakes.ts";
import { isTable, readSection, type Section } from "./plan-keys.ts";

export interface PlannedRun {
  targets: string[];
  flags: RunFlags;
  /** The file and line of one of its flags, or else of the run. */
  where(flag?: keyof RunFlags): string;
}

const EXAMPLE = 'Write [[run]], and under it a line such as workload = "matmul".';

function readToml(path: string): ReturnType<typeof readTomlFile> {
  try {
    return readTomlFile(path);
  } catch (error) {
    throw new UserError(`${messageOf(error)}. docs/plans.md shows a plan.`);
  }
}

/** The values for the parameters that these workloads have. */
export function setFor(workloads: readonly Workload[], set: RunFlags["set"] = {}): Record<string, string[]> {
  const has = (name: string): boolean => workloads.some(({ params }) => params.flatMap(namesOf).includes(name));
  return Object.fromEntries(Object.entries(set).filter(([name]) => has(name)));
}

/** `workloads` is null when some are unknown, and so might have the parameter. */
function validateSection({ flags, places }: Section, workloads: Workload[] | null, mistakes: Mistakes): void {
  for (const name of flags.engine ?? [])
    if (name !== "auto") mistakes.attempt(places.engine ?? [], () => findEngine(name));
  if (!workloads) return;
  for (const [name, values] of Object.entries(flags.set ?? {})) {
    mistakes.attempt(places[`set.${name}`] ?? [], () => {
      requireKnownNames(workloads, { [name]: values });
      for (const workload of workloads) sweep(workload, { [name]: values });
    });
  }
}

/** Its runs, each with the defaults from the top of the file. `name` is what the user calls it. */
export function readPlan(path: string, name = path): PlannedRun[] {
  const { table, lineOf } = readToml(path);
  const mistakes = new Mistakes(name, lineOf);
  const reading = { folder: dirname(path), mistakes };
  const { run: listed = [], ...rest } = table;
  const top = readSection(rest, [], reading);
  const tables = Array.isArray(listed)
    ? listed.map((each, index): [KeyPath, unknown] => [["run", index], each])
    : [[["run"], listed] as [KeyPath, unknown]];
  // A file of one run needs no header.
  if (tables.length === 0 && top.targets) tables.push([[], {}]);
  if (tables.length === 0) {
    mistakes.throwAny();
    mistakes.add([], `It lists no run. ${EXAMPLE}`);
  }

  const runs = tables.flatMap(([at, each]) => {
    if (!isTable(each)) {
      mistakes.add(at, `This is not a table. ${EXAMPLE}`);
      return [];
    }
    const own = readSection(each, at, reading);
    const places = { ...top.places, ...own.places };
    const targets = own.targets ?? top.targets ?? [];
    if (!places.targets) mistakes.add(at, `This run names no workload. Add a line such as workload = "matmul".`);
    const workloads = targets.flatMap(
      (target) => mistakes.attempt(places.targets ?? at, () => findTarget(target)) ?? [],
    );
    const allKnown = workloads.length > 0 && workloads.length === targets.length;
    validateSection(own, allKnown ? workloads : null, mistakes);
    const flags = { ...top.flags, ...own.flags, set: { ...setFor(workloads, top.flags.set), ...own.flags.set } };
    const where = (flag?: string): string => mistakes.where(places[flag ?? ""] ?? at);
    return [{ targets, flags, where, workloads, allKnown }];
  });
  const used = [...new Set(runs.flatMap(({ workloads }) => workloads))];
  validateSection(top, used.length > 0 && runs.every(({ allKnown }) => allKnown) ? used : null, mistakes);
  mistakes.throwAny();
  return runs;
}
