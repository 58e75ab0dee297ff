import { differences } from "../../core/differences.ts";
import { describePair, unpairedFacts } from "../../text/comparison.ts";
import { BLANK, factLines, heading, type PageContent, paragraph } from "../paint/text.ts";
import { BOLD, toneStyle } from "../screen/style.ts";
import type { Page } from "../state/state.ts";

export function comparisonPage(
  { comparison: { compared }, sides: [a, b], title }: Extract<Page, { kind: "comparison" }>,
  width: number,
): PageContent {
  const pairs = compared.pairs
    .map(describePair)
    .flatMap(({ title: verdict, tone, facts }) => [
      ...paragraph(verdict, width, toneStyle(tone) | BOLD),
      ...factLines(facts, width),
      BLANK,
    ]);
  const unpaired = unpairedFacts(compared.unpaired);
  if (pairs.length > 0)
    return {
      title,
      lines: [
        ...pairs,
        ...(unpaired.length > 0 ? [...heading("With no partner").slice(1), ...factLines(unpaired, width)] : []),
      ],
    };
  const differing = differences(a, b).map((value) => ({ label: "Differs", value }));
  return {
    title,
    lines: [...heading("These two cannot be compared").slice(1), ...factLines([...unpaired, ...differing], width)],
  };
}
