import { coverageWords, NOTHING_RECORDED, usageTables } from "../../text/usage.ts";
import { spanWords } from "../charts/view.ts";
import { BLANK, type PageContent, paragraph, tableLines } from "../paint/text.ts";
import { BOLD, DIM, RED } from "../screen/style.ts";
import type { Page, State } from "../state/state.ts";

export function usagePage(
  { replay }: State,
  { spanMs, usage }: Extract<Page, { kind: "usage" }>,
  width: number,
): PageContent {
  const title = replay ? "Usage in the whole file" : `Usage in the last ${spanWords(spanMs)}`;
  if (usage === null) return { title, lines: paragraph("Adding it up…", width, DIM) };
  if ("problem" in usage) return { title, lines: paragraph(usage.problem, width, RED) };
  return {
    title,
    lines: [
      ...paragraph(coverageWords(usage), width, BOLD),
      ...(usage.coveredSeconds === 0 && !replay ? paragraph(NOTHING_RECORDED, width, DIM) : []),
      ...(usage.coveredSeconds > 0 && usage.gpus.length === 0 ? paragraph("No GPU was seen.", width, DIM) : []),
      ...usageTables(usage).flatMap((table) => [BLANK, ...tableLines(table, width)]),
    ],
  };
}
