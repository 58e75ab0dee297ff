import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { watchFolder } from "../../src/system/folder-watch.ts";
import { scratch } from "../support/cli.ts";
import { until } from "../support/until.ts";

const NEVER_MS = 3_600_000;

async function counting(folder: string, suffix: string, everyMs = NEVER_MS) {
  const seen = { looks: 0, stop: watchFolder(folder, new RegExp(`${suffix}$`), everyMs, () => seen.looks++) };
  onTestFinished(seen.stop);
  await until("the first look", () => seen.looks > 0);
  return seen;
}

test("a new file is told of at once, to those who still watch for its kind", async () => {
  const folder = scratch();
  const [wanted, other, ended] = [
    await counting(folder, ".stop"),
    await counting(folder, ".done"),
    await counting(folder, ".stop"),
  ];
  ended.stop();
  writeFileSync(join(folder, "a.stop"), "");
  await until("a second look", () => wanted.looks > 1);
  expect([other.looks, ended.looks]).toEqual([1, 1]);
});

test.runIf(process.platform === "linux")("files that come together cost one look", async () => {
  const folder = scratch();
  const seen = await counting(folder, ".stop");
  for (let file = 0; file < 200; file++) writeFileSync(join(folder, `${file}.stop`), "");
  await until("a second look", () => seen.looks > 1);
  expect(seen.looks).toBe(2);
});

test("a folder that cannot be watched is still looked at", async () => {
  const seen = await counting(join(scratch(), "absent"), ".stop", 5);
  await until("more looks", () => seen.looks > 3);
  expect(seen.looks).toBeGreaterThan(3);
});
