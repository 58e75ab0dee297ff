// A comparison in words, for the CLI and the TUI alike.
import { decidingOf, type Estimate, type Verdict } from "../core/compare.ts";
import { deviceLabel } from "../core/device.ts";
import { type Compared, grouped, type Pair, type Repeats, type Unpaired } from "../core/pairing.ts";
import { joined, known, plural } from "../core/strings.ts";
import { formatNumber, formatSeconds } from "../core/units.ts";
import { type Fact, facts, type TextTable, type Tone } from "./facts.ts";
import { jobTitle } from "./result.ts";

const TONE: Record<Verdict, Tone | undefined> = { faster: "good", slower: "bad", same: undefined, unclear: "warn" };

/** The geometric mean of the runs' medians, which is what the ratio is of. */
export function typicalSeconds(runs: Repeats): number {
  return Math.exp(runs.reduce((sum, { seconds }) => sum + Math.log(seconds?.median ?? Number.NaN), 0) / runs.length);
}

function sideText(runs: Repeats): string {
  const [{ device, engine }] = runs;
  return `${formatSeconds(typicalSeconds(runs))} a step on ${deviceLabel(device)} through ${engine}, ${plural(runs.length, "run")}`;
}

const BASIS = { medians: "", rounds: ", round by round", fastest: ", in the least disturbed runs" };

function intervalText({ interval: { low, high } }: Estimate): string {
  return `${formatNumber(low)} to ${Number.isFinite(high) ? formatNumber(high) : "any"}`;
}

const estimateText = (estimate: Estimate): string =>
  `${formatNumber(estimate.ratio)}, and with ${estimate.interval.confidence * 100}% confidence from ${intervalText(estimate)}`;

function verdictText(pair: Pair): string {
  const deciding = decidingOf(pair);
  return deciding === pair
    ? pair.verdict
    : `${pair.verdict}${BASIS[pair.decidedBy]}: ${formatNumber(deciding.ratio)} (${intervalText(deciding)})`;
}

export function describePair(pair: Pair): {
  title: string;
  tone?: Tone;
  facts: Fact[];
} {
  const { a, b, rounds, fastest, verdict, decidedBy, differences } = pair;
  const { ratio } = decidingOf(pair);
  const words = {
    faster: `B is faster, by ${formatNumber(1 / ratio)}×`,
    slower: `B is slower, by ${formatNumber(ratio)}×`,
    same: "same",
    unclear: "unclear",
  };
  const few = Math.min(a.length, b.length) < 3;
  const advice = few
    ? "So few runs can only show a large change. Use `run --repeat 5`."
    : "The runs vary too much to tell. Take more, as `run --until-clear` does, or use a quieter machine.";
  return {
    title: `${jobTitle(a[0])}: ${words[verdict]}${BASIS[decidedBy]}`,
    tone: TONE[verdict],
    facts: facts([
      ["A", sideText(a)],
      ["B", sideText(b)],
      ["B/A", estimateText(pair)],
      ["By rounds", known(rounds, estimateText)],
      ["Fastest", known(fastest, estimateText)],
      ...differences.map((difference): [string, string] => ["Differs", difference]),
      ["Note", verdict === "unclear" && advice],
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
      const { a, b, ratio, verdict, differences } = pair;
      return [
        jobTitle(a[0]),
        [...new Set([a, b].map(([{ device }]) => deviceLabel(device)))].join(" → "),
        formatSeconds(typicalSeconds(a)),
        formatSeconds(typicalSeconds(b)),
        formatNumber(ratio),
        intervalText(pair),
        { text: verdictText(pair), tone: TONE[verdict] },
        `${a.length} and ${b.length}`,
        differences.join("; "),
      ];
    }),
  };
}
