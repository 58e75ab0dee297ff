// A comparison in words, for the CLI and the TUI alike.
import type { Verdict } from "../core/compare.ts";
import { deviceLabel } from "../core/device.ts";
import { grouped, type Pair, type Repeats, type Unpaired } from "../core/pairing.ts";
import { plural } from "../core/strings.ts";
import { formatNumber, formatSeconds } from "../core/units.ts";
import { type Fact, facts, type Tone } from "./facts.ts";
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

export function describePair({ a, b, ratio, interval, verdict, differences }: Pair): {
  title: string;
  tone?: Tone;
  facts: Fact[];
} {
  const words = {
    faster: `B is faster, by ${formatNumber(1 / ratio)}×`,
    slower: `B is slower, by ${formatNumber(ratio)}×`,
    same: "same",
    unclear: "unclear",
  };
  const few = Math.min(a.length, b.length) < 3;
  const advice = few
    ? "So few runs can only show a large change. Use `run --repeat 5`."
    : "The runs vary too much to tell. Take more, on a quieter machine.";
  return {
    title: `${jobTitle(a[0])}: ${words[verdict]}`,
    tone: TONE[verdict],
    facts: facts([
      ["A", sideText(a)],
      ["B", sideText(b)],
      [
        "B/A",
        `${formatNumber(ratio)}, and with ${interval.confidence * 100}% confidence from ${formatNumber(interval.low)} to ${formatNumber(interval.high)}`,
      ],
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
