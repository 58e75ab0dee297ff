import { failedCheck } from "../../core/failed-check.ts";
import type { FullReport } from "../../core/full-report.ts";
import type { Gpu } from "../../core/reading.ts";
import { GPU_SERIES } from "../../core/series.ts";
import { serversOn } from "../../core/server.ts";
import { joined } from "../../core/strings.ts";
import { formatBytes } from "../../core/units.ts";
import { type Fact, facts, formatTime } from "../../text/facts.ts";
import { gpuFacts } from "../../text/gpu.ts";
import { hostFacts } from "../../text/host.ts";
import { programOf } from "../../text/program.ts";
import { serverName, serverReadings } from "../../text/server.ts";
import type { Chart } from "../charts/chart.ts";
import { gpuChart, hostCharts, serverCharts } from "../charts/pane.ts";
import { chartFigure, chartsThatFit } from "../charts/tiles.ts";
import { shownWindow } from "../charts/view.ts";
import { coreLines } from "../devices/cores.ts";
import { factColumns, heading, type PageContent, paragraph, withFigure } from "../paint/text.ts";
import type { Line } from "../screen/grid.ts";
import { CYAN, DIM } from "../screen/style.ts";
import type { Page, State } from "../state/state.ts";

/** The charts get at least this share of the page. Facts that leave them less go below them. */
const CHART_SHARE = 0.55;

/** Who has it, and why it failed its check. */
function useFacts(state: State, gpu: Gpu): Fact[] {
  const failed = failedCheck(state.checks, gpu.id);
  const findings =
    failed?.devices.find(({ id }) => id === gpu.id)?.findings.filter(({ verdict }) => verdict === "fail") ?? [];
  const use = state.occupancy.gpus.get(gpu.id);
  const users = (gpu.processes ?? [])
    .slice(0, 4)
    .map((each) =>
      joined([each.user, programOf(each).name, `(PID ${each.pid}, ${formatBytes(each.memoryBytes)})`], " "),
    );
  return facts([
    [
      "Check",
      failed &&
        `Failed on ${formatTime(failed.finishedAt).slice(0, 16)}. ${findings.map(({ message }) => message).join(" ")}`,
      "bad",
    ],
    [
      "Held",
      use?.state === "held" &&
        `Its memory is in use, and it has been idle since ${formatTime(use.sinceMs).slice(5, 16)} or earlier.`,
      "warn",
    ],
    ["Used by", joined([...users, (gpu.processes?.length ?? 0) > users.length && "and more"])],
    ...serversOn(state.snapshot, gpu).map((server): [string, string] => [
      "Serves",
      `${serverName(server)}: ${serverReadings(server)}`,
    ]),
  ]);
}

/** Those of its readings that it gives. A fan or a video engine that has not stirred is left out. */
function gpuCharts(state: State, gpu: Gpu): Chart[] {
  const { history, period } = shownWindow(state, 1);
  const stirred = (name: string): boolean => (history.values(gpu.id, name, period, 1).peaks[0] ?? 0) > 0;
  const own = GPU_SERIES.filter(({ name }, at) => at < 2 || stirred(name)).map(({ name }) => gpuChart(gpu, name, ""));
  return own.toSpliced(2, 0, ...serversOn(state.snapshot, gpu).flatMap((server) => serverCharts(state, server)));
}

function reportLines(report: FullReport | "reading", width: number): Line[] {
  if (report === "reading") return paragraph("Asking nvidia-smi…", width, DIM);
  if ("problem" in report) return paragraph(report.problem, width, DIM);
  return report.lines.map(({ depth, label, value }) => [
    {
      text: `${"  ".repeat(depth)}${label}  `.padEnd(value === null ? 0 : Math.min(44, width >> 1)),
      style: value === null ? CYAN : DIM,
    },
    { text: value ?? "" },
  ]);
}

export function devicePage(
  state: State,
  { id, report }: Extract<Page, { kind: "device" }>,
  width: number,
  height: number,
): PageContent {
  const { snapshot } = state;
  /** `kept` rows of what is `below` stay in view. */
  const page = (title: string, all: Fact[], charts: Chart[], below: Line[], kept: number): PageContent => {
    let count = all.length;
    while (count > 1 && factColumns(all.slice(0, count), width).length > height * (1 - CHART_SHARE) - kept) count--;
    const above = factColumns(all.slice(0, count), width);
    const room = height - above.length - kept;
    const figure = chartFigure(state, charts.slice(0, chartsThatFit(width, room)), width, room);
    return { title, ...withFigure(above, figure, [...factColumns(all.slice(count), width), ...below]) };
  };
  if (snapshot && id === "cpu") {
    const cores = coreLines(snapshot.host.cpu.corePercents ?? [], width, 8, state.unicode);
    const below = cores.length > 0 ? [...heading("Cores").slice(1), ...cores] : [];
    return page(
      "CPU and memory",
      hostFacts(snapshot.host),
      hostCharts(state),
      below,
      Math.min(height >> 2, below.length),
    );
  }
  const gpu = snapshot?.gpus.find((each) => each.id === id);
  if (!gpu) return { title: "Device", lines: paragraph("It is no longer listed.", width) };
  const full = report
    ? [...heading("Full report, as of when this page was opened").slice(1), ...reportLines(report, width)]
    : [];
  return page(
    `GPU ${gpu.index}: ${gpu.name ?? gpu.vendor}`,
    [...useFacts(state, gpu), ...gpuFacts(gpu)],
    gpuCharts(state, gpu),
    full,
    height >= 30 ? Math.min(2, full.length) : 0,
  );
}
