import { EXIT, UserError } from "../../core/errors.ts";
import type { ResultFilter } from "../../core/filter.ts";
import { plural } from "../../core/strings.ts";
import { gatherReport } from "../../export/gather.ts";
import { writeOutput } from "../../system/output-file.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";
import { bytesOf, formatOf, refuseOverwrite } from "../write-report.ts";

interface ExportFlags extends ResultFilter {
  format?: string;
  output?: string;
  anonymous?: boolean;
}

export async function exportResults(settings: Settings, selectors: string[], flags: ExportFlags): Promise<number> {
  const { format: name, output: target = "-", anonymous = false, ...filter } = flags;
  const path = target === "-" ? null : target;
  const format = formatOf(name ?? (settings.json && path === null ? "json" : undefined), path);
  if (path === null && format.binary && process.stdout.isTTY)
    throw new UserError(`A terminal cannot show ${format.name}. Give --output report.${format.name}.`);
  if (path === null && settings.json && format.name !== "json")
    throw new UserError(`--json and --format ${format.name} cannot both have stdout. Give --output, or drop one.`);
  if (path !== null) refuseOverwrite(selectors, path);

  const output = new Output(settings);
  const { report, problems } = gatherReport(settings, { selectors, filter }, format);
  for (const problem of new Set(problems)) output.warn(problem);
  if (report.results.length === 0 && !report.check) {
    const narrowed = selectors.length + Object.keys(filter).length > 0;
    const why = narrowed
      ? "no result passes the filters. Loosen them"
      : "there are no results yet. Try `gpubench-tui run matmul`";
    throw new UserError(`Nothing was exported: ${why}.`, EXIT.nothingRan);
  }
  const count = report.results.length;
  if (report.older > 0)
    output.warn(`${format.name} draws the latest ${count} results. Filters reach the ${report.older} older.`);
  const bytes = await bytesOf(report, format, anonymous);
  if (path === null) process.stdout.write(bytes);
  else {
    writeOutput(path, bytes);
    if (settings.json) output.json({ output: path, format: format.name, exported: count, older: report.older });
    else
      output.remark(
        `Wrote ${plural(count, "result")}${report.check ? ` and ${report.ofCheck ? "their" : "the latest"} check` : ""} to ${path}.`,
      );
  }
  return EXIT.done;
}
