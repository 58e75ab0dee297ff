// A page is a scrolling column of lines that takes the place of the dashboard.

import { statusCorner } from "../devices/pane.ts";
import { firstShown, paintFrame, scrollFooter } from "../paint/frame.ts";
import { type PageContent, paintLines } from "../paint/text.ts";
import { Grid, Surface } from "../screen/grid.ts";
import type { Page, State } from "../state/state.ts";
import { chartsPage } from "./charts.ts";
import { checkPage } from "./check.ts";
import { comparisonPage } from "./comparison.ts";
import { devicePage } from "./device.ts";
import { eventsPage } from "./events.ts";
import { everyGpuPage } from "./every-gpu.ts";
import { helpLines } from "./help.ts";
import { jobPage } from "./job.ts";
import { outputPage } from "./output.ts";
import { processPage } from "./process.ts";
import { profilePage } from "./profile.ts";
import { usagePage } from "./usage.ts";
import { whyPage } from "./why.ts";

export function pageContent(state: State, page: Page): PageContent {
  const width = Math.max(2, state.columns - 4);
  // Less the border and the key bar. A passing message covers the page, and does not squeeze it.
  const height = Math.max(1, state.rows - 3);
  switch (page.kind) {
    case "help":
      return { title: "Help", lines: helpLines(width) };
    case "events":
      return eventsPage(state, width, height);
    case "device":
      return devicePage(state, page, width, height);
    case "job":
      return jobPage(state, page, width, height);
    case "output":
      return outputPage(state, page, width);
    case "check":
      return checkPage(page.earlier ? { ...state, check: page.earlier } : state, width);
    case "comparison":
      return comparisonPage(page, width);
    case "charts":
      return chartsPage(state, width);
    case "process":
      return processPage(state, page, width, height);
    case "profile":
      return profilePage(page, width);
    case "why":
      return whyPage(page, width);
    case "every-gpu":
      return everyGpuPage(state, page, width, height);
    case "usage":
      return usagePage(state, page, width);
  }
}

export function paintPage(surface: Surface, state: State): void {
  if (!state.page) return;
  const { title, lines, figure, inView } = pageContent(state, state.page);
  const shown = surface.height - 2;
  const first =
    inView !== undefined
      ? firstShown(inView, shown, lines.length)
      : Math.max(0, Math.min(state.scroll, lines.length - shown));
  const inside = paintFrame(surface, {
    title: state.fleet && state.page.kind !== "help" ? `${state.fleet.current.name}: ${title}` : title,
    corner: statusCorner(state),
    footer: scrollFooter(first, shown, lines.length),
    focused: true,
  });
  paintLines(inside, lines.slice(first), 1);
  if (!figure || figure.line >= first + shown || figure.line + figure.rows <= first) return;
  const grid = new Grid(Math.max(2, state.columns - 4), figure.rows);
  figure.paint(new Surface(grid));
  inside.copy(grid, 1, figure.line - first);
}
