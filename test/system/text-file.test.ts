import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MIB } from "../../src/core/units.ts";
import { readTextFile } from "../../src/system/text-file.ts";
import { scratch } from "../support/cli.ts";

const TEXT = 'tag = "größe"\r\n';

test("UTF-8, and UTF-16 of either order with its byte order mark, give the same text", () => {
  const mark = "\uFEFF";
  const path = join(scratch(), "file");
  const wide = () => Buffer.from(mark + TEXT, "utf16le");
  for (const content of [TEXT, mark + TEXT, wide(), wide().swap16()]) {
    writeFileSync(path, content);
    expect(readTextFile(path, MIB)).toBe(TEXT);
  }
});

test.for([
  [0, 0],
  [MIB, MIB],
  [MIB + 1, undefined],
] as const)("a file and a pipe of %i bytes are held to the same limit", async ([bytes, length]) => {
  const [file, pipe] = [join(scratch(), "file"), join(scratch(), "pipe")];
  writeFileSync(file, "#".repeat(bytes));
  execFileSync("mkfifo", [pipe]);
  const writer = spawn("sh", ["-c", 'cat "$0" > "$1"', file, pipe]);
  expect([file, pipe].map((path) => readTextFile(path, MIB)?.length)).toEqual([length, length]);
  await once(writer, "exit");
});

test("an error is its cause alone", () => {
  expect(() => readTextFile(join(scratch(), "a, b"), MIB)).toThrow(/^no such file or directory$/);
  expect(() => readTextFile(scratch(), MIB)).toThrow(/^illegal operation on a directory$/);
});
