import { figureFacts } from "../../text/result.ts";
import { BLANK, factLines, type PageContent, paragraph } from "../paint/text.ts";
import { DIM } from "../screen/style.ts";
import type { Page } from "../state/state.ts";

export function profilePage({ pid, found }: Extract<Page, { kind: "profile" }>, width: number): PageContent {
  const title = `Profile of process ${pid}`;
  if (!found)
    return {
      title,
      lines: paragraph("Watching it, its children and its GPUs for 10 s. It is not disturbed. Esc gives up.", width),
    };
  if ("problem" in found) return { title, lines: paragraph(found.problem, width) };
  const kept = found.unkept ?? `It is in the history, as ${found.result.id}.`;
  return { title, lines: [...factLines(figureFacts(found.result), width), BLANK, ...paragraph(kept, width, DIM)] };
}
