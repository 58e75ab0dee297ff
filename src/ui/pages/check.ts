import type { CheckReport, RunningCheck } from "../../core/check.ts";
import { formatWhole } from "../../core/units.ts";
import { checkHeadline } from "../../text/check.ts";
import { checkLayout } from "../../text/check-layout.ts";
import { gpuRow } from "../../text/device-row.ts";
import { formatTime } from "../../text/facts.ts";
import { bar } from "../paint/bar.ts";
import { BLANK, factLines, type PageContent, paragraph, tableLines } from "../paint/text.ts";
import type { Line } from "../screen/grid.ts";
import { BOLD, DIM, MAGENTA, toneStyle } from "../screen/style.ts";
import type { State } from "../state/state.ts";

function runningLines(check: RunningCheck, { snapshot, unicode }: State, width: number): Line[] {
  const cards = (snapshot?.gpus ?? []).map(gpuRow).map(
    ({ index, busyPercent, memory, temperature, power, clock, state }): Line => [
      { text: `GPU ${index}`.padEnd(7), style: DIM },
      {
        text: [
          formatWhole(busyPercent, "%").padStart(4),
          memory.padStart(11),
          temperature.padStart(5),
          power.padStart(10),
          clock.padStart(9),
          "",
        ].join("  "),
      },
      { text: state.words, style: toneStyle(state.tone) },
    ],
  );
  return [
    bar(check.fraction * 100, width, MAGENTA, unicode),
    BLANK,
    ...cards,
    BLANK,
    ...paragraph("It goes on if you leave this page or quit. x stops it.", width, DIM),
  ];
}

function reportLines(report: CheckReport, width: number): Line[] {
  const blocks = [
    ...checkLayout(report).summary.map((block) => [
      ...(block.title ? paragraph(block.title, width, DIM) : []),
      ...(block.kind === "table" ? tableLines(block.table, width) : []),
      ...(block.kind === "findings" ? factLines(block.facts, width) : []),
    ]),
    paragraph(
      `Finished ${formatTime(report.finishedAt)}, id ${report.id}. \`gpubench-tui show ${report.id} --all\` gives every finding.`,
      width,
      DIM,
    ),
  ];
  return blocks.flatMap((lines) => [BLANK, ...lines]);
}

export function checkPage(state: State, width: number): PageContent {
  const { check } = state;
  const title = "Health check";
  if (check === "starting")
    return { title, lines: paragraph("Looking for engines, and for other people's work…", width, DIM) };
  if (check === null)
    return { title, lines: paragraph("No check has been run here. c starts one, which takes about a minute.", width) };
  const { text, tone } = checkHeadline(check);
  const body = check.status === "running" ? runningLines(check, state, width) : reportLines(check.report, width);
  return {
    title,
    lines: [...paragraph(text, width, check.status === "running" ? BOLD : toneStyle(tone) | BOLD), ...body],
  };
}
