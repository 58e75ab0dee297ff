import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { ROOT } from "../support/paths.ts";

const DOCS = readdirSync(join(ROOT, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []));
const prose = (path: string) => readFileSync(path, "utf8").replace(/^```.*?^```/gms, "");
const anchorsOf = (path: string) =>
  [...prose(path).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

describe.each(["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...DOCS])("%s", (page) => {
  const path = join(ROOT, page);

  test("has no link that leads nowhere, and no table row that is ragged or there twice", () => {
    const dead = [...prose(path).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
      const target = file ? join(dirname(path), file) : path;
      return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
    });
    expect(dead.map(([link]) => link)).toEqual([]);
    for (const table of prose(path).match(/(^\|.*\n)+/gm) ?? []) {
      const rows = table
        .trim()
        .split("\n")
        .map((row) => row.split(/(?<!\\)\|/).map((cell) => cell.trim()));
      expect(rows.filter((row) => row.length !== rows[0]!.length)).toEqual([]);
      expect(rows.filter((row, at) => rows.findIndex((other) => other.join() === row.join()) < at)).toEqual([]);
    }
  });
});

test("the README's table has each page of the docs once", () => {
  const section = prose(join(ROOT, "README.md")).split("## Docs")[1]!;
  const listed = [...section.matchAll(/\]\((docs\/.+?)\)/g)].map(([, page]) => page);
  expect(listed.sort()).toEqual(DOCS.sort());
});
