import { answerFacts } from "../../text/why.ts";
import { factLines, type PageContent, paragraph } from "../paint/text.ts";
import type { Page } from "../state/state.ts";

export function whyPage({ title, found }: Extract<Page, { kind: "why" }>, width: number): PageContent {
  const lines =
    found && "cause" in found
      ? factLines(answerFacts(found), width)
      : paragraph(found?.problem ?? "Looking. What runs is watched for some seconds, and is not disturbed.", width);
  return { title: `Why: ${title}`, lines };
}
