import { decidingOf } from "../../core/compare.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import type { Comparison } from "../../core/pairing.ts";
import { type Compared, compareResults, isTimed, workKey } from "../../core/pairing.ts";
import type { Result } from "../../core/result.ts";
import { selectResults } from "../../results/select.ts";
import { ResultStore } from "../../results/store.ts";
import { writeOutput } from "../../system/output-file.ts";
import { comparisonDocument } from "../../text/comparison.ts";
import { jobTitle } from "../../text/result.ts";
import { Output } from "../output.ts";
import { printCompared } from "../print-run.ts";
import type { Settings } from "../settings.ts";

/** B's runs that were skipped or stopped where A has a time. What neither side could run is no change. */
function leftOut({ pairs, unpaired }: Compared, sideA: readonly Result[]): Result[] {
  const place = (result: Result): string => JSON.stringify([workKey(result), result.device.id, result.engine]);
  const [ran, notRan] = [sideA.filter(isTimed), sideA.filter((result) => !isTimed(result))];
  const [works, places, excused] = [ran.map(workKey), ran.map(place), notRan.map(place)].map((keys) => new Set(keys));
  const judged = new Set(pairs.map(({ b }) => place(b[0])));
  return unpaired
    .flatMap(({ side, result }) => (side === "B" && ["skipped", "stopped"].includes(result.status) ? result : []))
    .filter((result) => works?.has(workKey(result)) && !judged.has(place(result)))
    .filter((result) => places?.has(place(result)) || !excused?.has(place(result)));
}

/** Whether the gate fails. What it cannot judge, it says. */
function gate(output: Output, compared: Compared, sideA: readonly Result[], percent: number): boolean {
  const { pairs, unpaired } = compared;
  const over = pairs.map((pair) => ({ ...pair, ...decidingOf(pair) })).filter(({ ratio }) => ratio > 1 + percent / 100);
  for (const { a, ratio, verdict } of over) {
    const slower = `${jobTitle(a[0])} is ${(100 * (ratio - 1)).toFixed(1)}% slower`;
    output.warn(
      verdict === "slower"
        ? `${slower}, and the limit is ${percent}%.`
        : `${slower}, but that is within the noise, so it does not fail. Take more runs with --repeat.`,
    );
  }
  const broken = [
    ...unpaired.flatMap(({ side, result }) =>
      side === "B" && ["failed", "wrong"].includes(result.status) ? result : [],
    ),
    // With no pair at all, the status already says that nothing ran.
    ...(pairs.length > 0 ? leftOut(compared, sideA) : []),
  ];
  for (const result of broken) output.warn(`${jobTitle(result)} is ${result.status} in B, which fails the gate.`);
  if (unpaired.length > broken.length)
    output.warn(`The gate did not judge ${unpaired.length - broken.length} of the results, which have no partner.`);
  return broken.length > 0 || over.some(({ verdict }) => verdict === "slower");
}

interface CompareFlags {
  failIfSlower?: number;
  output?: string;
  anonymous?: boolean;
}

async function writeReport(path: string, comparison: Comparison, runs: Result[], anonymous: boolean): Promise<void> {
  const [{ bytesOf, formatOf, refuseOverwrite }, { comparisonReport }] = await Promise.all([
    import("../write-report.ts"),
    import("../../export/gather.ts"),
  ]);
  const format = formatOf(undefined, path);
  if (!format.compares)
    throw new UserError(
      `${format.name} has no room for ratios. Give an --output that ends in .html, .md, .json, .svg or .png.`,
    );
  refuseOverwrite([comparison.a, comparison.b], path);
  writeOutput(path, await bytesOf(comparisonReport(comparison, runs, format), format, anonymous));
}

export async function compare(settings: Settings, [a = "", b = ""]: string[], flags: CompareFlags): Promise<number> {
  const { failIfSlower, output: path, anonymous = false } = flags;
  if (anonymous && path === undefined) throw new UserError("--anonymous is for the file of --output. Give both.");
  const output = new Output(settings);
  const store = new ResultStore(settings.stateDir, settings);
  const problems: string[] = [];
  const [sideA, sideB] = [selectResults(a, store, problems), selectResults(b, store, problems)];
  const compared = compareResults(sideA, sideB);
  if (path !== undefined) await writeReport(path, { a, b, compared }, [...sideA, ...sideB], anonymous);
  for (const problem of new Set(problems)) output.warn(problem);
  if (settings.json) output.json(comparisonDocument(compared));
  else printCompared(output, compared);
  if (path !== undefined) output.remark(`Wrote the comparison to ${path}.`);
  if (failIfSlower !== undefined && gate(output, compared, sideA, failIfSlower)) return EXIT.failed;
  if (compared.pairs.length > 0) return EXIT.done;
  output.warn("Nothing could be compared. Both sides need a good run of the same workload with the same parameters.");
  return EXIT.nothingRan;
}
