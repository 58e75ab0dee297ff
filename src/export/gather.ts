// Finds what an export is to hold.

import { CheckStore } from "../check/store.ts";
import type { CheckReport } from "../core/check.ts";
import { UserError } from "../core/errors.ts";
import { passes, type ResultFilter } from "../core/filter.ts";
import type { Comparison } from "../core/pairing.ts";
import { compareResults } from "../core/pairing.ts";
import type { Result } from "../core/result.ts";
import { selectResults } from "../results/select.ts";
import { ResultStore } from "../results/store.ts";
import { usingStateDir } from "../system/state-dir.ts";
import type { Format, Report } from "./format.ts";

const NO_DETAIL: Result["detail"] = {
  samplesSeconds: [],
  measuredFromSeconds: null,
  measuredToSeconds: null,
  timeline: [],
  series: [],
};

function unlessDamaged<T>(read: () => T | null, problems: string[]): T | null {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    problems.push(error.message);
    return null;
  }
}

/** Two selectors may name one result, and a file may be a copy of what is stored. */
function distinct(all: readonly Result[]): Result[] {
  const keyOf = (result: Result): unknown => (result.id ? `${result.id} ${result.seconds?.median}` : result);
  return [...new Map(all.map((result) => [keyOf(result), result])).values()].sort((a, b) =>
    a.queuedAt.localeCompare(b.queuedAt),
  );
}

function withinLimit<T>(all: T[], format: Format): T[] {
  if (format.kind === "picture" || all.length <= format.mostResults) return all.slice(-format.mostResults);
  throw new UserError(
    `That is ${all.length} results, and ${format.name} takes ${format.mostResults}. Export them in parts, with --since and --until.`,
  );
}

export function evidenceOf(check: CheckReport, results: readonly Result[]): Report {
  return { results, check, ofCheck: true, older: 0, anonymous: false };
}

/** The ratios rest on all the runs of both sides, however few of them the format then draws. */
export function comparisonReport(comparison: Comparison, runs: readonly Result[], format: Format): Report {
  const all = distinct(runs);
  const results = withinLimit(all, format);
  return { results, comparison, check: null, older: all.length - results.length, anonymous: false };
}

/** The finished check whose id starts or ends so. A tag or a result of that name comes first. */
function checkNamed(selector: string, stateDir: string, store: ResultStore): CheckReport | null {
  const checks = new CheckStore(stateDir);
  const names = (id: string): boolean => id.startsWith(selector) || id.endsWith(selector);
  const [id, other] = usingStateDir(stateDir, () => checks.ids()).filter(names);
  if (!id || other || store.entries([]).some((entry) => entry.tag === selector || names(entry.id))) return null;
  const report = checks.report(id);
  if (!report) throw new UserError(`Check ${id} has not finished. \`gpubench-tui check --last\` waits for it.`);
  return report;
}

export function gatherReport(
  { stateDir, readonly }: { stateDir: string; readonly: boolean },
  { selectors, filter }: { selectors: readonly string[]; filter: ResultFilter },
  format: Format,
): { report: Report; problems: string[] } {
  const store = new ResultStore(stateDir, { readonly });
  const problems: string[] = [];
  const read = ({ id }: { id: string }): Result[] => {
    const result = unlessDamaged(() => store.read(id), problems);
    return result ? [format.detailed ? result : { ...result, detail: NO_DETAIL }] : [];
  };
  const asked = selectors.length === 1 ? checkNamed(selectors[0] as string, stateDir, store) : null;
  if (asked)
    return {
      report: evidenceOf(
        asked,
        asked.jobIds.flatMap((id) => read({ id })),
      ),
      problems,
    };
  const sides = selectors.map((selector) =>
    selectResults(selector, store, problems).filter((result) => passes(result, filter)),
  );
  const [a, b, third] = selectors.length > 0 ? selectors : (filter.tag ?? []);
  if (a !== undefined && b !== undefined && third === undefined && format.compares) {
    const [ours = [], theirs = []] =
      sides.length > 0 ? sides : [a, b].map((tag) => store.find({ filter: { ...filter, tag: [tag] } }).results);
    const compared = compareResults(ours, theirs);
    if (compared.pairs.length > 0)
      return { report: comparisonReport({ a, b, compared }, [...ours, ...theirs], format), problems };
  }
  const named = distinct(sides.flat());
  const stored = selectors.length > 0 ? [] : store.entries(problems).filter((entry) => passes(entry, filter));
  const results = [...withinLimit(named, format), ...withinLimit(stored, format).flatMap(read)];
  const older = Math.max(0, named.length + stored.length - format.mostResults);

  const check = format.showsCheck
    ? unlessDamaged(() => usingStateDir(stateDir, () => new CheckStore(stateDir).latestReport()), problems)
    : null;
  // A file's results may be another machine's, and this one's verdict says nothing of them.
  const everything = selectors.length + Object.keys(filter).length === 0;
  const belongs = everything || results.some(({ machine }) => machine?.name === check?.host);
  return { report: { results, check: belongs ? check : null, older, anonymous: false }, problems };
}
