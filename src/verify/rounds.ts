// Sets two speeds side by side in paired rounds. One pair of runs can miss a target of 0.98 by noise alone.
import { median } from "simple-statistics";
import type { Finding } from "./finding.ts";

export interface Rounds {
  /** It ends after this many if each met its targets. */
  least: number;
  most: number;
}

/** Our speed over the peer's, by the name of what was timed. */
export type Ratios = Record<string, number>;

export const isFinding = (value: object): value is Finding => "detail" in value;

/** Rounded down, so that a ratio under its target is never shown as at it. */
export const ratioText = (ratio: number, digits = 2): string =>
  (Math.floor(ratio * 10 ** digits + 1e-9) / 10 ** digits).toFixed(digits);

export interface Compared {
  status: Finding["status"];
  medians: Ratios;
  /** What to add to the ratios, when they are in doubt. */
  remark: string;
  rounds: Ratios[];
}

/**
 * A target is met by the median of the rounds, and missed only if every round misses it. Between those nothing is shown,
 * and the step is skipped. `round` gives a finding when a side did not run, which ends it.
 */
export async function inPairedRounds(
  { least, most }: Rounds,
  targets: Ratios,
  round: (oursFirst: boolean) => Promise<Ratios | Finding>,
): Promise<Compared | Finding> {
  const rounds: Ratios[] = [];
  const names = Object.keys(targets);
  const met = (ratios: Ratios, name: string): boolean => (ratios[name] as number) >= (targets[name] as number);
  const allMet = (ratios: Ratios): boolean => names.every((name) => met(ratios, name));
  while (rounds.length < least || (rounds.length < most && !rounds.every(allMet))) {
    // The second side finds the card warmer, so they take turns.
    const ratios = await round(rounds.length % 2 === 1);
    if (isFinding(ratios)) return ratios;
    rounds.push(ratios);
  }
  const medians = Object.fromEntries(names.map((name) => [name, median(rounds.map((each) => each[name] as number))]));
  const missed = names.some((name) => !rounds.some((ratios) => met(ratios, name)));
  const status = allMet(medians) ? "pass" : missed ? "fail" : "skipped";
  const remark = status === "skipped" ? "The rounds fall on both sides of the target, so noise hides the answer." : "";
  return { status, medians, remark, rounds };
}
