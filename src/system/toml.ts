import { statSync } from "node:fs";
import { parse, TomlError } from "smol-toml";
import { causeOf } from "../core/errors.ts";
import { MIB } from "../core/units.ts";
import { readTextFile } from "./text-file.ts";

/** What comes along from a web page or a chat, and is hard to see. */
const PASTED: [RegExp, string][] = [
  [/[\u00a0\u202f]/, "a no-break space, where TOML wants a plain one"],
  [/[\u2018\u2019\u201c\u201d]/, "a curly quote, where TOML wants a straight one"],
];

/** Throws an Error whose message is the path, the line if there is one, and the cause. */
export function readTomlFile(path: string): { text: string; table: Record<string, unknown> } {
  let text = "";
  try {
    const stats = statSync(path);
    const read = stats.isFile() || stats.isFIFO() ? readTextFile(path, MIB) : null;
    if (read === null) throw new Error("it is not a file of at most 1 MiB");
    text = read.replace(/\r(?!\n)/g, "\n");
    return { text, table: parse(text) };
  } catch (error) {
    const where = error instanceof TomlError ? `${path}, line ${error.line}` : path;
    const line = error instanceof TomlError ? (text.split("\n")[error.line - 1] ?? "") : "";
    const pasted = PASTED.find(([sign]) => sign.test(line))?.[1];
    const cause = causeOf(error).split("\n")[0];
    throw new Error(`${where}: ${cause}${pasted ? ` (the line has ${pasted})` : ""}`, { cause: error });
  }
}
