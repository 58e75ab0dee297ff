import type { FullReport } from "../../core/full-report.ts";
import { formatElapsed, formatWhole } from "../../core/units.ts";
import { gpuFacts } from "../../text/gpu.ts";
import { hostFacts } from "../../text/host.ts";
import { paintSparkline } from "../charts/sparkline.ts";
import { coreLines } from "../devices/cores.ts";
import type { PageContent } from "../paint/text.ts";
import { factLines, heading, paragraph } from "../paint/text.ts";
import { Grid, type Line, Surface } from "../screen/grid.ts";
import { CYAN, DIM } from "../screen/style.ts";
import type { Metric } from "../state/history.ts";
import type { Page, State } from "../state/state.ts";

const TRENDS: [Metric, string, string][] = [
  ["power", "Power", " W"],
  ["temperature", "Temperature", "°C"],
  ["clock", "Clock", " MHz"],
];
const TREND_ROWS = 2;

function trendLines({ history, unicode }: State, id: string, width: number): Line[] {
  return TRENDS.flatMap(([metric, name, unit]) => {
    const slots = history.last(id, metric, width * 2);
    // The heading must not speak for a time that was not watched.
    const values = slots.slice(slots.findIndex((value) => !Number.isNaN(value)));
    const known = values.filter((value) => !Number.isNaN(value));
    if (known.length < 2) return [];
    const most = Math.max(...known);
    const grid = new Grid(width, TREND_ROWS);
    paintSparkline(new Surface(grid), values, most || 1, CYAN, unicode);
    const span = formatElapsed((values.length * history.intervalMs) / 1000);
    const rows = Array.from({ length: TREND_ROWS }, (_, row) => [{ text: grid.textOf(row), style: CYAN }]);
    return [
      ...heading(`${name}: ${Math.round(Math.min(...known))} to ${formatWhole(most, unit)} in the last ${span}`),
      ...rows,
    ];
  });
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
): PageContent {
  const { snapshot } = state;
  if (snapshot && id === "cpu") {
    const cores = coreLines(snapshot.host.cpu.corePercents ?? [], width, 8, state.unicode);
    return {
      title: "CPU and memory",
      lines: [...factLines(hostFacts(snapshot.host), width), ...(cores.length > 0 ? heading("Cores") : []), ...cores],
    };
  }
  const gpu = snapshot?.gpus.find((each) => each.id === id);
  if (!gpu) return { title: "Device", lines: paragraph("It is no longer listed.", width) };
  const full = report
    ? [...heading("Full report, as of when this page was opened"), ...reportLines(report, width)]
    : [];
  return {
    title: `GPU ${gpu.index}: ${gpu.name ?? gpu.vendor}`,
    lines: [...factLines(gpuFacts(gpu), width), ...trendLines(state, id, width), ...full],
  };
}
