import { execFileSync } from "node:child_process";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readLog } from "../../src/command/read-log.ts";
import { MIB } from "../../src/core/units.ts";
import { QueueClient } from "../../src/queue/client.ts";
import { CommandLog } from "../../src/results/command-log.ts";
import { harmless } from "../../src/text/command.ts";
import { box } from "../support/box.ts";
import { commands } from "./commands.ts";

function whole(stateDir: string, id: string, offset = 0) {
  const parts = [readLog(id, offset, stateDir, new QueueClient(stateDir))];
  while (!parts.at(-1)!.ended) parts.push(readLog(id, parts.at(-1)!.nextOffset, stateDir, new QueueClient(stateDir)));
  return {
    text: parts.map(({ text }) => text).join(""),
    omitted: parts.reduce((sum, part) => sum + part.omittedBytes, 0),
  };
}

async function logOf(script: string) {
  const machine = commands(box());
  const id = await machine.add(script);
  await machine.cli("queue", "wait");
  return { folder: join(machine.stateDir, "logs", id), ...whole(machine.stateDir, id), id, stateDir: machine.stateDir };
}

test("a long log keeps its start and its end within 16 MiB, and counts what it left out", async () => {
  const { folder, text, omitted, stateDir, id } = await logOf("seq 6000000");
  const bytes = readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
  expect(bytes).toBeLessThanOrEqual(16 * MIB);
  expect(bytes).toBeGreaterThan(11.9 * MIB);
  const all = execFileSync("seq", ["6000000"], { encoding: "utf8", maxBuffer: 64 * MIB });
  const head = statSync(join(folder, "0.log")).size;
  expect(text === all.slice(0, head) + all.slice(head + omitted)).toBe(true);
  expect(whole(stateDir, id, -8).text).toBe("6000000\n");
});

test("a character is not cut in two between parts, and reopening stdout loses nothing", async () => {
  const { text } = await logOf(`printf x; yes █ | head -n 1500000 | tr -d '\\n'; printf y > /dev/stdout`);
  expect(text === `x${"█".repeat(1_500_000)}y`).toBe(true);
});

test.each([1, 2])("a character reads whole when a piece ends after %i of its bytes", (cut) => {
  const { stateDir } = box();
  const log = new CommandLog(stateDir, "job");
  log.begin();
  writeFileSync(join(log.folder, "0.log"), Buffer.from("a█b").subarray(0, 1 + cut));
  writeFileSync(join(log.folder, `${1 + cut}.log`), Buffer.from("a█b").subarray(1 + cut));
  expect(whole(stateDir, "job")).toEqual({ text: "a█b", omitted: 0 });
});

test("output cannot command a terminal", () => {
  expect(harmless("\x1b]0;title\x07\x1b[31mloss\x1b[0m\t1\r2\x07\x9b2J\n")).toMatch(/^loss\t1\r2[^\p{Cc}]*\n$/u);
});
