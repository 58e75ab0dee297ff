import { accessSync, constants, lstatSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { causeOf, codeOf, UserError } from "../core/errors.ts";
import { KIB } from "../core/units.ts";
import { writePrivate } from "./files.ts";

/** More than a result takes, or the last free block would pass for room. */
const PROBE_BYTES = 256 * KIB;

/** The nearest of this path and its folders that exists, if it is someone else's and closed to us. */
function inTheWay(path: string): { path: string; uid: number } | null {
  let uid: number | undefined;
  try {
    uid = lstatSync(path).uid;
    accessSync(path, constants.R_OK | constants.W_OK);
    return null;
  } catch {
    if (uid === undefined) return dirname(path) === path ? null : inTheWay(dirname(path));
    return uid === process.geteuid?.() ? null : { path, uid };
  }
}

function explain(stateDir: string, error: unknown): string {
  const { path = stateDir } = error as NodeJS.ErrnoException;
  const found = /^(EACCES|EPERM)$/.test(codeOf(error) ?? "") ? inTheWay(path) : null;
  const start = `Cannot use the state directory ${stateDir}`;
  // A folder such as /var is rightly root's.
  if (!found || lstatSync(dirname(found.path)).uid === found.uid)
    return `${start}: ${causeOf(error)}${found ? ` for ${found.path}` : ""}. Fix that, or choose another with --state-dir.`;
  const top = found.path.startsWith(stateDir) ? stateDir : found.path;
  const owner = found.uid === 0 ? "root, as after a run with sudo" : `user ${found.uid}`;
  return `${start}: ${found.path} belongs to ${owner}. Run \`sudo chown -R $USER ${top}\`, or choose another with --state-dir.`;
}

/** Turns what the file system refuses into a line for the user. */
export function usingStateDir<T>(stateDir: string, use: () => T): T {
  try {
    return use();
  } catch (error) {
    if (!codeOf(error)?.match(/^E[A-Z]+$/)) throw error;
    throw new UserError(explain(stateDir, error));
  }
}

/** Why a result could not be stored in this folder now. Only writing shows a quota. */
export function whyUnwritable(folder: string): string | undefined {
  const probe = join(folder, `${process.pid}.probe`);
  try {
    try {
      writePrivate(probe, " ".repeat(PROBE_BYTES));
    } finally {
      rmSync(probe, { force: true });
    }
  } catch (error) {
    const found = codeOf(error) === "EACCES" && inTheWay(folder);
    const cause = found ? `it belongs to ${found.uid === 0 ? "root" : `user ${found.uid}`}` : causeOf(error);
    return `Results cannot be stored in ${folder}: ${cause}. The jobs wait until that is mended, and lose nothing.`;
  }
  return undefined;
}
