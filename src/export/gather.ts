// Finds what an export is to hold.

import { CheckStore } from "../check/store.ts";
import type { CheckReport } from "../core/check.ts";
import { UserError } from "../core/errors.ts";
import { passes, type ResultFilter } from "../core/filter.ts";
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
function selected(selectors: readonly string[], store: ResultStore, problems: string[]): Result[] {
  const all = selectors.flatMap((selector) => selectResults(selector, store, problems));
  const keyOf = (result: Result): unknown => (result.id ? `${result.id} ${result.seconds?.median}` : result);
  return [...new Map(all.map((result) => [keyOf(result), result])).values()].sort((a, b) =>
    a.queuedAt.localeCompare(b.queuedAt),
  );
}

export function evidenceOf(check: CheckReport, results: readonly Result[]): Report {
  return { results, check, ofCheck: true, older: 0, anonymous: false };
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
  const withinLimit = <T>(all: T[]): T[] => {
    if (format.kind === "picture" || all.length <= format.mostResults) return all.slice(-format.mostResults);
    throw new UserError(
      `That is ${all.length} results, and ${format.name} takes ${format.mostResults}. Export them in parts, with --since and --until.`,
    );
  };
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
  const named = selected(selectors, store, problems).filter((result) => passes(result, filter));
  const stored = selectors.length > 0 ? [] : store.entries(problems).filter((entry) => passes(entry, filter));
  const results = [...withinLimit(named), ...withinLimit(stored).flatMap(read)];
  const older = Math.max(0, named.length + stored.length - format.mostResults);

  const check = format.showsCheck
    ? unlessDamaged(() => usingStateDir(stateDir, () => new CheckStore(stateDir).latestReport()), problems)
    : null;
  // A file's results may be another machine's, and this one's verdict says nothing of them.
  const everything = selectors.length + Object.keys(filter).length === 0;
  const belongs = everything || results.some(({ machine }) => machine?.name === check?.host);
  return { report: { results, check: belongs ? check : null, older, anonymous: false }, problems };
}
