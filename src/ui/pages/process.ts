import { formatBytes, formatElapsed, formatWhole, UNKNOWN } from "../../core/units.ts";
import { facts } from "../../text/facts.ts";
import type { PageContent } from "../paint/text.ts";
import { factLines, paragraph } from "../paint/text.ts";
import { allProcesses } from "../processes/model.ts";
import type { State } from "../state/state.ts";

export function processPage(state: State, id: string, width: number): PageContent {
  const row = allProcesses(state).find((each) => each.id === id);
  if (!row) return { title: "Process", lines: paragraph("It is no longer on the GPU.", width) };
  const { process } = row;
  const listed = facts([
    ["Our job", row.ourJob],
    [
      "PID",
      process.foreign &&
        "It is from another PID namespace, so nothing more is known of it here and it cannot be signalled.",
      "warn",
    ],
    ["User", process.user ?? UNKNOWN],
    ["GPU", `${row.gpuIndex}${process.migInstanceId === null ? "" : `, MIG instance ${process.migInstanceId}`}`],
    ["Kind", process.kind === "both" ? "compute and graphics" : process.kind],
    ["GPU memory", formatBytes(process.memoryBytes)],
    ["GPU use", formatWhole(process.utilizationPercent, "%")],
    ["CPU", formatWhole(process.cpuPercent, "% of one core")],
    ["Host memory", formatBytes(process.hostMemoryBytes)],
    ["Running for", formatElapsed(process.runSeconds)],
    ["Command", process.command ?? process.name ?? UNKNOWN],
  ]);
  return { title: `Process ${process.pid}`, lines: factLines(listed, width) };
}
