// Which results of two sets can be set side by side.
import { type Judgement, judge, type Run } from "./compare.ts";
import { differences } from "./differences.ts";
import type { Params } from "./job.ts";
import type { Result } from "./result.ts";
import { isUrl } from "./server.ts";

/** Repeats of one run: the same work on the same device, engine and threads. */
export type Repeats = [Result, ...Result[]];

export interface Pair extends Judgement {
  a: Repeats;
  b: Repeats;
  /** What else is not the same on both sides. */
  differences: string[];
}

export interface Unpaired {
  side: "A" | "B";
  result: Result;
  reason: string;
}

export interface Compared {
  pairs: Pair[];
  unpaired: Unpaired[];
}

export function grouped<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export const isTimed = ({ status, seconds }: Result): boolean => status === "ok" && (seconds?.median ?? 0) > 0;

/** The same for equal parameters, in whatever order. */
export const paramsKey = (params: Params): string => JSON.stringify(Object.entries(params).sort());

/** A file is known by its content, whatever its name and place. Two servers under the same load do the same work. */
export function workKey({ workload, file, params }: Result): string {
  if (isUrl(workload)) return `server ${paramsKey({ ...params, model: "" })}`;
  const placeless = file && params.model === file.path ? { ...params, model: "" } : params;
  return `${file?.fingerprint ?? workload} ${paramsKey(placeless)}`;
}

/** Results with the same key are repeats, and only those are pooled. */
export function runKey(result: Result): string {
  const { device, devices, engine, threads, machine, options, command } = result;
  // The queue gives a command whichever GPUs are free.
  if (command) return JSON.stringify([command.argv, machine?.name, devices.map(({ name }) => name)]);
  const server = result.serving && [result.workload, result.serving.model];
  return JSON.stringify([
    workKey(result),
    server,
    machine?.name,
    device.id,
    engine,
    threads,
    options.quick,
    options.data,
  ]);
}

/** From the closest likeness to the loosest. The last holds for any two. */
const LIKENESSES: ((result: Result) => unknown[])[] = [
  ({ device, engine, threads, options }) => [device.id, engine, threads, options.data],
  ({ device, devices, engine, threads, command }) =>
    command ? [command.argv, devices.length] : [device.id, engine, threads],
  ({ device, engine }) => [device.kind, device.index, engine],
  ({ device }) => [device.kind, device.index],
  ({ device }) => [device.kind],
  () => [],
];

/** Pairs off those that are alone of their kind on both sides, closest first. One that is alone meets all the others. */
function match(left: Repeats[], right: Repeats[]): [Repeats, Repeats][] {
  const pairs: [Repeats, Repeats][] = [];
  const free = (runs: Repeats): boolean => !pairs.some((pair) => pair.includes(runs));
  for (const likeness of LIKENESSES) {
    const keyOf = ([first]: Repeats): string => JSON.stringify(likeness(first));
    const theirs = grouped(right.filter(free), keyOf);
    for (const [key, ours] of grouped(left.filter(free), keyOf)) {
      const others = theirs.get(key) ?? [];
      if (ours.length === 1 || others.length === 1)
        pairs.push(...ours.flatMap((a) => others.map((b): [Repeats, Repeats] => [a, b])));
    }
  }
  return pairs;
}

export function pairOf(a: Repeats, b: Repeats): Pair {
  const judged = judge(a as Run[], b as Run[]);
  const itself =
    a.length === b.length &&
    a.every(({ id, seconds }) => b.some((other) => other.id === id && other.seconds?.median === seconds?.median));
  if (!itself) return { a, b, ...judged, differences: differences(a, b) };
  return {
    a,
    b,
    ratio: 1,
    interval: { ...judged.interval, low: 1, high: 1 },
    verdict: "same",
    rounds: null,
    fastest: null,
    decidedBy: "medians",
    differences: ["nothing: A and B are the very same runs"],
  };
}

export function compareResults(sideA: readonly Result[], sideB: readonly Result[]): Compared {
  const byWork = (results: readonly Result[]): Map<string, Repeats[]> =>
    grouped([...grouped(results.filter(isTimed), runKey).values()], ([first]) => workKey(first));
  const [worksA, worksB] = [byWork(sideA), byWork(sideB)];
  const pairs = [...worksA].flatMap(([key, left]) => match(left, worksB.get(key) ?? []).map(([a, b]) => pairOf(a, b)));

  const leftOver = (side: Unpaired["side"], results: readonly Result[], others: readonly Result[]): Unpaired[] => {
    const paired = new Set(pairs.flatMap((pair) => (side === "A" ? pair.a : pair.b)));
    const otherWorks = grouped(others, workKey);
    return results
      .filter((result) => !paired.has(result))
      .map((result) => {
        const alike = otherWorks.get(workKey(result));
        let reason = "the other side has no run of this workload";
        if (!isTimed(result)) reason = `it has no time: its status is ${result.status}`;
        else if (alike?.some(isTimed)) reason = "the other side's runs of it are on other devices or engines";
        else if (alike) reason = `the other side's run of it is ${alike[0].status}`;
        else if (result.file && !others.some(({ file }) => file?.fingerprint === result.file?.fingerprint))
          reason = "the other side has no run of a file with this content";
        else if (result.file || others.some(({ workload }) => workload === result.workload))
          reason = "the other side ran it with other parameters";
        return { side, result, reason };
      });
  };
  return { pairs, unpaired: [...leftOver("A", sideA, sideB), ...leftOver("B", sideB, sideA)] };
}

/** `a` and `b` are the sides as the user named them. */
export interface Comparison {
  a: string;
  b: string;
  compared: Compared;
}
