// A comparison in words, for the CLI and the TUI alike.
import { decidingOf, type Estimate, type Verdict } from "../core/compare.ts";
import { deviceLabel } from "../core/device.ts";
import { type Compared, grouped, type Pair, type Repeats, type Unpaired } from "../core/pairing.ts";
import { joined, known, plural } from "../core/strings.ts";
import { formatNumber, formatSeconds } from "../core/units.ts";
import { devicesLabel } from "./command.ts";
import { type Fact, facts, type TextTable, type Tone } from "./facts.ts";
import { jobTitle } from "./result.ts";

const TONE: Record<Verdict, Tone | undefined> = { faster: "good", slower: "bad", same: undefined, unclear: "warn" };

/** The geometric mean of the runs' medians, which is what the ratio is of. */
export function typicalSeconds(runs: Repeats): number {
  return Math.exp(runs.reduce((sum, { seconds }) => sum + Math.log(seconds?.median ?? Number.NaN), 0) / runs.length);
}

function sideText(runs: Repeats, stepSeconds: number | undefined): string {
  const [first] = runs;
  const [time, count] = [formatSeconds(typicalSeconds(runs)), plural(runs.length, "run")];
  if (!first.command) return `${time} a step on ${deviceLabel(first.device)} through ${first.engine}, ${count}`;
  return joined([
    known(stepSeconds, (seconds) => `${formatSeconds(seconds)} a step`),
    `${time} in all on ${devicesLabel(first)}`,
    count,
  ]);
}

const BASIS = { medians: "", rounds: ", round by round", fastest: ", in the least disturbed runs" };

function basisText({ a: [{ command }], steps, decidedBy }: Pair): string {
  return steps ? `, by step time${BASIS[steps.decidedBy]}` : `${command ? ", by whole time" : ""}${BASIS[decidedBy]}`;
}

function adviceFor({ a, b }: Pair): string {
  const few = Math.min(a.length, b.length) < 3;
  const more = {
    command: "Take more, as with `queue add --repeat 5 --tag NAME`",
    profile: "Profile each side a few more times, with the same --tag",
  }[a[0].kind as string];
  if (few) return `So few runs can only show a large change. ${more ?? "Use `run --repeat 5`"}.`;
  return `The runs vary too much to tell. ${more ?? "Take more, as `run --until-clear` does"}, or use a quieter machine.`;
}

function intervalText({ interval: { low, high } }: Estimate): string {
  return `${formatNumber(low)} to ${Number.isFinite(high) ? formatNumber(high) : "any"}`;
}

const estimateText = (estimate: Estimate): string =>
  `${formatNumber(estimate.ratio)}, and with ${estimate.interval.confidence * 100}% confidence from ${intervalText(estimate)}`;

function verdictText(pair: Pair): string {
  const deciding = decidingOf(pair);
  return deciding === (pair.steps ?? pair)
    ? pair.verdict + basisText(pair)
    : `${pair.verdict}${basisText(pair)}: ${formatNumber(deciding.ratio)} (${intervalText(deciding)})`;
}

export function describePair(pair: Pair): {
  title: string;
  tone?: Tone;
  facts: Fact[];
} {
  const { a, b, rounds, fastest, verdict, steps, differences } = pair;
  const { ratio } = decidingOf(pair);
  const words = {
    faster: `B is faster, by ${formatNumber(1 / ratio)}×`,
    slower: `B is slower, by ${formatNumber(ratio)}×`,
    same: "same",
    unclear: "unclear",
  };
  return {
    title: `${jobTitle(a[0])}: ${words[verdict]}${basisText(pair)}`,
    tone: TONE[verdict],
    facts: facts([
      ["A", sideText(a, steps?.aSeconds)],
      ["B", sideText(b, steps?.bSeconds)],
      ["B/A, a step", known(steps, estimateText)],
      [steps ? "B/A, in all" : "B/A", estimateText(pair)],
      ["By rounds", known(steps ? steps.rounds : rounds, estimateText)],
      ["Fastest", !steps && known(fastest, estimateText)],
      ...differences.map((difference): [string, string] => ["Differs", difference]),
      ["Note", verdict === "unclear" && adviceFor(pair)],
    ]),
  };
}

export function unpairedFacts(unpaired: readonly Unpaired[]): Fact[] {
  const text = ({ result, reason }: Unpaired): string =>
    `${jobTitle(result)} on ${deviceLabel(result.device)}: ${reason}`;
  return [...grouped(unpaired, (each) => each.side + text(each)).values()].map((same) => ({
    label: `In ${same[0].side}`,
    value: text(same[0]) + (same.length > 1 ? ` (${same.length} runs)` : ""),
  }));
}

/** What `compare --json` prints. */
export function comparisonDocument({ pairs, unpaired }: Compared): object {
  const side = (runs: Repeats): object => {
    const [{ device, engine, threads }] = runs;
    return { ids: runs.map(({ id }) => id), runs: runs.length, seconds: typicalSeconds(runs), device, engine, threads };
  };
  return {
    comparisons: pairs.map(({ a, b, ...judged }) => ({
      workload: a[0].workload,
      params: a[0].params,
      ...judged,
      comparedBy: judged.steps || !a[0].command ? "steps" : "whole-time",
      a: side(a),
      b: side(b),
    })),
    unpaired: unpaired.map(({ side, reason, result: { id, workload, params, device, status } }) => ({
      side,
      id,
      workload,
      params,
      device,
      status,
      reason,
    })),
  };
}

/** The answer for all the pairs, in one line. */
export function comparisonHeadline({ pairs, unpaired }: Compared, a: string, b: string): { text: string; tone?: Tone } {
  const verdicts = (["slower", "faster", "unclear", "same"] as const).flatMap((verdict) => {
    const count = pairs.filter((pair) => pair.verdict === verdict).length;
    return count > 0 ? { verdict, count } : [];
  });
  const counts = joined(verdicts.map(({ verdict, count }) => `${count} ${verdict}`)) || "nothing could be compared";
  const alone = unpaired.length > 0 && `${plural(unpaired.length, "result")} with no partner.`;
  return {
    text: joined([`${b} (B) against ${a} (A): ${counts}.`, alone], " "),
    tone: TONE[verdicts[0]?.verdict ?? "unclear"],
  };
}

export function comparisonTable({ pairs }: Compared): TextTable {
  return {
    headings: ["Workload", "Device", ">A", ">B", ">B/A", ">99% interval", "Verdict", ">Runs", "Also differs"],
    rows: pairs.map((pair) => {
      const { a, b, steps, verdict, differences } = pair;
      return [
        jobTitle(a[0]),
        [...new Set([a, b].map(([{ device }]) => deviceLabel(device)))].join(" → "),
        formatSeconds(steps?.aSeconds ?? typicalSeconds(a)),
        formatSeconds(steps?.bSeconds ?? typicalSeconds(b)),
        formatNumber((steps ?? pair).ratio),
        intervalText(steps ?? pair),
        { text: verdictText(pair), tone: TONE[verdict] },
        `${a.length} and ${b.length}`,
        differences.join("; "),
      ];
    }),
  };
}
