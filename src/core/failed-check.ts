import type { CheckReport } from "./check.ts";

/**
 * The latest check that could judge this card, if the card failed it. One that put no load on it clears no failure under
 * load. `checks` are oldest first.
 */
export function failedCheck(checks: readonly CheckReport[], id: string): CheckReport | undefined {
  if (checks.length === 0) return undefined;
  const verdictIn = ({ devices }: CheckReport): string | undefined => devices.find((each) => each.id === id)?.verdict;
  const judged = checks.filter((report) => (verdictIn(report) ?? "not-judged") !== "not-judged");
  return [judged.at(-1), judged.findLast(({ jobIds }) => jobIds.length > 0)].find(
    (report) => report && verdictIn(report) === "fail",
  );
}
