// The order of a check's report. The terminal, the screen, HTML and Markdown each draw these blocks, and choose none.
import type { CheckReport } from "../core/check.ts";
import { allFindings, gpuTable, identityTable, pairMatrix, problemFacts } from "./check-report.ts";
import type { Fact, TextTable, Tone } from "./facts.ts";

export type CheckBlock = { title?: string; tone?: Tone } & (
  | { kind: "table"; table: TextTable }
  | { kind: "findings"; facts: Fact[] }
  | { kind: "log"; lines: string[] }
);

export interface CheckLayout {
  /** What goes with the verdict: a row for each GPU, the problems, and the speed between each two. */
  summary: CheckBlock[];
  /** What a provider asks for. */
  evidence: CheckBlock[];
  everyFinding: CheckBlock[];
}

const isEmpty = (block: CheckBlock): boolean =>
  (block.kind === "table" ? block.table.rows : block.kind === "findings" ? block.facts : block.lines).length === 0;

export function checkLayout(report: CheckReport): CheckLayout {
  const pairs = pairMatrix(report);
  const summary: CheckBlock[] = [
    { kind: "table", table: gpuTable(report) },
    // Before the matrix, so that one bad card among eight needs no scrolling.
    { kind: "findings", facts: problemFacts(report) },
    ...(pairs ? [{ kind: "table", title: pairs.title, table: pairs } as const] : []),
  ];
  const evidence: CheckBlock[] = [
    { kind: "table", title: "The cards", table: identityTable(report) },
    { kind: "log", title: "Kernel log", lines: report.kernelLog },
  ];
  return {
    summary: summary.filter((block) => !isEmpty(block)),
    evidence: evidence.filter((block) => !isEmpty(block)),
    everyFinding: allFindings(report).map((section) => ({ kind: "findings", ...section })),
  };
}
