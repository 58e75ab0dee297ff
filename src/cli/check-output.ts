import type { CheckReport } from "../core/check.ts";
import type { Result } from "../core/result.ts";
import { writeOutput } from "../system/output-file.ts";
import type { CheckFlags } from "./check-flags.ts";
import type { Output } from "./output.ts";

/** Does what --output asks, if anything. */
export async function writeEvidence(
  report: CheckReport,
  resultOf: (id: string) => Result | null,
  { output: path, anonymous = false }: CheckFlags,
  output: Output,
): Promise<void> {
  if (path === undefined) return;
  const [{ bytesOf, formatOf }, { evidenceOf }] = await Promise.all([
    import("./write-report.ts"),
    import("../export/gather.ts"),
  ]);
  const results = report.jobIds.flatMap((id) => resultOf(id) ?? []);
  writeOutput(path, await bytesOf(evidenceOf(report, results), formatOf(undefined, path), anonymous));
  output.remark(`Wrote the evidence to ${path}.`);
}
