import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readLog } from "../../src/command/read-log.ts";
import { MIB } from "../../src/core/units.ts";
import { QueueClient } from "../../src/queue/client.ts";
import { CommandLog } from "../../src/results/command-log.ts";
import { commandName, harmless } from "../../src/text/command.ts";
import { scratch } from "../support/cli.ts";

function whole(stateDir: string, offset = 0) {
  const parts = [readLog("job", offset, stateDir, new QueueClient(stateDir))];
  while (!parts.at(-1)!.ended)
    parts.push(readLog("job", parts.at(-1)!.nextOffset, stateDir, new QueueClient(stateDir)));
  return {
    text: parts.map(({ text }) => text).join(""),
    omitted: parts.reduce((sum, part) => sum + part.omittedBytes, 0),
  };
}

test("a long log keeps its start and its end within 16 MiB, and counts what it left out", () => {
  const stateDir = scratch();
  const log = new CommandLog(stateDir, "job");
  for (let piece = 0; piece < 41; piece++) log.append(Buffer.alloc(MIB, 65 + piece));
  const folder = join(stateDir, "logs/job");
  expect(readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0)).toBe(13 * MIB);
  const { text, omitted } = whole(stateDir);
  expect([text[0], text.at(-1), text.length + omitted]).toEqual(["A", "i", 41 * MIB]);
  expect(whole(stateDir, -3).text).toBe("iii");
});

test("a character is not cut in two between parts", () => {
  const stateDir = scratch();
  const text = `x${"█".repeat(MIB)}`;
  new CommandLog(stateDir, "job").append(Buffer.from(text));
  expect(whole(stateDir).text === text).toBe(true);
});

test("output cannot command a terminal", () => {
  expect(harmless("\x1b]0;title\x07\x1b[31mloss\x1b[0m\t1\r2\x07\x9b2J\n")).toMatch(/^loss\t1\r2[^\p{Cc}]*\n$/u);
});

test.for([
  [["python", "-u", "src/train.py", "--lr", "3"], "train.py"],
  [["torchrun", "--nproc-per-node", "2", "train.py"], "train.py"],
  [["python3", "-m", "vllm.serve"], "vllm.serve"],
  [["/bin/bash", "-c", "A=1 ./eval --fast"], "eval"],
  [["sh", "-c", "cd x; make"], "sh"],
] as const)("%j is called %s", ([argv, name]) => expect(commandName(argv)).toBe(name));
