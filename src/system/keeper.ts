// A queued command's keeper is the ancestor of all its processes, and any user can tell it by its command line.
import { readFileSync } from "node:fs";
import { processStat } from "./process-stat.ts";

export const KEEPER_NAME = "gpubench-tui-job";
const MAX_DEPTH = 32;

/** The id of the queued command that this process belongs to. It is for display, since anyone can take that name. */
export function queuedJobOf(pid: number): string | null {
  try {
    for (let [at, depth] = [processStat(pid)?.parentPid, 0]; at && depth < MAX_DEPTH; depth++) {
      const stat = processStat(at);
      const words = stat?.name === "sh" ? readFileSync(`/proc/${at}/cmdline`, "latin1").split("\0") : [];
      if (words[3] === KEEPER_NAME && /^[a-z\d]{1,64}$/.test(words[4] ?? "")) return words[4] as string;
      at = stat?.parentPid;
    }
  } catch {
    // It ended meanwhile.
  }
  return null;
}
