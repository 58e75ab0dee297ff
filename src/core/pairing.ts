// Which results of two sets can be set side by side.
import { geometricMean } from "simple-statistics";
import { type Judgement, judge, type Run } from "./compare.ts";
import { differences } from "./differences.ts";
import type { Params } from "./job.ts";
import type { Result } from "./result.ts";
import { isUrl } from "./server.ts";
import { runOfSteps } from "./step-times.ts";

/** Repeats of one run: the same work on the same device, engine and threads. */
export type Repeats = [Result, ...Result[]];

/** Its own ratio and interval are of a command's or a profile's whole time, whatever the verdict goes by. */
export interface Pair extends Judgement {
  /** Of the times of a step, where every run of the user's program has those. The verdict is then theirs. */
  steps: (Judgement & { aSeconds: number; bSeconds: number }) | null;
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
export function workKey({ kind, workload, file, params, command }: Result): string {
  if (kind === "profile" && command)
    return `profile ${
      command.argv
        .find((word) => word.endsWith(".py"))
        ?.split("/")
        .at(-1) ?? command.argv[0]
    }`;
  if (isUrl(workload)) return `server ${paramsKey({ ...params, model: "" })}`;
  const placeless = file && params.model === file.path ? { ...params, model: "" } : params;
  return `${file?.fingerprint ?? workload} ${paramsKey(placeless)}`;
}

/** Results with the same key are repeats, and only those are pooled. */
export function runKey(result: Result): string {
  const { device, devices, engine, threads, machine, options, command } = result;
  // The queue gives a command whichever GPUs are free.
  if (command)
    return JSON.stringify([
      result.kind,
      command.argv,
      paramsKey(result.params),
      machine?.name,
      devices.map(({ name }) => name),
    ]);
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

function bySteps(...sides: [Repeats, Repeats]): Pair["steps"] {
  const [a = [], b = []] = sides.map((runs) => runs.flatMap((run) => (run.command && runOfSteps(run)) || []));
  if (a.length + b.length < sides.flat().length) return null;
  const [aSeconds = 0, bSeconds = 0] = [a, b].map((runs) => geometricMean(runs.map(({ seconds }) => seconds.median)));
  return { ...judge(a, b), aSeconds, bSeconds };
}

export function pairOf(a: Repeats, b: Repeats): Pair {
  const judged = judge(a as Run[], b as Run[]);
  const itself =
    a.length === b.length &&
    a.every(({ id, seconds }) => b.some((other) => other.id === id && other.seconds?.median === seconds?.median));
  const steps = itself ? null : bySteps(a, b);
  if (!itself) return { a, b, ...judged, verdict: (steps ?? judged).verdict, steps, differences: differences(a, b) };
  return {
    a,
    b,
    ratio: 1,
    interval: { ...judged.interval, low: 1, high: 1 },
    verdict: "same",
    steps,
    rounds: null,
    fastest: null,
    decidedBy: "medians",
    differences: ["nothing: A and B are the very same runs"],
  };
}

/** A profile that has the times of its steps can be compared. */
function withWholeTime(result: Result): Result {
  const { kind, command, measuredSeconds: median } = result;
  if (kind !== "profile" || !command || median === null || !runOfSteps(result)) return result;
  return { ...result, seconds: { median, min: null, p95: null, max: null, mean: null, spreadPercent: null } };
}

export function compareResults(givenA: readonly Result[], givenB: readonly Result[]): Compared {
  const [sideA, sideB] = [givenA.map(withWholeTime), givenB.map(withWholeTime)];
  const inB = new Set(sideB.map(workKey));
  // Two runs of one sweep are compared for the very values in which they differ.
  const unlike = !sideA.some((result) => inB.has(workKey(result)));
  const keyOf = (result: Result): string => (unlike && result.kind === "command" ? result.workload : workKey(result));
  const byWork = (results: readonly Result[]): Map<string, Repeats[]> =>
    grouped([...grouped(results.filter(isTimed), runKey).values()], ([first]) => keyOf(first));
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
        if (result.kind === "profile" && result.status === "ok" && !isTimed(result))
          reason = "it has no step times, which `profile --torch` takes";
        else if (!isTimed(result)) reason = `it has no time: its status is ${result.status}`;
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
