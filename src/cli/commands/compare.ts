import { EXIT } from "../../core/errors.ts";
import { type Compared, compareResults, type Repeats } from "../../core/pairing.ts";
import { selectResults } from "../../results/select.ts";
import { ResultStore } from "../../results/store.ts";
import { describePair, typicalSeconds, unpairedFacts } from "../../text/comparison.ts";
import { jobTitle } from "../../text/result.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";

function document({ pairs, unpaired }: Compared): object {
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

function print(output: Output, { pairs, unpaired }: Compared): void {
  for (const pair of pairs) output.section(describePair(pair));
  if (unpaired.length === 0) return;
  output.line("With no partner", "warn");
  output.facts(unpairedFacts(unpaired), "  ");
}

/** Whether the gate fails. What it cannot judge, it says. */
function gate(output: Output, { pairs, unpaired }: Compared, percent: number): boolean {
  const over = pairs.filter(({ ratio }) => ratio > 1 + percent / 100);
  for (const { a, ratio, verdict } of over) {
    const slower = `${jobTitle(a[0])} is ${(100 * (ratio - 1)).toFixed(1)}% slower`;
    output.warn(
      verdict === "slower"
        ? `${slower}, and the limit is ${percent}%.`
        : `${slower}, but that is within the noise, so it does not fail. Take more runs with --repeat.`,
    );
  }
  const broken = unpaired.filter(
    ({ side, result }) => side === "B" && (result.status === "failed" || result.status === "wrong"),
  );
  for (const { result } of broken) output.warn(`${jobTitle(result)} is ${result.status} in B, which fails the gate.`);
  if (unpaired.length > broken.length)
    output.warn(`The gate did not judge ${unpaired.length - broken.length} of the results, which have no partner.`);
  return broken.length > 0 || over.some(({ verdict }) => verdict === "slower");
}

export function compare(
  settings: Settings,
  [a = "", b = ""]: string[],
  { failIfSlower }: { failIfSlower?: number },
): number {
  const output = new Output(settings);
  const store = new ResultStore(settings.stateDir, settings);
  const problems: string[] = [];
  const compared = compareResults(selectResults(a, store, problems), selectResults(b, store, problems));
  for (const problem of new Set(problems)) output.warn(problem);
  if (settings.json) output.json(document(compared));
  else print(output, compared);
  if (failIfSlower !== undefined && gate(output, compared, failIfSlower)) return EXIT.failed;
  if (compared.pairs.length > 0) return EXIT.done;
  output.warn("Nothing could be compared. Both sides need a good run of the same workload with the same parameters.");
  return EXIT.nothingRan;
}
