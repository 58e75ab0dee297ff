import { type AST, getStaticTOMLValue, parseTOML, traverseNodes } from "toml-eslint-parser";

export type KeyPath = readonly (string | number)[];

function pathOf(node: AST.TOMLNode): KeyPath {
  const { parent } = node;
  if (!parent) return [];
  if (node.type === "TOMLTable") return node.resolvedKey;
  if (node.type === "TOMLKeyValue") return [...pathOf(parent), ...getStaticTOMLValue(node.key)];
  if (parent.type === "TOMLArray") return [...pathOf(parent), parent.elements.indexOf(node as AST.TOMLContentNode)];
  return pathOf(parent);
}

function linesByPath(text: string): Map<string, number> {
  const lines = new Map<string, number>();
  const enterNode = (node: AST.TOMLNode): void => {
    const path = pathOf(node);
    // `set.size = 1` also introduces `set`.
    for (let length = path.length; length > 0; length--) {
      const key = JSON.stringify(path.slice(0, length));
      if (lines.has(key)) break;
      lines.set(key, node.loc.start.line);
    }
  };
  try {
    traverseNodes(parseTOML(text, { tomlVersion: "latest" }), { enterNode, leaveNode: () => {} });
  } catch {
    // The parser that read the values accepted this text. A mistake is still worth telling without its line.
  }
  return lines;
}

/** Finds the line of a key, or of the nearest table around it. The parser that reads the values keeps no places. */
export function lineFinder(text: string): (path: KeyPath) => number | null {
  let lines: Map<string, number> | undefined;
  const find = (path: KeyPath): number | null => {
    lines ??= linesByPath(text);
    return path.length === 0 ? null : (lines.get(JSON.stringify(path)) ?? find(path.slice(0, -1)));
  };
  return find;
}
