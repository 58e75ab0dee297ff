import { printable } from "../core/strings.ts";
import { cellOf, type Fact, type TextTable } from "../text/facts.ts";
import type { RunColumn } from "../text/run-progress.ts";

/** Outside text never starts a line, so only what is markup within one is escaped, and what GitHub turns into links. */
export const plain = (text: string): string =>
  printable(text).replace(/[\\`*_[\]<>|&~#$@]|:(?=\S)(?!\d\d\b|(?<=\d{4}:)[\da-f]{2}:\d\d\.)|(?<=www)\./gi, "\\$&");

export function table(columns: readonly Omit<RunColumn, "cell">[], rows: readonly string[][]): string {
  const rule = columns.map(({ number }) => (number ? "--:" : "---"));
  const lines = [columns.map(({ title }) => title), rule, ...rows.map((row) => row.map(plain))];
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export const factTable = (facts: readonly Fact[], first: string, second: string): string =>
  table(
    [{ title: first }, { title: second }],
    facts.map(({ label, value }) => [label, value]),
  );

export const textTable = ({ headings, rows }: TextTable): string =>
  table(
    headings.map((title) => (title.startsWith(">") ? { title: title.slice(1), number: true } : { title })),
    rows.map((row) => row.map((cell) => cellOf(cell).text)),
  );
