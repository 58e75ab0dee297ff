import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import koffi from "koffi";
import { expect, test } from "vitest";
import { loadLibrary } from "../../src/engines/native.ts";
import { scratch } from "../support/cli.ts";
import { until } from "../support/until.ts";

function counter(name: string): string {
  const path = join(scratch(), name);
  const input = "static int calls; int count(void) { return ++calls; }";
  execFileSync("cc", ["-shared", "-fPIC", "-xc", "-", "-o", path], { input });
  return path;
}

test("a library keeps its state through a collection that unloads others", async () => {
  const [ours, other] = [counter("ours.so"), counter("other.so")];
  const count = () => loadLibrary(ours).func("int count()")();
  expect(count()).toBe(1);
  koffi.load(other);
  setFlagsFromString("--expose-gc");
  await until("the other library to go", async () => {
    runInNewContext("gc")();
    await nextTurn();
    return !readFileSync("/proc/self/maps", "utf8").includes(other);
  });
  expect(count()).toBe(2);
});
