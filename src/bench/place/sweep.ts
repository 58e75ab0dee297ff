import { UserError } from "../../core/errors.ts";
import type { Params } from "../../core/job.ts";
import { namesOf, parseParam } from "../../core/params.ts";
import { suggest } from "../../core/strings.ts";
import type { Workload } from "../../workloads/workload.ts";

/** At five seconds each, this is more than an hour. */
export const MAX_JOBS = 1000;

export function tooMany(count: number): UserError {
  return new UserError(`That makes ${count} jobs, and the limit is ${MAX_JOBS} at a time. Shorten the lists.`);
}

/** A name that only some of the workloads have applies to those. One that none has is a mistake. */
export function requireKnownNames(workloads: readonly Workload[], set: Record<string, string[]>): void {
  const known = [...new Set(workloads.flatMap(({ params }) => params.flatMap(namesOf)))];
  const unknown = Object.keys(set).find((name) => !known.includes(name));
  if (unknown === undefined) return;
  const names = [...new Set(workloads.map(({ name }) => name))];
  const subject = names.length === 1 ? `${names[0]} has no` : `None of ${names.join(", ")} has a`;
  throw new UserError(`${subject} parameter "${unknown}". ${suggest(unknown, known)}`);
}

/** `size=1,024` is one number with a thousands separator, and would run as sizes 1 and 24. */
function refuseGroupedDigits(name: string, values: readonly string[]): void {
  const part = values.find((text) => /^0\d+(\.\d*)?$/.test(text));
  if (part === undefined || values.length < 2) return;
  throw new UserError(
    `${name}=${values.join(",")} has the part "${part}", and commas part the values of a sweep. Write a number like 1024 or 1_024.`,
  );
}

/** Every combination of the given values. */
export function sweep(workload: Workload, set: Record<string, string[]>): Params[] {
  const axes = workload.params.flatMap((param) => {
    const key = namesOf(param).find((name) => Object.hasOwn(set, name));
    const values = key === undefined ? undefined : set[key];
    if (values) refuseGroupedDigits(param.name, values);
    return values ? [{ name: param.name, values: values.map((text) => parseParam(param, text)) }] : [];
  });
  const count = axes.reduce((product, { values }) => product * values.length, 1);
  if (count > MAX_JOBS) throw tooMany(count);
  return axes.reduce<Params[]>(
    (points, { name, values }) => points.flatMap((point) => values.map((value) => ({ ...point, [name]: value }))),
    [{}],
  );
}
