// The screen's export. It is given the results themselves, so those of another host are saved here too.

import { existsSync } from "node:fs";
import { extname, resolve } from "node:path";
import { UserError } from "../core/errors.ts";
import { expandHome } from "../core/home.ts";
import type { Comparison } from "../core/pairing.ts";
import type { Result } from "../core/result.ts";
import { FORMATS } from "../export/list.ts";
import { writeOutput } from "../system/output-file.ts";

/** Resolves to the file's whole path. */
export async function saveResults(results: readonly Result[], given: string, comparison?: Comparison): Promise<string> {
  const path = resolve(expandHome(given));
  const format = FORMATS.find(({ extensions }) => extensions.includes(extname(path).toLowerCase()));
  if (!format)
    throw new UserError(
      `End the name in one of ${FORMATS.map(({ extensions }) => extensions[0]).join(", ")}, to say the format.`,
    );
  if (existsSync(path)) throw new UserError(`${path} is already there. Give another name.`);
  if (comparison && !format.compares)
    throw new UserError(`${format.name} has no room for ratios. End the name in .html, .md, .json, .svg or .png.`);
  const older = Math.max(0, results.length - format.mostResults);
  writeOutput(
    path,
    await format.write({ results: results.slice(older), comparison, check: null, older, anonymous: false }),
  );
  return path;
}
