import { homedir } from "node:os";

/** A shell expands a leading `~`, but not in a file, a form or after an `=`. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir);
}
