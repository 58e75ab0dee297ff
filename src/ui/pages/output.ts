import { jobTitle } from "../../text/result.ts";
import { rowById } from "../jobs/model.ts";
import { type PageContent, paragraph } from "../paint/text.ts";
import type { Line } from "../screen/grid.ts";
import { DIM, RED } from "../screen/style.ts";
import type { Page, State } from "../state/state.ts";

/** The page is drawn at every reading, and wrapping a thousand lines takes longer than that should. */
const wrapped = new WeakMap<object, { width: number; lines: Line[] }>();

export function outputLines({ output }: State, id: string, width: number): Line[] {
  if (output?.id !== id) return [];
  const lines = output.lines.flatMap((line) => {
    if (wrapped.get(line)?.width !== width) wrapped.set(line, { width, lines: paragraph(line.text, width) });
    return wrapped.get(line)?.lines ?? [];
  });
  const nothing = output.ended
    ? "It printed nothing."
    : "Nothing yet. Python holds its output back unless it is run with -u.";
  return [
    ...(output.cut ? paragraph(`\`gpubench-tui queue log ${id}\` has what came before.`, width, DIM) : []),
    ...(lines.length > 0 ? lines : paragraph(nothing, width, DIM)),
    ...(output.problem ? paragraph(output.problem, width, RED) : []),
  ];
}

export function outputPage(state: State, { id }: Extract<Page, { kind: "output" }>, width: number): PageContent {
  const row = rowById(state, id);
  const status = row?.result?.status ?? row?.queued?.status;
  return {
    title: row ? `Output of ${jobTitle(row.order)}: ${status}` : "Output",
    lines: outputLines(state, id, width),
  };
}
