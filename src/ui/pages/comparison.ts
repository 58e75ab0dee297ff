import { differences } from "../../core/differences.ts";
import { describePair, unpairedFacts } from "../../text/comparison.ts";
import { BLANK, factLines, heading, type PageContent, paragraph } from "../paint/text.ts";
import { BOLD, toneStyle } from "../screen/style.ts";
import type { Page } from "../state/state.ts";

export function comparisonPage(
  { compared, marked: [a, b] }: Extract<Page, { kind: "comparison" }>,
  width: number,
): PageContent {
  const pairs = compared.pairs
    .map(describePair)
    .flatMap(({ title, tone, facts }) => [
      ...paragraph(title, width, toneStyle(tone) | BOLD),
      BLANK,
      ...factLines(facts, width),
    ]);
  if (pairs.length > 0) return { title: "Comparison", lines: pairs };
  const differing = differences([a], [b]).map((value) => ({ label: "Differs", value }));
  return {
    title: "Comparison",
    lines: [
      ...heading("These two cannot be compared").slice(1),
      ...factLines([...unpairedFacts(compared.unpaired), ...differing], width),
    ],
  };
}
