import { statSync } from "node:fs";
import { type AST, getStaticTOMLValue, type ParseError, parseTOML, traverseNodes } from "toml-eslint-parser";
import { causeOf } from "../core/errors.ts";
import { MIB } from "../core/units.ts";
import { readTextFile } from "./text-file.ts";

/** What comes along from a web page or a chat, and is hard to see. */
const PASTED: [RegExp, string][] = [
  [/[\u00a0\u202f]/, "a no-break space, where TOML wants a plain one"],
  [/[\u2018\u2019\u201c\u201d]/, "a curly quote, where TOML wants a straight one"],
];

export type KeyPath = readonly (string | number)[];

export interface TomlFile {
  text: string;
  table: Record<string, unknown>;
  /** The line of a key, or of the nearest table around it. */
  lineOf(path: KeyPath): number | null;
}

function pathOf(node: AST.TOMLNode): KeyPath {
  const { parent } = node;
  if (!parent) return [];
  if (node.type === "TOMLTable") return node.resolvedKey;
  if (node.type === "TOMLKeyValue") return [...pathOf(parent), ...getStaticTOMLValue(node.key)];
  if (parent.type === "TOMLArray") return [...pathOf(parent), parent.elements.indexOf(node as AST.TOMLContentNode)];
  return pathOf(parent);
}

function parse(text: string): TomlFile {
  const tree = parseTOML(text, { tomlVersion: "latest" });
  const lines = new Map<string, number>();
  const enterNode = (node: AST.TOMLNode): void => {
    if (node.type === "TOMLValue") return;
    const path = pathOf(node);
    const { line } = node.loc.start;
    // The library would set this key on every object.
    if (path.includes("__proto__"))
      throw Object.assign(new Error('no key can be named "__proto__"'), { lineNumber: line });
    // `set.size = 1` also introduces `set`.
    for (let length = path.length; length > 0; length--) {
      const key = JSON.stringify(path.slice(0, length));
      if (lines.has(key)) break;
      lines.set(key, line);
    }
  };
  traverseNodes(tree, { enterNode, leaveNode: () => {} });
  const lineOf: TomlFile["lineOf"] = (path) =>
    path.length === 0 ? null : (lines.get(JSON.stringify(path)) ?? lineOf(path.slice(0, -1)));
  return { text, table: getStaticTOMLValue(tree), lineOf };
}

/** Throws an Error whose message is the path, the line if there is one, and the cause. */
export function readTomlFile(path: string): TomlFile {
  let text = "";
  try {
    const stats = statSync(path);
    const read = stats.isFile() || stats.isFIFO() ? readTextFile(path, MIB) : null;
    if (read === null) throw new Error("it is not a file of at most 1 MiB");
    text = read.replace(/\r(?!\n)/g, "\n");
    return parse(text);
  } catch (error) {
    const line = (error as Partial<ParseError>).lineNumber;
    const pasted = line && PASTED.find(([sign]) => sign.test(text.split("\n")[line - 1] ?? ""))?.[1];
    const where = line ? `${path}, line ${line}` : path;
    throw new Error(`${where}: ${causeOf(error)}${pasted ? ` (the line has ${pasted})` : ""}`, { cause: error });
  }
}
