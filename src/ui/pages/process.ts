import { PROCESS_SERIES } from "../../core/series.ts";
import { known, plural } from "../../core/strings.ts";
import { formatBytes, formatElapsed, formatWhole, UNKNOWN } from "../../core/units.ts";
import { facts } from "../../text/facts.ts";
import { indexRanges, placeOf, programOf } from "../../text/program.ts";
import { chartOf } from "../charts/chart.ts";
import { chartFigure } from "../charts/tiles.ts";
import { factColumns, factLines, heading, type PageContent, paragraph, tableLines, withFigure } from "../paint/text.ts";
import { type ProcessRow, processByKey } from "../processes/model.ts";
import type { Line } from "../screen/grid.ts";
import { DIM } from "../screen/style.ts";
import type { Page, State } from "../state/state.ts";

type ProcessPage = Extract<Page, { kind: "process" }>;

const MOST_CHART_ROWS = 24;

function rankLines({ ranks }: ProcessRow, width: number): Line[] {
  if (ranks.length === 1) return [];
  const rows = ranks.map(({ process, gpuIndexes, memoryBytes, utilizationPercent }) => [
    String(process.pid),
    indexRanges(gpuIndexes),
    formatBytes(memoryBytes),
    formatWhole(utilizationPercent, "%"),
    formatWhole(process.cpuPercent, "%"),
  ]);
  return [
    ...heading(plural(ranks.length, "rank")),
    ...tableLines({ headings: [">PID", "GPU", ">GPU memory", ">Use", ">CPU"], rows }, width),
  ];
}

function childLines({ children }: ProcessPage, width: number): Line[] {
  if (!children?.length)
    return [...heading("Children"), ...paragraph(children ? "None." : "They cannot be listed from here.", width, DIM)];
  const rows = children.map((child) => [
    String(child.pid),
    formatWhole(child.cpuPercent, "%"),
    formatBytes(child.hostMemoryBytes),
    child.waitsForDisk ? "disk" : "",
    `${"  ".repeat(child.depth)}${programOf(child).line}`,
  ]);
  return [
    ...heading(`Children: ${children.length}`),
    ...tableLines({ headings: [">PID", ">CPU", ">Memory", "Waits", "Command"], rows }, width),
  ];
}

export function processPage(state: State, page: ProcessPage, width: number, height: number): PageContent {
  const row = processByKey(state, page.id);
  if (!row) return { title: "Process", lines: paragraph("It is no longer on the GPU.", width) };
  const { process, ranks } = row;
  const [own = row] = ranks;
  const listed = facts([
    ["Our job", row.ourJob],
    [
      "PID",
      process.foreign &&
        "It is from another PID namespace, so nothing more is known of it here and it cannot be signalled.",
      "warn",
    ],
    ["User", process.user ?? UNKNOWN],
    ["Runs in", placeOf(process)],
    ["GPU", `${indexRanges(row.gpuIndexes)}${known(process.migInstanceId, (id) => `, MIG instance ${id}`) ?? ""}`],
    ["Kind", process.kind === "both" ? "compute and graphics" : process.kind],
    ["GPU memory", formatBytes(row.memoryBytes)],
    ["Host memory", ranks.length === 1 && formatBytes(process.hostMemoryBytes)],
    ["Running for", formatElapsed(process.runSeconds)],
    ["Charts", ranks.length > 1 && `of PID ${process.pid}`],
  ]);
  const command = factLines(facts([["Command   ", process.command ?? process.name ?? UNKNOWN]]), width);
  const above = [...command, ...factColumns(listed, width, 72)];
  const below = [...childLines(page, width), ...rankLines(row, width)].slice(1);
  const charts = PROCESS_SERIES.map((series) => chartOf(own.key, "", series, own, !state.snapshot?.stale));
  const room = Math.min(MOST_CHART_ROWS, Math.max(height - above.length - below.length, height >> 2));
  return {
    title: `Process ${process.pid}: ${programOf(process).name}`,
    ...withFigure(above, chartFigure(state, charts, width, room), below),
  };
}
