// Arguments, variables and paths are bytes, and need not be UTF-8. They are kept as strings of one byte to a character.
import { readFileSync } from "node:fs";

export const bytesOf = (text: string): string => Buffer.from(text).toString("latin1");
export const textOf = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

/** As this process was given them. Null where there is no /proc. */
export function ownBytes(what: "cmdline" | "environ"): string[] | null {
  try {
    return readFileSync(`/proc/self/${what}`, "latin1").split("\0").slice(0, -1);
  } catch {
    return null;
  }
}
