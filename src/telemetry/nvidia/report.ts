import type { FullReport } from "../../core/full-report.ts";
import type { Gpu } from "../../core/reading.ts";
import { eachLine } from "../../system/lines.ts";
import { programPath } from "../../system/programs.ts";
import { spawnTethered } from "../../system/tethered.ts";
import { findSmi } from "./locate.ts";

const LIMIT_MS = 20_000;
const CANCELLED = { problem: "The report was cancelled." };

/** Everything that `nvidia-smi -q` says of one card of this machine, less its list of supported clocks. */
export async function fullReport(gpu: Gpu, signal?: AbortSignal, limitMs: number = LIMIT_MS): Promise<FullReport> {
  if (gpu.vendor !== "nvidia") return { problem: "Only NVIDIA cards have a full report." };
  if (gpu.status === "asleep") return { problem: "The card is asleep, and asking for a report would wake it." };
  const program = findSmi();
  if (program === null) return { problem: "The full report needs nvidia-smi. Install it, or add it to PATH." };
  if (signal?.aborted) return CANCELLED;
  return new Promise((resolve) => {
    const { child, kill } = spawnTethered([programPath("nvidia-report"), program, gpu.id]);
    const late = `nvidia-smi did not answer in ${limitMs / 1000} s. Look for NVRM lines in \`sudo dmesg\`.`;
    const timer = setTimeout(() => finish({ problem: late }), limitMs);
    const cancel = (): void => finish(CANCELLED);
    function finish(report: FullReport): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
      kill();
      resolve(report);
    }
    signal?.addEventListener("abort", cancel);
    child.once("error", (error) => finish({ problem: `The report could not be started: ${error.message}` }));
    child.once("close", () => finish({ problem: "The process that reads the report crashed." }));
    if (child.pid !== undefined) eachLine(child.stdout, (line) => finish(JSON.parse(line)));
  });
}
