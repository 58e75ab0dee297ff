import { randomInt } from "node:crypto";
import { hostname, userInfo } from "node:os";
import { extname } from "node:path";
import { EXIT, UserError } from "../../core/errors.ts";
import type { ResultFilter } from "../../core/filter.ts";
import { plural, suggest } from "../../core/strings.ts";
import { anonymized, type Identity } from "../../export/anonymous.ts";
import type { Format } from "../../export/format.ts";
import { gatherReport } from "../../export/gather.ts";
import { FORMATS } from "../../export/list.ts";
import { isSameFile, writeOutput } from "../../system/output-file.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";

interface ExportFlags extends ResultFilter {
  format?: string;
  output?: string;
  anonymous?: boolean;
}

function formatOf(name: string | undefined, path: string | null): Format {
  const extension = name === undefined ? extname(path ?? "") : `.${name}`;
  const format = FORMATS.find(({ extensions }) => extensions.includes(extension.toLowerCase()));
  if (format) return format;
  const names = FORMATS.map((each) => each.name);
  if (name !== undefined) throw new UserError(`There is no format "${name}". ${suggest(name, names)}`);
  const why = path === null ? "No format is given" : `The name ${path} does not tell the format`;
  throw new UserError(`${why}. Give --format with one of ${names.join(", ")}, or an --output that ends in one.`);
}

function ownIdentity(): Identity {
  const { USER, LOGNAME, SUDO_USER } = process.env;
  const users = [USER, LOGNAME, SUDO_USER].flatMap((name) => name ?? []);
  try {
    users.push(userInfo().username);
  } catch {
    // A container's user may have no name at all.
  }
  return { hosts: [hostname()], users, salt: randomInt(36 ** 3, 36 ** 4).toString(36) };
}

export async function exportResults(settings: Settings, selectors: string[], flags: ExportFlags): Promise<number> {
  const { format: name, output: target = "-", anonymous = false, ...filter } = flags;
  const path = target === "-" ? null : target;
  const format = formatOf(name ?? (settings.json && path === null ? "json" : undefined), path);
  if (path === null && format.binary && process.stdout.isTTY)
    throw new UserError(`A terminal cannot show ${format.name}. Give --output report.${format.name}.`);
  if (path === null && settings.json && format.name !== "json")
    throw new UserError(`--json and --format ${format.name} cannot both have stdout. Give --output, or drop one.`);
  if (
    path !== null &&
    selectors.some((selector) => [selector, selector.replace(/@[^@]*$/, "")].some((each) => isSameFile(each, path)))
  )
    throw new UserError(`${path} is both read and written, which could lose results. Give another --output.`);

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
  const bytes = await format.write(anonymous ? { ...anonymized(report, ownIdentity()), anonymous } : report);
  if (path === null) process.stdout.write(bytes);
  else {
    writeOutput(path, bytes);
    if (settings.json) output.json({ output: path, format: format.name, exported: count, older: report.older });
    else output.remark(`Wrote ${plural(count, "result")}${report.check ? " and the latest check" : ""} to ${path}.`);
  }
  return EXIT.done;
}
