import type { Snapshot } from "../core/reading.ts";
import { joined, printable } from "../core/strings.ts";
import { formatSeconds } from "../core/units.ts";
import type { Conclusion, Entry } from "./finding.ts";

export interface Report extends Conclusion {
  version: string;
  startedAt: string;
  seconds: number;
  budgetSeconds: number;
  /** Why it stopped before its last step. `unfinished`: this was written while it ran. */
  cutShort: "budget" | "interrupted" | "unfinished" | null;
  machine: Snapshot;
  steps: readonly Entry[];
}

const CUT_SHORT = {
  budget:
    "The steps that were not run did not fit in the time budget. Give --budget more, or choose some with --workload.",
  interrupted: "It was interrupted before the steps that were not run.",
  unfinished:
    "This was written while the verification ran. If it is no longer running, it died in the first step not run.",
};

export function whyCutShort({ cutShort }: Report): string | null {
  return cutShort && CUT_SHORT[cutShort];
}

const escaped = (text: string): string => printable(text).replace(/[\\|<>[\]*`]/g, "\\$&");

function table([headings = [], ...rows]: string[][]): string {
  return [headings, headings.map(() => "---"), ...rows].map((row) => `| ${row.map(escaped).join(" | ")} |`).join("\n");
}

export function toMarkdown(report: Report): string {
  const { host, gpus } = report.machine;
  const sections = [...new Set(report.steps.map(({ section }) => section))].flatMap((section) => {
    const steps = report.steps.filter((step) => step.section === section);
    const rows = steps.map(({ name, status, detail, seconds }) => [name, status, detail, seconds.toFixed(1)]);
    const tables = steps.flatMap((step) => (step.table ? [`### ${escaped(step.name)}`, table(step.table)] : []));
    return [`## ${section}`, table([["Step", "Result", "Detail", "Seconds"], ...rows]), ...tables];
  });
  const about = table([
    ["Machine", joined([host.name, host.os, host.kernel, host.cpu.name])],
    ...gpus.map((gpu) => [`GPU ${gpu.index}`, joined([gpu.name, gpu.driverVersion && `driver ${gpu.driverVersion}`])]),
    ["gpubench-tui", report.version],
    ["Started", report.startedAt],
    ["Took", `${formatSeconds(report.seconds)} of ${formatSeconds(report.budgetSeconds)}`],
  ]);
  const parts = ["# GPU verification", escaped(report.message), whyCutShort(report), about, ...sections];
  return `${joined([...parts, "report.json has all that each program printed."], "\n\n")}\n`;
}
